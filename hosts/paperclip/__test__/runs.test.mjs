// How runs resume, fail and stop, and what they leave in the log.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { startCodexServer } from 'codex-host';
import { patch, quietConfig, refuse, say, shell, startGateway, think } from 'codex-host/testing';

import { MOST_IDLE } from '../dist/warm.js';
import { resuming, startHost, transcriptOf } from './harness/adapter.mjs';
import { SERVER_FOLDER } from './harness/install.mjs';
import { callThenAnswer, codexProcesses, formEnv, gatewayEnv, processesOfRun, sent, until } from './harness/world.mjs';

const silence = () => new Promise(() => {});
const refusing = (status, error) => (_body, _index, response) => refuse(response, status, error);

test('a session resumes from its stored form or its bare id, but not in another folder', async () => {
  await using host = await startHost();
  const first = await host.run();

  const stored = await host.run({}, resuming(first));
  const bare = await host.run({}, resuming({ sessionId: first.sessionId }));
  const moved = await host.run({ cwd: host.home.root }, resuming(first));

  assert.deepEqual([stored.sessionId, bare.sessionId], [first.sessionId, first.sessionId]);
  assert.deepEqual(bare.usage, { inputTokens: 60, cachedInputTokens: 40, outputTokens: 7 });
  assert.notEqual(moved.sessionId, first.sessionId);
  assert.match(moved.log, /so a new one starts in/);
});

for (const sessionId of [randomUUID(), 'acp:not-a-codex-id']) {
  test(`a session that Codex does not have (${sessionId.length} characters) gives way to a new one`, async () => {
    await using host = await startHost();

    const run = await host.run({ bootstrapPromptTemplate: 'Welcome.' }, resuming({ sessionId }));

    assert.partialDeepStrictEqual(run, { exitCode: 0, summary: 'Done.' });
    assert.ok(run.sessionId && run.sessionId !== sessionId);
    assert.equal(host.gateway.requests.length, 1);
    assert.match(sent(run.request), /Welcome\./, 'the prompt is that of a new session');
    assert.match(run.log, /cannot resume session/);
  });
}

test('an agent goes on working when it is given a gateway, and when that is taken away again', async () => {
  await using host = await startHost();
  await using gateway = await startGateway([[say('From the gateway.')]]);

  const before = await host.run();
  const during = await host.run({ env: gatewayEnv(gateway, 'key') }, resuming(before));
  const after = await host.run({}, resuming(during));

  assert.deepEqual([during.summary, during.biller], ['From the gateway.', 'team']);
  assert.deepEqual([after.summary, after.biller], ['Done.', 'gw']);
  assert.equal(during.usage.outputTokens, 7);
  // Codex's own notice about the change is a note too.
  assert.equal(during.invocations[0].commandNotes.length, before.invocations[0].commandNotes.length + 1);
});

test('a rate limit and a gateway fault ask for a retry', async () => {
  for (const status of [429, 503]) {
    await using host = await startHost(refusing(status));
    assert.partialDeepStrictEqual(await host.run(), {
      errorFamily: 'transient_upstream',
      resultJson: { conversationContinuation: 'continue_conversation_v1' },
    });
  }
});

