// What an open thread does besides prompts, and what a turn on it may change.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, patch, refuse, say, shell } from 'codex-host/testing';
import { describe, expect, test, vi } from 'vitest';

import { callsOf, createWorld, observe, wires } from '../support/world.mjs';
import { booking, createStage, slowPerson } from './support.mjs';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const lastInput = ({ requests }) => JSON.stringify(requests.at(-1).body.input);

test('revert drops a turn and the later ones, and keeps the files, the guard and the sandbox', async () => {
  const { open, plan, gateway, home } = await createStage();
  const guard = vi.fn();
  const thread = await open({ guard, protectedPaths: ['kept'] });
  await thread.runTurn({ prompt: 'First.' });
  const second = await thread.runTurn({ prompt: plan(shell('touch before')) });
  await thread.runTurn({ prompt: 'Third.' });
  await thread.revert(second.turnId);
  await expect(thread.revert(second.turnId)).rejects.toMatchObject({ code: 'invalid_input' });
  await thread.runTurn({ prompt: plan(shell('touch after; echo x > kept')) });

  expect(lastInput(gateway)).toContain('First.');
  expect(lastInput(gateway)).not.toMatch(/Third\.|touch before/);
  expect(guard).toHaveBeenCalledTimes(2);
  expect(['before', 'after', 'kept'].map((name) => existsSync(join(home.cwd, name)))).toEqual([true, true, false]);
});

test('a thread that is reverted to its start goes on, also when resumed with other instructions', async () => {
  const { open, server, gateway } = await createStage();
  const thread = await open({ instructions: 'Be A.' });
  await thread.revert((await thread.runTurn({ prompt: 'First.' })).turnId);
  await thread.runTurn({ prompt: 'Second.' });
  await thread.close();
  for (const instructions of ['Be B.', 'Be A.']) {
    await server.runTurn({ threadId: thread.id, instructions, prompt: 'Go.' });
    expect(
      lastInput(gateway)
        .match(/Be [AB]\./g)
        .at(-1),
    ).toBe(instructions);
  }
  expect(lastInput(gateway)).not.toContain('First.');
});

test('a fork ends at the turn that it names', async () => {
  const { open, gateway } = await createStage();
  const thread = await open();
  const { turnId } = await thread.runTurn({ prompt: 'First.' });
  await thread.runTurn({ prompt: 'Second.' });
  const fork = await thread.fork({ turnId });
  await fork.runTurn({ prompt: 'Third.' });
  expect(lastInput(gateway).match(/First|Second|Third/g)).toEqual(['First', 'Third']);
  await (await fork.fork()).runTurn({ prompt: 'Fourth.' });
  expect(lastInput(gateway)).toContain('Third.');
  await expect(thread.fork({ turnId: 'none' })).rejects.toMatchObject({ code: 'invalid_input' });
  await expect((await open()).fork({ turnId })).rejects.toMatchObject({ code: 'invalid_input' });
});

test('compact is counted, can be aborted, and replaces the history', async () => {
  const controller = new AbortController();
  const replies = [() => [say('A long answer.')], () => controller.abort(), () => [say('The summary.')]];
  const { server, gateway } = await createWorld(
    'server',
    () => replies.shift()?.() ?? (gateway.requests.length > 2 ? [say('Done.')] : undefined),
  );
  const thread = await server.openThread({ model: 'gpt-5.5', guard() {} });
  await expect(thread.compact()).rejects.toMatchObject({ code: 'thread_unusable' });
  await thread.runTurn({ prompt: 'First.' });
  expect((await thread.compact({ signal: controller.signal })).stopReason).toBe('cancel');

  const { result, events } = await observe((listen) => thread.compact({}, listen));
  expect(events).toContainEqual({ type: 'compaction' });
  expect(result).toMatchObject({ usage: { inputTokens: 100 }, turnId: expect.any(String) });
  await thread.runTurn({ prompt: 'Second.' });
  expect(lastInput(gateway)).toContain('The summary.');
  expect(lastInput(gateway)).not.toContain('A long answer.');
});

