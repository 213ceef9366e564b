// Failures and time limits: the user gets the cure, and the host retries only what is worth it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';

import { refuse, say, shell } from 'codex-host/testing';

import { createWorld, inEachHost, put, threadOf } from './world.mjs';

const loggedOut = (config) => config.replace('model_provider = "gw"\n', '');
const supervise = (world, lines) =>
  put(
    join(world.env.HOME, '.gsd/PREFERENCES.md'),
    `\uFEFF---\r\nversion: 1\r\nauto_supervisor:\r\n  ${lines}\r\n---\r\n`,
  );
const answered = (run, text) => run.waitFor(() => run.replies.length > 0 && run.answer === text);

inEachHost((host) => {
  for (const transport of ['server', 'exec']) {
    test(`${transport}: a rate limit is retried on the same thread, without running anything again`, async (t) => {
      const script = (_, index, response) =>
        index === 1
          ? refuse(response, 429, { message: 'Slow down.' })
          : [index ? say('Done.') : shell('echo once >> runs')];
      const world = await createWorld(t, host, script, { settings: { transport } });
      const run = world.rpc();
      await run.prompt('Go.');
      await answered(run, 'Done.');

      assert.match(run.of('auto_retry_start')[0].errorMessage, /rate limit/);
      assert.deepEqual(world.lines('runs'), ['once']);
      assert.equal(new Set(world.requests.map(threadOf)).size, 1);
    });
  }

  test('a refused key is not retried, whatever the gateway says', async (t) => {
    const world = await createWorld(t, host, (_, __, response) =>
      refuse(response, 401, { message: 'Key 500 was terminated.' }),
    );
    const run = await world.ask('Go.');
    assert.match(run.answer.replaceAll('\u2060', ''), /Key 500 was terminated/);
    assert.deepEqual([run.of('auto_retry_start'), world.requests.length], [[], 1]);
  });

  test('without a login the cure is shown, nothing is sent, and logging in is enough', async (t) => {
    const world = await createWorld(t, host, [[say('Welcome.')]], { editConfig: loggedOut });
    for (const _ of ['checked now', 'known from the cache']) {
      const run = await world.ask('Go.');
      assert.match(run.answer, /codex login/);
      assert.deepEqual(run.of('auto_retry_start'), []);
    }
    const run = world.rpc();
    await run.waitFor(() => run.of('extension_ui_request').some(({ message }) => /codex login/.test(message)));
    assert.equal(world.requests.length, 0);

    put(join(world.home.codexHome, 'auth.json'), { OPENAI_API_KEY: 'sk-test' });
    assert.equal(await run.prompt('Go.'), 'Welcome.');
  });

  test('a missing Codex and a bad setting each name the cure', async (t) => {
    const world = await createWorld(t, host, [[say('Never.')]], { settings: { codexPath: '/no/such/codex' } });
    assert.match((await world.ask('Go.')).answer, /\/no\/such\/codex.*npm i/s);
    put(join(world.agentDir, 'codex-reaper.json'), { sandbox: 'none' });
    assert.match((await world.ask('Go.')).answer, /codex-reaper\.json: "sandbox" must be "read-only" or/);
    assert.equal(world.requests.length, 0);
  });

  test('a server that dies is replaced, and its thread resumed', async (t) => {
    const world = await createWorld(t, host, (_, index) => [say(`Answer ${index + 1}.`)]);
    const run = world.rpc();
    await run.prompt('One.');
    process.kill(Number(execFileSync('pgrep', ['-P', String(run.pid), '-f', 'app-server'])), 'SIGKILL');
    await run.prompt('Two.');
    await answered(run, 'Answer 2.');
    assert.equal(threadOf(world.requests[1]), threadOf(world.requests[0]));
  });

  test('a silent gateway hits the idle limit and is retried', async (t) => {
    const world = await createWorld(t, host, (_, index) => (index > 0 ? [say('Done.')] : undefined));
    supervise(world, 'idle_timeout_minutes: 0.05');
    const run = world.rpc();
    await run.prompt('Go.');
    await answered(run, 'Done.');
    assert.match(run.of('auto_retry_start')[0].errorMessage, /no progress/);
  });

  test('the soft limit asks for a wrap-up and kills nothing', async (t) => {
    const script = ({ input }, index) => [
      JSON.stringify(input).includes('time for this turn is nearly up')
        ? say('Wrapped up.')
        : shell(`sleep 0.5; echo ${index}`),
    ];
    const world = await createWorld(t, host, script, { env: { WITH_PROVIDER_API: '{"soft_timeout_minutes":0.05}' } });
    assert.equal((await world.ask('Go.')).answer, 'Wrapped up.');
  });

  test('the hard limit ends an unattended turn for good', async (t) => {
    const world = await createWorld(t, host, (_, index) => [shell(`sleep 0.5; echo ${index}`)]);
    supervise(world, 'hard_timeout_minutes: 0.05');
    const run = await world.ask('Go.');
    assert.match(run.answer, /hard/);
    assert.deepEqual(run.of('auto_retry_start'), []);
  });
});