test('a refused key says where to correct it, and asks for no retry', async () => {
  await using host = await startHost();
  await using gateway = await startGateway(refusing(401, { message: 'Invalid key' }));

  const run = await host.run({ env: gatewayEnv(gateway, 'wrong-key') });

  assert.deepEqual([run.errorCode, run.errorFamily], ['adapter_engine_unavailable', undefined]);
  assert.match(run.errorMessage, /Invalid key[^]*gateway "team" in this agent's environment/);
});

test('a run that fails midway books what it used, and keeps its session', async () => {
  await using host = await startHost((_, index, response) => (index ? refuse(response, 500) : [shell('true')]));

  const run = await host.run();

  assert.partialDeepStrictEqual(run, { exitCode: 1, biller: 'gw', usage: { inputTokens: 60, outputTokens: 7 } });
  assert.ok(run.sessionId);
});

test('timeoutSec times a run out, and the inactivity timeout fails it', async () => {
  await using host = await startHost(silence);

  const late = await host.run({ timeoutSec: 1, outputInactivityTimeoutMs: null });
  const silent = await host.run({ timeoutSec: 600, outputInactivityTimeoutMs: 1000 });

  assert.equal(late.timedOut, true);
  assert.partialDeepStrictEqual(silent, { timedOut: false, errorCode: 'codex_output_inactivity_monitor' });
});

test('a command that is only computing outlasts the inactivity timeout', async () => {
  const command = "bash -c 'while ((SECONDS < 7)); do :; done'";
  await using host = await startHost([[shell(command, { yield_time_ms: 30_000 })], [say('Done.')]]);

  assert.partialDeepStrictEqual(await host.run({ outputInactivityTimeoutMs: 4000 }), { exitCode: 0, summary: 'Done.' });
});

test('a session that is busy is kept, and the run is retried', async () => {
  await using host = await startHost();
  const first = await host.run();
  await using other = await startCodexServer({ codexHome: host.companyHome });
  await other.openThread({ threadId: first.sessionId });

  const run = await host.run({}, resuming(first));

  assert.partialDeepStrictEqual(run, { exitCode: 1, errorFamily: 'transient_upstream' });
  assert.ok(!run.clearSession && [undefined, first.sessionId].includes(run.sessionId));
  assert.equal(host.gateway.requests.length, 1);
});

test("a kept Codex serves the agent's next run with that run's variables, and few are kept", async () => {
  await using host = await startHost(
    callThenAnswer(
      () => [shell('echo "run $PAPERCLIP_RUN_ID $SHADE"')],
      () => [say('Done.')],
    ),
  );
  const running = () => codexProcesses(host.companyHome);
  const output = async (runId, SHADE) =>
    (await host.run({ env: { SHADE } }, { runId })).request.body.input.at(-1).output;

  assert.match(await output('run-1', 'teal'), /run run-1 teal/);
  const first = running();
  assert.match(await output('run-2', 'teal'), /run run-2 teal/);
  assert.deepEqual([running(), first.length], [first, 1]);
  assert.match(await output('run-3', 'plum'), /run run-3 plum/);

  const agents = Array.from({ length: MOST_IDLE + 1 }, (_, index) => ({ id: `agent-${index}`, companyId: 'acme' }));
  const runs = await Promise.all(agents.map((agent) => host.run({}, { agent })));
  assert.deepEqual(runs.map(({ errorMessage }) => errorMessage).filter(Boolean), []);
  await until('the oldest to end', () => running().length === MOST_IDLE);
});

test('a session that a kept Codex resumes has no token, variable or process of its earlier run', async () => {
  const linger = shell('sleep 600', { yield_time_ms: 250 });
  await using host = await startHost([
    [linger],
    [say('Done.')],
    [shell('env', { yield_time_ms: 30_000 })],
    [say('Done.')],
  ]);

  const first = await host.run({}, { runId: 'run-1', authToken: 'token-1', context: { issueId: 'issue-1' } });
  const kept = codexProcesses(host.companyHome);
  await until("the first run's command to end", () => processesOfRun('run-1').length === 0, 20_000);
  const second = await host.run({}, { runId: 'run-2', authToken: 'token-2', ...resuming(first) });

  assert.deepEqual([codexProcesses(host.companyHome), second.sessionId], [kept, first.sessionId]);
  const { output } = second.request.body.input.at(-1);
  assert.match(output, /PAPERCLIP_API_KEY=token-2/);
  assert.doesNotMatch(output + readFileSync(`/proc/${kept[0]}/environ`), /token-1|run-1|issue-1/);
});

test("an agent's next run follows a change of its key, its gateway or its home's provider", async () => {
  await using host = await startHost();
  await using other = await startGateway([[say('From the other.')]]);
  const first = await host.run({ env: formEnv(host.gateway, 'key-1') });

  const rekeyed = await host.run({ env: formEnv(host.gateway, 'key-2') }, resuming(first));
  await host.run({ env: formEnv(other, 'key-3') }, resuming(first));
  const plain = await host.run();
  writeFileSync(join(host.companyHome, 'config.toml'), quietConfig(other.url));
  const moved = await host.run({}, resuming(plain));

  const keys = [rekeyed.request, other.requests[0], plain.request].map(({ headers }) => headers.authorization);
  assert.deepEqual(keys, ['Bearer key-2', 'Bearer key-3', undefined]);
  assert.equal(moved.summary, 'From the other.');
});

test('a kept Codex that has died is replaced', async () => {
  await using host = await startHost();
  const first = await host.run();
  const [pid] = codexProcesses(host.companyHome);
  process.kill(Number(pid), 'SIGKILL');
  await until('it to be gone', () => !existsSync(`/proc/${pid}`));

  assert.partialDeepStrictEqual(await host.run({}, resuming(first)), { exitCode: 0, sessionId: first.sessionId });
});

test("an outage goes to the agent's fallback, which has its own API, key, model and price", async () => {
  await using host = await startHost();
  await using main = await startGateway(refusing(503), { api: 'chat' });
  await using spare = await startGateway([[say('From the spare.')]], { api: 'anthropic' });
  const fallback = { URL: spare.baseUrl, API: 'anthropic', KEY: 'spare-key', MODEL: 'spare', PRICE: '1000, 2000' };
  const variables = Object.entries(fallback).map(([name, value]) => [`CODEX_FALLBACK_${name}`, value]);

  const run = await host.run({ env: { ...formEnv(main, 'main-key'), ...Object.fromEntries(variables) } });

  assert.equal(main.requests[0].headers.authorization, 'Bearer main-key');
  assert.equal(spare.requests[0].headers['x-api-key'], 'spare-key');
  assert.partialDeepStrictEqual(run, { summary: 'From the spare.', model: 'spare', biller: new URL(spare.url).host });
  assert.equal(run.costUsd.toFixed(3), '0.114');
  assert.ok(run.log.includes(`runs gpt-5.5 on the gateway "${new URL(main.url).host}"`), run.log);
  assert.ok(run.log.includes(`spare answered last, from "${run.biller}"`), run.log);
});

test('a run that is cancelled before it starts asks the gateway nothing', async () => {
  await using host = await startHost();
  const controller = new AbortController();

  const run = await host.run({}, { signal: controller.signal, onCancellationReady: async () => controller.abort() });

  assert.equal(run.resultJson.executionCancellation.state, 'acknowledged');
  assert.deepEqual([run.errorMessage, run.request], [undefined, undefined]);
});

test('a cancelled run books what it had used', async () => {
  const controller = new AbortController();
  await using host = await startHost((_, index) => (index ? silence(controller.abort()) : [shell('true')]));

  const run = await host.run({}, { signal: controller.signal });

  assert.deepEqual(run.usage, { inputTokens: 60, cachedInputTokens: 40, outputTokens: 7 });
});

test("Paperclip's parser reads the log, with what failed, in lines that it keeps whole", async () => {
  await using host = await startHost([
    [think('Hmm.'), shell('echo first; seq 100000; echo last; exit 3')],
    [shell('touch ../outside')],
    [patch('*** Update File: missing.md\n@@\n-a\n+b')],
    [patch('*** Add File: new.md\n+New.')],
    [say('All "done".\nReally.')],
  ]);

  const run = await host.run();

  const entries = transcriptOf(run).filter(({ kind, text }) => kind !== 'stdout' && text !== 'turn started');
  const failure = (name, index) => [
    { kind: 'tool_call', name },
    { kind: 'tool_result', toolUseId: entries[index].toolUseId, isError: true },
  ];
  assert.partialDeepStrictEqual(entries, [
    { kind: 'init', model: 'gpt-5.5', sessionId: run.sessionId },
    { kind: 'thinking', text: 'Hmm.' },
    ...failure('command_execution', 2),
    ...failure('command_execution', 4),
    ...failure('apply_patch', 6),
    { kind: 'system', text: `file changes: add ${host.home.cwd}/new.md` },
    { kind: 'assistant', text: 'All "done".\nReally.' },
    { kind: 'result', inputTokens: 500, cachedTokens: 200, outputTokens: 35, costUsd: run.costUsd },
  ]);
  assert.match(
    entries[3].content,
    /seq 100000.*\nstatus: failed\nexit_code: 3\n\nfirst\n1\n[^]*\[…\][^]*\n100000\nlast$/,
  );
  assert.ok(run.log.split('\n').every((line) => line.length < 64 * 1024));
});

test("a command that names a credential stays in the transcript after Paperclip's redaction", async () => {
  const { redactSensitiveText } = await import(
    join(SERVER_FOLDER, 'node_modules/@paperclipai/server/dist/redaction.js')
  );
  const commands = [
    'echo -H "Authorization: Bearer hunter2"',
    String.raw`sh -c "echo \"Authorization: Bearer hunter2\""`,
    'echo "TOKEN=hunter2"',
    `echo '{"token":"hunter2"}' --api-key "hunter2"`,
  ];
  await using host = await startHost([commands.map((command) => shell(command)), [say('Done.')]]);

  const log = (await host.run()).log.split('\n').map(redactSensitiveText).join('\n');

  const kinds = transcriptOf({ log }).map(({ kind }) => kind);
  assert.equal(kinds.filter((kind) => kind.startsWith('tool_')).length, 2 * commands.length, log);
  assert.doesNotMatch(log.replace(/"aggregated_output":"[^"]*"/g, ''), /hunter2/);
});
