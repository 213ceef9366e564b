// `keepBackground`: a dev server outlives its turn, and nothing outlives its thread or its host.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { say, shell } from 'codex-host/testing';
import { describe, expect, onTestFinished, test } from 'vitest';

import { callsOf, createWorld } from '../support/world.mjs';
import { command, createShell, write } from './commands.mjs';

/** It prints all the time, and writes its address to the file that it is given. */
const SERVER = `const server = require('node:http').createServer((_, reply) => reply.end('it answers'));
server.listen(0, '127.0.0.1', () => {
  const [file, fs] = [process.argv[2], require('node:fs')];
  fs.writeFileSync(file + '.new', 'http://127.0.0.1:' + server.address().port);
  fs.renameSync(file + '.new', file);
});
setInterval(() => console.log('watching'), 20);`;

const serve = (file) => command(`node serve.cjs ${file}`, { yield_time_ms: 250 });
const answers = (url) =>
  fetch(url).then(
    () => true,
    () => false,
  );

async function withDevServer(transport) {
  const world = await createShell(transport);
  const { cwd } = world.home;
  write(join(cwd, 'serve.cjs'), SERVER);
  async function addressIn(file) {
    await expect.poll(() => existsSync(join(cwd, file))).toBe(true);
    return readFileSync(join(cwd, file), 'utf8');
  }
  return { ...world, addressIn, thread: { cwd, model: 'gpt-5.5', keepBackground: true } };
}

test('a command that is left running is no failure, and its result has what it has printed', async () => {
  const script = [[shell('echo started; sleep 600', { yield_time_ms: 1000 })], [say('Done.')]];
  const { run } = await createWorld('server', script);
  const { events } = await run({ keepBackground: true });
  expect(events.filter(({ type }) => type === 'tool_output_delta')).toMatchObject([{ delta: 'started\n' }]);
  expect(callsOf(events)).toMatchObject([
    { text: 'started\n', result: { isError: false, details: { isRunning: true } } },
  ]);
});

describe.each([
  ['development', serve('a')],
  [
    'danger-full-access',
    `node -e "child_process.spawn('node', ['serve.cjs', 'a'], { detached: true, stdio: 'ignore' }).unref()"`,
  ],
])('under %s', (sandbox, start) => {
  test('a dev server answers in the next turn, survives an abort, and is gone once its thread closes', async () => {
    const { server, print, addressIn, thread: options } = await withDevServer('server');
    const thread = await server.openThread({ ...options, sandbox });
    const turn = (signal) => () => thread.runTurn({ prompt: 'Go.', signal });
    await print(start, turn());
    const url = await addressIn('a');
    expect(await print(`node -e "fetch('${url}').then((r) => r.text()).then(console.log)"`, turn())).toContain(
      'it answers',
    );

    const stop = new AbortController();
    const aborted = print('node serve.cjs b', turn(stop.signal));
    const interrupted = await addressIn('b');
    stop.abort();
    await aborted;
    await expect.poll(() => answers(interrupted)).toBe(false);
    expect(await answers(url)).toBe(true);

    await thread.close();
    expect(await answers(url)).toBe(false);
  });

  test('a dev server is gone once the host is killed', async () => {
    const { options, print, addressIn, thread } = await withDevServer('default');
    const host = fork(new URL('background-host.mjs', import.meta.url), [
      JSON.stringify({ ...options, ...thread, sandbox }),
    ]);
    onTestFinished(() => void host.kill('SIGKILL'));
    await print(start, () => once(host, 'message'));
    const url = await addressIn('a');
    expect(await answers(url)).toBe(true);
    host.kill('SIGKILL');
    await expect.poll(() => answers(url)).toBe(false);
  });
});

test('exec refuses it by name', async () => {
  const { attempt } = await createShell('exec');
  expect((await attempt({ keepBackground: true })).error.message).toContain('`keepBackground` does not work');
});
