// What the session promises beyond a turn's result: its log, and threads that never wait for each other.
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { runCodexTurn } from 'codex-host';
import { say, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { attemptOn, inHost, standInServer } from '../support/faults.mjs';
import { createWorld, providersOf, transports } from '../support/world.mjs';

const developerTexts = ({ body }) =>
  body.input
    .filter(({ role }) => role === 'developer')
    .flatMap(({ content }) => content?.map(({ text }) => text) ?? []);

describe.each(['exec', 'default'])('%s', (transport) => {
  test('CODEX_HOST_LOG has both directions of the wire, and no secret', async () => {
    const secrets = ['gateway-key-"quoted"', 'header-token-1234', 'value-for-commands'];
    const { run, home, gateway } = await createWorld(transport, [[shell(`echo '${secrets[0]}'`)], [say('The end.')]]);
    const path = join(home.root, 'wire.log');
    await run({
      prompt: 'The start.',
      env: { CODEX_HOST_LOG: path, KEY: secrets[0], OTHER: secrets[2] },
      providers: providersOf(gateway, { env_key: 'KEY', http_headers: { 'x-token': secrets[1] } }),
    });

    const log = readFileSync(path, 'utf8');
    expect(log).toMatch(/sent .*The start\.[^]*received .*The end\./);
    expect(log).not.toMatch(/gateway-key|header-token|value-for-commands/);
    expect(statSync(path).mode & 0o777).toBe(0o600);
  });

  test("a guard does not hide Codex's own error about the config", async () => {
    const editConfig = (config) => `sandbox_mode = "workspace_write"\n${config}`;
    const { fail } = await createWorld(transport, [[say('Done.')]], { editConfig });
    const { category, message } = await fail({ guard() {} });
    expect([category, message]).toEqual(['config', expect.stringContaining('workspace_write')]);
    expect(message).not.toContain('guard');
  });
});

test('a line that cannot be read is a notice, and is in the log', async () => {
  const options = standInServer(({ serve, write }) =>
    serve(async (notify) => {
      await write('not json\n');
      notify('item/agentMessage/delta', { delta: 7 });
      notify('item/completed', { item: { id: 'm', type: 'agentMessage', text: 'Done.' } });
    }),
  );
  const path = join(options.cwd, 'wire.log');
  const { result, events } = await attemptOn({ ...options, env: { CODEX_HOST_LOG: path } });

  expect(result.text).toBe('Done.');
  expect(events.filter(({ type }) => type === 'notice')).toMatchObject([
    { message: expect.stringContaining('cannot be read') },
  ]);
  expect(readFileSync(path, 'utf8').match(/not understood: .*/g)).toEqual([
    expect.stringContaining('not json'),
    expect.stringContaining('"delta":7'),
  ]);
});

test('a turn that Codex starts by itself is interrupted', async () => {
  const options = standInServer(({ serve, emit }) => {
    let interrupted;
    const onTurn = async (notify, { threadId }) => {
      emit({ method: 'turn/started', params: { threadId, turn: { id: 'unasked', status: 'inProgress' } } });
      const text = await new Promise((resolve) => (interrupted = resolve));
      notify('item/completed', { item: { id: 'm', type: 'agentMessage', text } });
    };
    serve(onTurn, ({ method, params }) => method === 'turn/interrupt' && !interrupted(params.turnId));
  });
  expect((await runCodexTurn(options)).text).toBe('unasked');
});

test.each(transports.filter((transport) => transport !== 'exec'))(
  '%s: new instructions reach a resumed thread, once for each change',
  async (transport) => {
    const { run, gateway } = await createWorld(transport, [[say('Done.')]]);
    const { threadId } = await run({ instructions: 'Speak French. Be brief.' });
    for (const instructions of [
      'Speak French. Be brief.',
      'Speak French.',
      'Speak French.',
      'Speak French. Be brief.',
    ]) {
      await run({ threadId, instructions });
    }
    expect(developerTexts(gateway.requests.at(-1)).filter((text) => text?.includes('French'))).toEqual([
      'Speak French. Be brief.',
      expect.stringMatching(/replace[^]*Speak French\.$/),
      expect.stringMatching(/replace[^]*Be brief\.$/),
    ]);
  },
);

test('on exec, new instructions go before the prompt, once for each change', async () => {
  const { run, gateway } = await createWorld('exec', [[say('Done.')]]);
  const { threadId } = await run({ instructions: 'Speak French.' });
  const prompts = [];
  for (const instructions of ['Speak French.', 'Speak Dutch.', 'Speak Dutch.', 'Speak French.']) {
    await run({ threadId, instructions });
    prompts.push(gateway.requests.at(-1).body.input.findLast(({ role }) => role === 'user').content[0].text);
  }
  expect(prompts).toEqual([
    'Go.',
    expect.stringMatching(/replace[^]*Speak Dutch\.[^]*\nGo\.$/),
    'Go.',
    expect.stringMatching(/replace[^]*Speak French\.[^]*\nGo\.$/),
  ]);
});

test('an MCP server that is not required may fail', async () => {
  const { run } = await createWorld('default', [[say('Done.')]]);
  expect((await run({ mcpServers: { extra: { command: 'false', required: false } } })).text).toBe('Done.');
});

test('collecting a closed thread does not hold up a fork of the same thread, opened again', async () => {
  const { options } = await createWorld('default', [[say('Done.')]]);
  async function reopenAndFork(host, given) {
    require('node:v8').setFlagsFromString('--expose-gc');
    const collect = require('node:vm').runInNewContext('gc');
    const server = await host.startCodexServer(given);
    const useOnce = async () => {
      const first = await server.openThread();
      await first.runTurn({ prompt: 'Go.' });
      await first.close();
      return [first.id, new WeakRef(first)];
    };
    const [threadId, first] = await useOnce();
    const again = await server.openThread({ threadId });
    for (let round = 0; round < 3 || first.deref(); round++) {
      await new Promise(setImmediate);
      collect();
    }
    // The fault was a wait of 40 s.
    const forked = again.fork().then(() => 'forked');
    const outcome = await Promise.race([
      forked,
      require('node:timers/promises').setTimeout(30_000, 'held up', { ref: false }),
    ]);
    await server.close();
    return outcome;
  }
  expect(await inHost(reopenAndFork, options)).toBe('forked');
});

test.runIf(process.platform === 'linux')(
  'a disk that does not answer holds up only the turn that writes to it',
  async () => {
    const { options, home } = await createWorld('default', [[say('Done.')]]);
    // A write to a file of this name waits until its twin exists.
    const source = `#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <fcntl.h>
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    ssize_t write(int file, const void *bytes, size_t count) {
      char link[64], path[4096] = {0};
      snprintf(link, sizeof link, "/proc/self/fd/%d", file);
      if (readlink(link, path, 4000) > 0 && strstr(path, "-slow.jsonl")) {
        close(creat(strcat(path, ".waiting"), 0600));
        while (access("${home.root}/awake", F_OK)) usleep(10000);
      }
      return ((ssize_t (*)(int, const void *, size_t))dlsym(RTLD_NEXT, "write"))(file, bytes, count);
    }`;
    const library = join(home.root, 'slow.so');
    execFileSync('cc', ['-shared', '-fPIC', '-o', library, '-x', 'c', '-', '-ldl'], { input: source });

    async function overtake(host, { given, root }) {
      const fs = require('node:fs');
      const server = await host.startCodexServer({ ...given, env: { ...given.env, LD_PRELOAD: undefined } });
      const activityLog = { dir: `${root}/log`, name: 'slow' };
      // More than the addon has threads.
      const slow = Array.from({ length: 5 }, () => server.runTurn({ prompt: 'Go.', activityLog }));
      const waiting = () =>
        fs.existsSync(activityLog.dir) && fs.readdirSync(activityLog.dir).filter((name) => name.endsWith('.waiting'));
      while (waiting().length !== slow.length) await require('node:timers/promises').setTimeout(20);
      const other = await server.runTurn({ prompt: 'Go.' });
      fs.writeFileSync(`${root}/awake`, '');
      const texts = [other, ...(await Promise.all(slow))].map(({ text }) => text);
      await server.close();
      return texts;
    }
    const texts = await inHost(overtake, { given: options, root: home.root }, { LD_PRELOAD: library });
    expect(texts).toEqual(Array(6).fill('Done.'));
  },
);
