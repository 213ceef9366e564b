import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { runCodexTurn, startCodexServer } from 'codex-host';
import { call, patch, refuse, say, shell, think } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { callsOf, createWorld, filesHolding, gatewayFor, providersOf, wires } from '../support/world.mjs';
import { createStage, turnOn } from './support.mjs';

async function idsOf(threads) {
  const ids = [];
  for await (const { id } of threads) ids.push(id);
  return ids;
}

async function restart(options) {
  const server = await startCodexServer(options);
  onTestFinished(() => server.close());
  return server;
}

/** As a renderer would end up showing them, with calls numbered in their order. */
function rendered(events) {
  const ids = [...new Set(events.map(({ toolCallId }) => toolCallId))];
  const shown = [];
  for (const { toolCallId, costUsd: _notStored, ...event } of events.filter(
    ({ type }) => type !== 'tool_output_delta',
  )) {
    const key = { text_delta: 'text', thinking_delta: 'thinking' }[event.type];
    if (key && shown.at(-1).type === event.type) shown.at(-1)[key] += event[key];
    else shown.push({ ...event, call: ids.indexOf(toolCallId) });
  }
  return shown;
}

test('threads of either transport and any gateway are listed and read after a restart', async () => {
  const { server, options, run, home } = await createWorld('server', [[say('From the config.')]]);
  const providers = providersOf(await gatewayFor([[say('From the option.')]]), {}, 'other');
  const onExec = (turn) => runCodexTurn({ ...options, transport: 'exec', model: 'gpt-5.5', ...turn });
  const made = [
    await run({ prompt: 'One.' }),
    await run({ prompt: 'Two.', providers, cwd: home.root }),
    await onExec({ prompt: 'Three.' }),
    await onExec({ prompt: 'Four.', providers }),
  ];
  await run({ ephemeral: true });
  await server.close();

  const again = await restart(options);
  expect(await idsOf(again.listThreads())).toEqual(made.map(({ threadId }) => threadId).reverse());
  expect(await idsOf(again.listThreads({ cwd: home.root }))).toEqual([made[1].threadId]);
  expect(await idsOf(again.listThreads({ search: 'Three' }))).toEqual([made[2].threadId]);
  for (const [index, prompt] of ['One.', 'Two.', 'Three.', 'Four.'].entries()) {
    const { threadId: id, text } = made[index];
    expect(await again.readThread(id)).toMatchObject({
      id,
      preview: prompt,
      model: 'gpt-5.5',
      turns: [{ prompt, text }],
    });
  }
});

test('a stored turn has the events of the live one, also in a fork and after a revert', async () => {
  const { server, options, open, plan, outside } = await createStage();
  const question = { id: 'a', header: 'A', question: 'Which?', options: [{ label: 'x', description: 'X' }] };
  const thread = await open({
    tools: [{ name: 'ping', description: 'Pings.', inputSchema: { type: 'object' }, execute: () => 'pong' }],
    guard: ({ input }) => ({ block: input.command === 'echo blocked', reason: 'Not that' }),
    onQuestion: () => ({ a: 'x' }),
    config: { tools: { update_plan: { enabled: true } } },
  });
  const prompt = plan(
    [think('Let me think about this.'), say('I will start with a command.', 'commentary'), shell('echo hi; exit 3')],
    call('update_plan', { plan: [{ step: 'Work', status: 'pending' }] }),
    patch('*** Add File: new.txt\n+new'),
    patch('*** Update File: missing.txt\n@@\n-a\n+b'),
    shell(`echo x > ${outside}/denied`),
    shell('echo blocked'),
    call('ping', {}, { namespace: 'mcp__host_tools' }),
    call('request_user_input', { questions: [question] }),
    say('All of it is done, at some length.', 'final_answer'),
  );
  const live = await turnOn(thread, { prompt });
  expect(callsOf(live.events)).toHaveLength(8);
  await thread.revert((await thread.runTurn({ prompt: plan() })).turnId);
  const fork = await thread.fork();
  await server.close();

  const again = await restart(options);
  for (const { id } of [thread, fork]) {
    const { turns } = await again.readThread(id);
    expect(turns).toMatchObject([{ id: live.result.turnId, prompt, text: live.result.text }]);
    expect(rendered(turns[0].events)).toEqual(
      rendered(live.events).with(0, { ...rendered(live.events)[0], threadId: id }),
    );
  }
});