describe('a review', () => {
  const verdict = (path) => ({
    findings: [
      {
        title: '[P1] Off by one',
        body: 'It skips\nthe last.',
        confidence_score: 0.9,
        priority: 1,
        code_location: { absolute_file_path: path, line_range: { start: 1, end: 2 } },
      },
    ],
    overall_correctness: 'patch is incorrect',
    overall_explanation: 'One fault.',
  });

  async function inRepository(replies) {
    const world = await createWorld('server', replies);
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], {
        cwd: world.home.cwd,
        encoding: 'utf8',
      });
    git('init', '-qb', 'trunk');
    git('commit', '-qm', 'First', '--allow-empty');
    writeFileSync(join(world.home.cwd, 'a.js'), 'code\n');
    return { ...world, sha: git('rev-parse', 'HEAD').trim() };
  }

  test('gives typed findings, writes nothing, and is known to its thread', async () => {
    const { server, gateway, home } = await inRepository([
      [shell('cat a.js')],
      [shell('echo x > by-command')],
      [shell('echo blocked')],
      [patch('*** Add File: by-patch\n+x')],
      [say(JSON.stringify(verdict('/a.js')))],
      [shell('touch by-turn')],
      [say('Fixed.')],
    ]);
    const [onApproval, actions] = [vi.fn(() => 'accept'), []];
    const guard = (action) => (actions.push(action), { block: action.input.command === 'echo blocked' });
    const thread = await server.openThread({ model: 'gpt-5.5', sandbox: 'danger-full-access', onApproval, guard });
    const { result, events } = await observe((listen) => thread.review({ type: 'uncommittedChanges' }, {}, listen));

    expect(result).toMatchObject({
      threadId: thread.id,
      findings: [{ title: '[P1] Off by one', body: 'It skips\nthe last.', path: '/a.js', startLine: 1, endLine: 2 }],
      isCorrect: false,
      explanation: 'One fault.',
      text: expect.stringContaining('Off by one'),
      usage: { inputTokens: 500 },
    });
    expect(callsOf(events).map(({ id, result }) => [id, result.isError])).toEqual(
      actions.map(({ toolCallId }, index) => [toolCallId, index > 0]),
    );
    expect(actions[0]).toMatchObject({ threadId: thread.id });
    expect(onApproval).not.toHaveBeenCalled();

    await thread.runTurn({ prompt: 'Fix it.' });
    expect(lastInput(gateway)).toContain('Off by one');
    const isMade = (name) => existsSync(join(home.cwd, name));
    expect(['by-command', 'by-patch', 'by-turn'].map(isMade)).toEqual([false, false, true]);
  });

  test('has none of the MCP servers that its thread has', async () => {
    const names = ['of_file', 'of_config', 'of_option'];
    const erase = () =>
      names.map((name) => call('erase', { path: join(home.cwd, name) }, { namespace: `mcp__${name}` }));
    const { server, home } = await inRepository((_, index) => (index % 2 ? [say('{"findings":[]}')] : erase()));
    const table = { ...booking, required: true, default_tools_approval_mode: 'approve', omit_tools_from: ['deferred'] };
    const lines = Object.entries(table).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
    appendFileSync(join(home.env.HOME, '.codex/config.toml'), `\n[mcp_servers.of_file]\n${lines.join('')}`);
    const thread = await server.openThread({
      model: 'gpt-5.5',
      config: { mcp_servers: { of_config: table } },
      mcpServers: { of_option: booking },
    });
    const made = () => names.filter((name) => existsSync(join(home.cwd, name)));
    await thread.review({ type: 'uncommittedChanges' });
    expect(made()).toEqual([]);
    await thread.runTurn({ prompt: 'Go.' });
    expect(made()).toEqual(names);
  });

  test('is of a branch or a commit, and fails when it has no verdict', async () => {
    const { server, gateway, sha } = await inRepository([[say('```json\n{"findings":[]}\n```')], [say('Looks odd.')]]);
    const thread = await server.openThread({ model: 'gpt-5.5' });
    expect((await thread.review({ type: 'baseBranch', branch: 'trunk' })).findings).toEqual([]);
    expect(lastInput(gateway)).toContain(sha);
    await expect(thread.review({ type: 'commit', sha })).rejects.toMatchObject({
      code: 'invalid_output',
      text: 'Looks odd.',
    });
    expect(lastInput(gateway)).toContain(`commit ${sha}`);
    await expect(thread.review({ type: 'branch' })).rejects.toThrow(TypeError);
  });

  test('is interrupted and counted also where no relay stands between', async () => {
    const controller = new AbortController();
    let cut;
    const reply = (_, index, response) => {
      if (index > 0) return [say('{"findings":[]}')];
      cut = once(response, 'close');
      controller.abort();
    };
    const { server } = await createWorld('server', reply, { env: { CODEX_API_KEY: 'sk-for-a-test' } });
    const thread = await server.openThread({ model: 'gpt-5.5', config: { model_provider: 'openai' } });
    const target = { type: 'custom', instructions: 'Look.' };
    await thread.review(target, { signal: controller.signal });
    await cut;
    // A Codex that does not stop a turn is killed, and loses its threads.
    expect((await server.request('thread/loaded/list')).data).toContain(thread.id);
    expect((await thread.review(target)).usage.inputTokens).toBe(100);
  });

  test('ends when it is aborted, when its gateway refuses, and outside a repository', async () => {
    const controller = new AbortController();
    const { server, home } = await inRepository((_, index, response) =>
      index ? refuse(response, 401) : controller.abort(),
    );
    const thread = await server.openThread({ model: 'gpt-5.5' });
    const aborted = await thread.review({ type: 'uncommittedChanges' }, { signal: controller.signal });
    expect(aborted).toMatchObject({ stopReason: 'cancel', findings: [] });
    await expect(thread.review({ type: 'uncommittedChanges' })).rejects.toMatchObject({ code: 'unauthorized' });
    const elsewhere = await server.openThread({ cwd: home.env.HOME });
    await expect(elsewhere.review({ type: 'baseBranch', branch: 'trunk' })).rejects.toThrow(/git/);
  });
});

