// How runs resume, fail and stop, and what they leave in the log.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';

import { parseStdoutLine } from 'codex-host-paperclip/ui-parser';
import { refuse, say, shell, startGateway, think } from 'codex-host/testing';

import { oneLine } from '../dist/line.js';
import { resuming, startHost } from './harness/adapter.mjs';
import { gatewayEnv, sent } from './harness/world.mjs';

const silence = () => new Promise(() => {});
const refusing = (status, error) => (_body, _index, response) => refuse(response, status, error);
const transcriptOf = ({ log }) => log.split('\n').flatMap((line) => (line ? parseStdoutLine(line, 'now') : []));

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

    assert.partialDeepStrictEqual(run, { exitCode: 0, summary: 'Done.', clearSession: false });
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
  assert.equal(during.invocations[0].commandNotes.length, before.invocations[0].commandNotes.length + 2);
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

  assert.deepEqual([run.errorCode, run.errorFamily], ['codex_auth_required', undefined]);
  assert.match(run.errorMessage, /Invalid key[^]*gateway "team" in this agent's environment/);
});

test('a run that fails midway books what it used, and keeps its session', async () => {
  await using host = await startHost((_, index, response) => (index ? refuse(response, 500) : [shell('true')]));

  const run = await host.run();

  assert.partialDeepStrictEqual(run, { exitCode: 1, biller: 'gw', usage: { inputTokens: 60, outputTokens: 7 } });
  assert.ok(run.sessionId);
});

test('a request that the gateway will never take asks for no retry', async () => {
  await using host = await startHost(refusing(400));

  const run = await host.run();

  assert.deepEqual([run.errorCode, run.errorFamily], ['codex_invalid_request', undefined]);
});

test('timeoutSec times a run out, and the inactivity timeout fails it', async () => {
  await using host = await startHost(silence);

  const late = await host.run({ timeoutSec: 1, outputInactivityTimeoutMs: null });
  const silent = await host.run({ timeoutSec: 600, outputInactivityTimeoutMs: 1000 });

  assert.equal(late.timedOut, true);
  assert.partialDeepStrictEqual(silent, { timedOut: false, errorCode: 'codex_output_inactivity_monitor' });
});

for (const [work, command] of Object.entries({
  // Without its environment, it is known only by its descent.
  computing: "env -i /bin/bash -c 'while ((SECONDS < 14)); do :; done'",
  printing: 'exec 3<> <(:); for i in {1..20}; do echo $i; read -t 0.7 -u 3; done; true',
})) {
  test(`a command that is only ${work} outlasts the inactivity timeout`, async () => {
    await using host = await startHost([[shell(command, { yield_time_ms: 30_000 })], [say('Done.')]]);

    const run = await host.run({ outputInactivityTimeoutMs: 6000 });

    assert.partialDeepStrictEqual(run, { exitCode: 0, summary: 'Done.' });
    assert.match(run.log, /^output 1:/m);
  });
}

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

test('the log reads back as a transcript, in lines that Paperclip keeps whole', async () => {
  const command = shell('echo first; seq 100000; echo last; exit 3');
  await using host = await startHost([[think('Hmm.'), command], [say('All "done".\nReally.')]]);

  const run = await host.run();

  const entries = transcriptOf(run).filter(({ kind }) => kind !== 'system');
  assert.partialDeepStrictEqual(entries, [
    { kind: 'init', model: 'gpt-5.5', sessionId: run.sessionId, ts: 'now' },
    { kind: 'thinking', text: 'Hmm.' },
    { kind: 'tool_call', name: 'command_execution' },
    { kind: 'tool_result', toolUseId: entries[2].toolUseId, isError: true },
    { kind: 'assistant', text: 'All "done".\nReally.' },
    { kind: 'result', inputTokens: 120, cachedTokens: 80, outputTokens: 14 },
  ]);
  assert.match(entries[2].input.command, /seq 100000/);
  assert.match(entries[3].content, /^first\n1\n2\n[^]*\[…\][^]*\n100000\nlast$/);
  assert.ok(run.log.split('\n').every((line) => line.length < 64 * 1024));
});

test('an entry keeps its characters and line breaks, and only one that is too long loses its middle', () => {
  const marked = (text) => text.replace(/\r?\n/g, ' ↵ ');
  for (const text of ['', 'a\r\nb\rc\n\né😀\ud83d', `${'\n'.repeat(19_999)}end`, 'x'.repeat(60_000)]) {
    assert.equal(oneLine(`${text}\n`), marked(text));
  }
  for (const text of [`${'\n'.repeat(59_999)}x`, `${'é\r\n'.repeat(15_001)}x`, `${'line\n'.repeat(50_000)}x`]) {
    assert.equal(oneLine(text), `${marked(text).slice(0, 30_000)} […] ${marked(text).slice(-30_000)}`);
  }
});
