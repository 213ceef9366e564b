// A world in which a test names the commands of each turn, and reads what they printed.
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { say, shell } from 'codex-host/testing';

import { createWorld } from '../support/world.mjs';

/** `print(actions, start)` has the model take each action in turn, and gives all that it was told. */
export async function createShell(transport, options) {
  let replies = [];
  const world = await createWorld(transport, () => replies.shift() ?? [say('done')], options);
  async function print(actions, turn = {}) {
    replies = [actions].flat().map((action) => [typeof action === 'string' ? command(action) : action]);
    await (typeof turn === 'function' ? turn() : world.run(turn));
    const { input } = world.gateway.requests.at(-1).body;
    const outputs = input.filter((item) => item.type?.endsWith('_output')).slice(-[actions].flat().length);
    return outputs.map(({ output }) => (typeof output === 'string' ? output : JSON.stringify(output))).join('\n');
  }
  /** Adds TOML to the start of config.toml, where it is outside any table. */
  function configure(toml) {
    const path = join(world.home.codexHome, 'config.toml');
    writeFileSync(path, `${toml}\n${readFileSync(path)}`);
  }
  return { ...world, print, configure };
}

/** Waits for the command's end, however slow the machine. */
export const command = (cmd, options) => shell(cmd, { yield_time_ms: 30_000, ...options });

export function write(path, text, options) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, options);
  return path;
}

/** The TOML of a hook in the user's config.toml that the user has trusted. */
export function trustedHook({ codexHome }, event, script) {
  const name = event.replace(/(?<=.)[A-Z]/g, '_$&').toLowerCase();
  const handler = { async: false, command: script, timeout: 60, type: 'command' };
  const hash = createHash('sha256').update(JSON.stringify({ event_name: name, hooks: [handler] }));
  return `hooks.${event} = [{ hooks = [{ type = "command", command = ${JSON.stringify(script)}, timeout = 60 }] }]
    hooks.state."${codexHome}/config.toml:${name}:0:0".trusted_hash = "sha256:${hash.digest('hex')}"`;
}

/** A hook's script that gives this answer. */
export const answering = (hookSpecificOutput) => `echo '${JSON.stringify({ hookSpecificOutput })}'`;