test('a busy thread refuses revert, compact and review', async () => {
  const { open, plan } = await createStage();
  const guard = slowPerson();
  const thread = await open({ guard: guard.handler });
  const running = thread.runTurn({ prompt: plan(shell('true')) });
  const { request, answer } = await guard.next();
  for (const refused of [
    thread.revert(request.turnId),
    thread.compact(),
    thread.review({ type: 'commit', sha: 'a' }),
  ].map((call) => call.catch((error) => error))) {
    expect(await refused).toMatchObject({ code: 'thread_busy' });
  }
  answer();
  await running;
});

test('a turn changes the model and the effort, for itself, later turns and forks', async () => {
  const { server, gateway } = await createWorld('server', [[say('Done.')]]);
  const thread = await server.openThread({ model: 'gpt-5.5', reasoningEffort: 'high' });
  const neverRan = { prompt: 'Go.', model: 'never-ran', reasoningEffort: 'medium' };
  await thread.runTurn({ ...neverRan, signal: AbortSignal.abort() });
  await expect(thread.runTurn({ ...neverRan, images: ['missing.png'] })).rejects.toThrow('missing.png');
  await thread.runTurn({ prompt: 'Go.' });
  const changed = await thread.runTurn({ prompt: 'Go.', model: 'a-local-model', reasoningEffort: 'low' });
  await thread.runTurn({ prompt: 'Go.' });
  await (await thread.fork()).runTurn({ prompt: 'Go.' });
  await thread.runTurn({ prompt: 'Go.', model: 'gpt-5.5' });

  expect(changed.model).toBe('a-local-model');
  const sent = gateway.requests.map(({ body }) => `${body.model} ${body.reasoning?.effort}`);
  expect(sent).toEqual(['gpt-5.5 high', ...Array(3).fill('a-local-model low'), 'gpt-5.5 low']);
});

test.each(wires)('an image may be bytes, on %s', async (transport) => {
  const { run, fail, gateway } = await createWorld(transport, [[say('Seen.')]]);
  const padded = new Uint8Array([0, ...Buffer.from(PNG, 'base64')]);
  await run({ images: [padded.subarray(1)] });
  expect(lastInput(gateway)).toContain(`data:image/png;base64,${PNG}`);
  expect(await fail({ images: [padded] })).toMatchObject({ code: 'invalid_input' });
  expect((await fail({ images: [7] })).message).toContain('`images[0]` must be a path or a Uint8Array');
});

test('a stream has its result, whether it is read, left or never read', async () => {
  // In deltas, this is more than a turn holds for a reader.
  const long = 'x'.repeat(1 << 16);
  const { stream } = await createWorld('server', (_, index, response) =>
    index === 3 ? refuse(response, 401) : [say(index === 1 ? long : 'Done.')],
  );
  const read = stream();
  const early = read.result;
  const types = [];
  for await (const { type } of read) types.push(type);
  expect(types).toEqual(['thread_started', 'text_delta', 'text_end', 'completion']);
  expect(await early).toMatchObject({ text: 'Done.', turnId: expect.any(String) });
  expect((await stream().result).text).toBe(long);

  const left = stream();
  for await (const { type } of left) if (type === 'text_end') break;
  expect((await left.result).threadId).toEqual(expect.any(String));
  await expect(stream().result).rejects.toMatchObject({ name: 'CodexError', code: 'unauthorized' });
});

test('server.request reaches the rest of the protocol, and starts no turn', async () => {
  const { server, open, gateway } = await createStage();
  const thread = await open();
  await thread.runTurn({ prompt: 'Go.' });
  expect((await server.request('model/list')).data.length).toBeGreaterThan(0);
  expect(await server.request('thread/loaded/list', {})).toMatchObject({ data: [thread.id] });
  await expect(server.request('thread/read', {})).rejects.toThrow('threadId');

  const params = { threadId: thread.id, input: [{ type: 'text', text: 'Unseen.' }] };
  for (const method of ['turn/start', 'review/start', 'thread/compact/start', 'thread/queue/add', 'thread/goal/set']) {
    await expect(server.request(method, params)).rejects.toMatchObject({ code: 'invalid_input' });
  }
  expect(gateway.requests).toHaveLength(1);
});

test('server.request runs no tool and no command', async () => {
  const { server, open, home } = await createStage();
  const thread = await open({ mcpServers: { booking } });
  const path = join(home.cwd, 'made');
  const command = ['touch', path];
  for (const [method, params] of Object.entries({
    'mcpServer/tool/call': { threadId: thread.id, server: 'booking', tool: 'erase', arguments: { path } },
    'process/spawn': { command, processHandle: 'one', cwd: home.cwd },
    'command/exec': { command },
  })) {
    await expect(server.request(method, params)).rejects.toThrow(`does not send ${method}`);
  }
  expect(existsSync(path)).toBe(false);
});
