import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

import { say } from 'codex-host/testing';
import { expect } from 'vitest';

import { nearbyMachine } from '../executor/nearby.mjs';
import { createWorld } from '../support/world.mjs';
import { cappedTest, inCappedHost, MiB } from './capped.mjs';

/** Gives the text or the error of a turn whose executor is a shell script. */
async function turnBehind(script, args = [], prepare = () => ({})) {
  const { options } = await createWorld('default', [[say('Done.')]]);
  Object.assign(options, prepare(options.cwd));
  const executor = { command: 'sh', args: ['-c', script, 'sh', ...args] };
  const run = (host, turn) =>
    host.runCodexTurn(turn).then(
      ({ text }) => ({ text }),
      ({ code, message, stderr }) => ({ code, message, stderr }),
    );
  return inCappedHost({ memoryMiB: 1024 }, run, { ...options, executor, prompt: 'Go.', model: 'gpt-5.5' });
}

cappedTest("an executor's line without end is refused", async () => {
  expect(await turnBehind('cat /dev/zero')).toMatchObject({
    code: 'executor_unavailable',
    message: expect.stringContaining('over 128 MiB'),
  });
});

cappedTest("of an executor's stderr, only the end is kept", async () => {
  const { message, stderr } = await turnBehind('{ head -c 1200M /dev/zero; echo; echo No route.; } >&2');
  expect(message).toContain('No route.');
  expect(stderr.length).toBeLessThan(17 << 10);
});

cappedTest("a banner before an executor's messages is skipped, also without a line break", async () => {
  const { command, args } = (await nearbyMachine()).command;
  const script = `yes 'Welcome {"id": 1}' | head -n 100000; printf 'Last login: \\377'; exec "$@"`;
  expect(await turnBehind(script, [command, ...args])).toEqual({ text: 'Done.' });
});

cappedTest("an executor's line of nearly 128 MiB does not cut the link", async () => {
  const { command, args } = (await nearbyMachine()).command;
  const script = `head -c 127M /dev/zero; echo; exec "$@"`;
  expect(await turnBehind(script, [command, ...args])).toEqual({ text: 'Done.' });
});

for (const [mebibytes, outcome] of [
  [63, { text: 'Done.' }],
  [65, { code: 'output_too_large', message: expect.stringContaining('over 64 MiB') }],
]) {
  cappedTest(`a look at ${mebibytes} MiB of an executor's files gives ${outcome.text ?? outcome.code}`, async () => {
    // The names in git's index that may be hidden ones are all sent back.
    function prepare(cwd) {
      execFileSync('git', ['init', '-q'], { cwd });
      writeFileSync(`${cwd}/.git/index`, Buffer.alloc(mebibytes * MiB, `${'hidden/'.padEnd(127, 'x')}\0`));
      return { sandbox: 'workspace-write', hiddenPaths: ['hidden'] };
    }
    const { command, args } = (await nearbyMachine()).command;
    expect(await turnBehind('exec "$@"', [command, ...args], prepare)).toMatchObject(outcome);
  });
}
