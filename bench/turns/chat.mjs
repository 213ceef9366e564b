// A running Pi or GSD to chat with.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';

import { textOf } from '../../hosts/gsd/__test__/world.mjs';

/** Gives a way to prompt the host. Unlike the tests' own, it settles as soon as the host does. */
export function startChat(scope, host, world) {
  const child = spawn(process.execPath, [host.bin, '--mode', 'rpc'], world.spawnOptions);
  const events = new EventEmitter();
  createInterface(child.stdout).on('line', (line) => {
    const event = JSON.parse(line);
    events.emit(event.type, event);
  });
  scope.after(() => child.kill() && once(child, 'close'));
  return async (message) => {
    child.stdin.write(`${JSON.stringify({ type: 'prompt', message })}\n`);
    const [[{ messages }]] = await Promise.all([once(events, 'agent_end'), once(events, host.idle)]);
    return messages.at(-1).errorMessage ?? textOf(messages.at(-1));
  };
}