test('approvals and a secret answer read back as they were shown', async () => {
  const { server, open, plan, outside, told } = await createStage();
  const decisions = ['decline', 'accept', 'decline', 'accept'];
  const thread = await open({ onApproval: () => decisions.shift(), onQuestion: () => ({ a: 'a-password' }) });
  const escalated = () => shell('echo out', { sandbox_permissions: 'require_escalated', justification: 'Why.' });
  const options = [{ label: 'x', description: 'X' }];
  const prompt = plan(
    escalated(),
    escalated(),
    call('request_permissions', { permissions: { network: { enabled: true } } }),
    call('request_permissions', { reason: 'Why.', permissions: { file_system: { write: [outside] } } }),
    call('request_user_input', { questions: [{ id: 'a', header: 'A', question: 'Which?', isSecret: true, options }] }),
  );
  const live = await turnOn(thread, { prompt });
  expect(told()).toContain('a-password');
  expect(callsOf(live.events).map(({ text, result }) => [text, result.isError])).toEqual([
    ['Declined.', true],
    ['out\n', false],
    ['Declined.', true],
    ['Granted.', false],
    ['Answered.', false],
  ]);

  const stored = await server.readThread(thread.id);
  expect(JSON.stringify(stored)).not.toContain('a-password');
  expect(rendered(stored.turns[0].events)).toEqual(rendered(live.events));
});

test('a failed turn and a cancelled one read back as such, and without the key', async () => {
  const controller = new AbortController();
  const { server, options, gateway, home } = await createWorld(
    'server',
    (_, index, response) => {
      if (index === 0) return [shell('cat key.txt')];
      return index === 1 ? refuse(response, 401, { message: 'No.' }) : controller.abort();
    },
    { env: { KEY: 'sk-a-gateways-key' } },
  );
  writeFileSync(join(home.cwd, 'key.txt'), 'sk-a-gateways-key');
  const providers = providersOf(gateway, { env_key: 'KEY' });
  const thread = await server.openThread({ model: 'gpt-5.5', providers });
  const { error } = await turnOn(thread, { prompt: 'Fail with sk-a-gateways-key.' });
  await thread.runTurn({ prompt: 'Stop.', signal: controller.signal });
  await server.close();

  const again = await restart({ ...options, providers });
  const { turns, preview } = await again.readThread(thread.id);
  const shown = [turns[0].prompt, preview];
  for await (const listed of again.listThreads()) shown.push(listed.preview);
  expect(shown).toEqual(Array(3).fill('Fail with [redacted].'));
  expect(turns[0].id).toBe(error.turnId);
  expect(turns.map(({ events }) => events.at(-1))).toMatchObject([
    { type: 'error', code: error.code, message: error.message },
    { type: 'completion', stopReason: 'cancel' },
  ]);
  expect(callsOf(turns[0].events)[0].text).toBe('[redacted]');
});

