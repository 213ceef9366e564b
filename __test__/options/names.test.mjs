// An option that a call does not know is refused before anything runs.
import {
  checkCodex,
  listCodexModels,
  runCodexTurn,
  startCodexServer,
  startToolBridge,
  streamCodexTurn,
} from 'codex-host';
import { say } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { createWorld, providersOf } from '../support/world.mjs';

const prompt = 'Go.';
const tool = { name: 'note', description: 'Takes a note.', inputSchema: { type: 'object' }, execute: () => 'Noted.' };
const first = (stream) => stream[Symbol.asyncIterator]().next();

/** Every call that takes a thread's options, with what it needs besides. */
async function callsOn({ options, server }) {
  const thread = await server.openThread();
  return {
    runCodexTurn: (more) => runCodexTurn({ ...options, prompt, ...more }),
    'runCodexTurn on exec': (more) => runCodexTurn({ ...options, prompt, transport: 'exec', ...more }),
    streamCodexTurn: (more) => first(streamCodexTurn({ ...options, prompt, ...more })),
    startCodexServer: (more) => startCodexServer({ ...options, ...more }),
    'server.runTurn': (more) => server.runTurn({ prompt, ...more }),
    'server.streamTurn': (more) => first(server.streamTurn({ prompt, ...more })),
    openThread: (more) => server.openThread(more),
    'thread.runTurn': (more) => thread.runTurn({ prompt, ...more }),
    'thread.streamTurn': (more) => first(thread.streamTurn({ prompt, ...more })),
    checkCodex: (more) => checkCodex({ ...options, ...more }),
  };
}

async function expectRefusal(running, message, label) {
  const error = await running.then(
    () => 'It was accepted.',
    (thrown) => thrown,
  );
  expect(error, label).toBeInstanceOf(TypeError);
  expect(error.message, label).toMatch(message);
}

test('on every call, an unknown option is a TypeError that suggests the nearest name', async () => {
  const world = await createWorld('server', [[say('Wrong.')]]);
  const cases = [
    [{ sandboxMode: 'read-only' }, 'sandbox'],
    [{ protectedPath: ['a'] }, 'protectedPaths'],
    [{ baseUrl: world.gateway.baseUrl }, 'providers'],
    [{ base_url: world.gateway.baseUrl }, 'providers'],
    [{ workingDirectory: '.' }, 'cwd'],
    [{ modelReasoningEffort: 'low' }, 'reasoningEffort'],
    [{ codexPathOverride: 'codex' }, 'codexPath'],
    [{ abortSignal: AbortSignal.abort() }, 'signal'],
    [{ gaurd() {} }, 'guard'],
    [{ timeout: Number.NaN }, 'timeouts'],
  ];
  for (const [name, call] of Object.entries(await callsOn(world))) {
    for (const [wrong, meant] of cases) {
      await expectRefusal(call(wrong), `Unknown option \`${Object.keys(wrong)}\`. Did you mean \`${meant}\`?`, name);
    }
    await expectRefusal(call({ zebra: 1 }), /Unknown option `zebra`. The options here are .*sandbox/, name);
    await expectRefusal(call({ providers: '' }), /`providers`/, name);
  }
  expect(world.gateway.requests).toEqual([]);
});

test('a nested name is checked too, and no value is quoted', async () => {
  const world = await createWorld('server', [[say('Wrong.')]]);
  const { runCodexTurn: alone, 'server.runTurn': warm, checkCodex: check } = await callsOn(world);
  const { providers } = providersOf(world.gateway);
  const cases = [
    [{ timeouts: { hard: 5 } }, /`timeouts.hard`. Did you mean `hardMs`/],
    [{ timeouts: { onHardMs() {} } }, /`timeouts.onHardMs`. Did you mean `hardMs`/],
    [{ activityLog: { dir: '.', names: 'a' } }, /`activityLog.names`. Did you mean `name`/],
    [
      { mcpServers: { a: { token: 'sk-secret' } } },
      /^Unknown option `mcpServers.a.token`. Did you mean `bearerToken`\?$/,
    ],
    [{ tools: [{ ...tool, needsApproval: true }] }, /`tools\[0\].needsApproval`/],
    [{ providers: { providers, modelProvider: 'gw' } }, /`modelProvider` is unknown. Did you mean `model_provider`/],
    [{ providers: JSON.stringify({ providers, provider: 'gw' }) }, /`provider` is unknown/],
    [{ providers: { providers: { gw: { baseUrl: world.gateway.baseUrl } } } }, /Did you mean `base_url`/],
    [{ providers: ' ' }, /`providers`: it is empty/],
  ];
  for (const call of [alone, warm, check]) {
    for (const [wrong, message] of cases) await expectRefusal(call(wrong), message);
  }
  expect(world.gateway.requests).toEqual([]);
});

test('listCodexModels and startToolBridge take only what bears on them', async () => {
  const { options } = await createWorld('exec', []);
  await expectRefusal(listCodexModels({ ...options, codexhome: '.' }), /Did you mean `codexHome`/);
  await expectRefusal(listCodexModels({ ...options, providers: '{}' }), /does not take the option `providers`/);
  await expectRefusal(startToolBridge({ tools: [tool], guards() {} }), /Did you mean `guard`/);
  await expectRefusal(startToolBridge({ tools: [tool], namespace: 'a' }), /Did you mean `toolNamespace`/);
  await expectRefusal(startToolBridge({ tools: [tool], protectedPaths: ['a'] }), /does not take the option/);
  await expectRefusal(runCodexTurn({ ...options, prompt, probe: true }), /does not take the option `probe`/);
});

test("checkCodex takes a whole turn's options", async () => {
  const { options, gateway } = await createWorld('exec', []);
  const turn = {
    prompt,
    tools: [tool],
    guard() {},
    timeouts: { hardMs: Infinity },
    signal: new AbortController().signal,
  };
  expect(await checkCodex({ ...options, ...turn, sandboxMode: undefined })).toMatchObject({ ok: true });
  expect(gateway.requests).toEqual([]);
});