test.each(wires)('%s: a turn that Codex took for cancelled or done keeps its error', async (transport) => {
  const replies = (_, index) => (index === 2 ? undefined : [say(['Fine.', 'No JSON.'][index])]);
  const world = await createWorld(transport, replies);
  const { threadId } = await world.run();
  const errors = [
    await world.fail({ threadId, outputSchema: { type: 'object', properties: {}, additionalProperties: false } }),
    await world.fail({ threadId, timeouts: { modelMs: 500 } }),
  ];
  expect(errors.map(({ code }) => code)).toEqual(['invalid_output', 'model_timeout']);
  // This one fails before it begins, so it must not mark the turn before it.
  await world.fail({ threadId, images: ['missing.png'] });

  const server = world.server ?? (await restart({ ...world.options, transport: undefined }));
  const fork = await server.openThread({ threadId }).then(async (thread) => {
    const forked = await thread.fork();
    await Promise.all([thread.close(), forked.close()]);
    return forked.id;
  });
  for (const id of [fork, threadId]) {
    expect((await server.readThread(id)).turns.map(({ events }) => events.at(-1))).toMatchObject([
      { type: 'completion', stopReason: 'stop' },
      ...errors.map(({ code, message, retryable }) => ({ type: 'error', code, message, retryable })),
    ]);
    await server.deleteThread(id);
  }
  expect(filesHolding(join(world.home.codexHome, 'sessions'), 'model_timeout')).toEqual([]);
});

test('a cancelled turn is stored as such, however soon Codex would take a cut request for a failure', async () => {
  let controller;
  const { server, gateway } = await createWorld('server', () => controller.abort());
  const thread = await server.openThread({ model: 'gpt-5.5', providers: providersOf(gateway) });
  for (let count = 0; count < 20; count++) {
    controller = new AbortController();
    await thread.runTurn({ prompt: 'Stop.', signal: controller.signal });
  }
  const { turns } = await server.readThread(thread.id);
  expect(turns.map(({ events }) => events.at(-1).stopReason)).toEqual(Array(20).fill('cancel'));
});

test('a long thread and a long list are paged underneath', async () => {
  const { server, open } = await createStage();
  const thread = await open();
  const prompts = Array.from({ length: 26 }, (_, index) => `Prompt ${index}.`);
  for (const prompt of prompts) await thread.runTurn({ prompt });
  expect((await server.readThread(thread.id)).turns.map(({ prompt }) => prompt)).toEqual(prompts);

  const { threadId } = await server.runTurn({ prompt: 'Go.' });
  const { path } = (await server.request('thread/read', { threadId })).thread;
  const copies = Array.from({ length: 30 }, () => randomUUID());
  for (const id of copies)
    writeFileSync(path.replace(threadId, id), readFileSync(path, 'utf8').replaceAll(threadId, id));
  expect((await idsOf(server.listThreads())).sort()).toEqual([thread.id, threadId, ...copies].sort());
});

test('a thread is renamed, archived, restored and deleted, but not while it is open', async () => {
  const { server, open, plan } = await createStage();
  const thread = await open();
  const { threadId: id } = await thread.runTurn({ prompt: plan(patch('*** Update File: missing\n@@\n-a\n+b')) });
  await server.renameThread(id, 'A "name"\u2028');
  await expect(server.deleteThread(id)).rejects.toMatchObject({ code: 'thread_busy' });
  await thread.close();

  await server.archiveThread(id);
  expect(await idsOf(server.listThreads())).toEqual([]);
  expect(await idsOf(server.listThreads({ archived: true }))).toEqual([id]);
  const archived = await server.readThread(id);
  expect(archived.name).toContain('A "name"');
  expect(callsOf(archived.turns[0].events)).toHaveLength(1);
  await server.unarchiveThread(id);
  await server.runTurn({ prompt: 'Go on.', threadId: id });

  await server.deleteThread(id);
  expect(await idsOf(server.listThreads())).toEqual([]);
  for (const name of ['readThread', 'archiveThread', 'unarchiveThread', 'deleteThread', 'renameThread']) {
    await expect(server[name](id, 'Name'), name).rejects.toMatchObject({ code: 'thread_not_found' });
  }
  await expect(server.readThread('../x')).rejects.toThrow('not a UUID');
  await expect(idsOf(server.listThreads({ archive: true }))).rejects.toThrow('Did you mean `archived`?');
});
