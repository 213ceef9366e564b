import { readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';

import { startToolBridge } from 'codex-host';
import { call, code, patch, say, shell, think } from 'codex-host/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';

import { callsOf, createWorld, executor, models, transports } from '../support/world.mjs';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const ADD_FILE = '*** Add File: notes.txt\n+patched';

const requests = (count) => ({
  inputTokens: 100 * count,
  outputTokens: 7 * count,
  cacheReadTokens: 40 * count,
  cacheWriteTokens: 0,
  reasoningTokens: 2 * count,
});

const joined = (events, field) => events.map((event) => event[field] ?? '').join('');

describe.each(transports)('%s', (transport) => {
  describe.each(models)('with $name', ({ model, command }) => {
    test('a turn runs a command and patches a file', async () => {
      const script = `await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n${ADD_FILE}\n*** End Patch`)})`;
      const { run, home } = await createWorld(transport, [
        [think('First look.'), say('I will look.', 'commentary'), command(`echo "it's" here`)],
        [model ? patch(ADD_FILE) : code(script)],
        [say('All done.', 'final_answer')],
      ]);
      const { events, ...result } = await run({ model, sandbox: 'workspace-write' });

      const file = join(home.cwd, 'notes.txt');
      expect(readFileSync(file, 'utf8')).toBe('patched\n');
      expect(result).toMatchObject({ text: 'All done.', stopReason: 'stop', usage: requests(3), contextTokens: 100 });
      expect(events[0]).toEqual({ type: 'thread_started', threadId: result.threadId });
      expect(events.at(-1)).toMatchObject({ type: 'completion', stopReason: 'stop', usage: requests(3) });
      expect(callsOf(events)).toMatchObject([
        { name: 'Bash', detail: `echo "it's" here`, text: "it's here\n", result: { isError: false } },
        { name: 'apply_patch', args: { changes: [{ path: file, kind: 'add' }] }, result: { isError: false } },
      ]);
      expect(joined(events, 'thinking')).toBe('First look.');
      expect(joined(events, 'text')).toBe('I will look.All done.');
      expect(events.filter(({ type }) => type === 'text_end').map(({ phase }) => phase)).toEqual([
        'commentary',
        'final_answer',
      ]);
    });

    test('a resumed turn has the history, its own usage and new call ids', async () => {
      const { run, gateway } = await createWorld(transport, (_, index) => [index % 2 ? say('Done.') : command('true')]);
      const first = await run({ model, prompt: 'Remember the albatross.' });
      const second = await run({ model, threadId: first.threadId });

      expect(second).toMatchObject({ threadId: first.threadId, usage: requests(2) });
      expect(JSON.stringify(gateway.requests.at(-1).body)).toContain('albatross');
      expect(callsOf(second.events)[0].id).not.toBe(callsOf(first.events)[0].id);
    });

    test('images reach the model, whatever their names', async () => {
      const { run, gateway, home } = await createWorld(transport, [[say('Dots.')]]);
      const names = ['-first.png', 'second, with a comma.png'];
      for (const name of names) writeFileSync(join(home.cwd, name), PIXEL, 'base64');
      // With an executor, `cwd` is not the host's folder.
      const images = names.map((name) => (executor ? relative('.', join(home.cwd, name)) : name));
      const { threadId } = await run({ model, images });
      await run({ model, images, threadId });

      const count = ({ body }) =>
        body.input.flatMap((item) => item.content ?? []).filter((part) => part.type === 'input_image').length;
      expect(gateway.requests.map(count)).toEqual([2, 4]);
    });

    test('structured output is asked for and parsed', async () => {
      const { run, gateway } = await createWorld(transport, [[say('{"answer":4}')]]);
      const { output, threadId } = await run({ model, outputSchema: z.object({ answer: z.number() }) });
      const resumed = await run({ model, threadId, outputSchema: { type: 'object' } });

      expect([output, resumed.output]).toEqual([{ answer: 4 }, { answer: 4 }]);
      expect(gateway.requests[0].body.text.format.schema).toMatchObject({ required: ['answer'] });
      expect(gateway.requests[1].body.text.format.schema).toMatchObject({ required: ['entries'] });
    });
  });

  test('an answer that ignores the schema is an error, not a wrong output', async () => {
    const { fail } = await createWorld(transport, [[say('Four.')], [say('{"answer":"four"}')]]);
    const outputSchema = z.object({ answer: z.number() });
    expect((await fail({ outputSchema })).message).toMatch(/not the JSON/);
    expect((await fail({ outputSchema })).message).toMatch(/does not match outputSchema at "\/answer"/);
  });

  test('text stays text in the prompt, the instructions and the settings', async () => {
    const { run, gateway } = await createWorld(transport, [[say('Fine.')]]);
    const odd = `--help "q" 'a' \\n $(id) \u007f\u2028 é😀\n[x]\ny = 1`;
    const config = { model_verbosity: 'low' };
    for (const instructions of [odd, odd + 'long '.repeat(40_000)]) {
      await run({
        prompt: `${odd}\ud83d`,
        instructions,
        reasoningEffort: 'high',
        config,
        configOverrides: ['model_verbosity=high'],
      });
      const { body } = gateway.requests.at(-1);
      const texts = body.input.flatMap((item) => item.content ?? []).map((part) => part.text);
      expect(texts).toContain(`${odd}\ufffd`);
      expect(texts.some((text) => text.includes(instructions.trim()))).toBe(true);
      expect(body).toMatchObject({ model: 'gpt-5.5', reasoning: { effort: 'high' }, text: { verbosity: 'high' } });
    }
  });

  test('plans, searches and failed commands are tool calls', async () => {
    const plan = (status) => call('update_plan', { plan: [{ step: 'Read', status }] });
    const search = {
      type: 'web_search_call',
      id: 'ws_1',
      status: 'completed',
      action: { type: 'search', query: 'napi' },
    };
    const { run } = await createWorld(transport, [
      [plan('pending')],
      [search, shell('echo no; exit 3')],
      [plan('completed')],
      [say('Done.')],
    ]);
    const { events } = await run({ config: { 'tools.update_plan.enabled': true } });

    expect(callsOf(events)).toMatchObject([
      { name: 'update_plan', text: '[ ] Read' },
      { name: 'web_search', detail: 'napi' },
      { name: 'Bash', text: 'no\n', result: { isError: true, details: { exitCode: 3 } } },
      { name: 'update_plan', args: { items: [{ text: 'Read', completed: true }] } },
    ]);
  });

  test('mcpServers are called with their token, which the shell cannot see', async () => {
    const add = {
      name: 'add',
      description: 'Adds.',
      inputSchema: { type: 'object' },
      execute: ({ a, b }) => `${a + b}`,
    };
    const { url, token, close } = await startToolBridge({ tools: [add] });
    onTestFinished(close);
    const { run, gateway } = await createWorld(transport, [
      [call('add', { a: 1, b: 2 }, { namespace: 'mcp__sums' })],
      [shell('env')],
      [say('3')],
    ]);
    const { events } = await run({
      mcpServers: { sums: { url, bearerToken: token } },
      config: { 'mcp_servers.other': null },
    });

    expect(callsOf(events)[0]).toMatchObject({ name: 'mcp__sums__add', args: { a: 1, b: 2 }, text: '3' });
    expect(JSON.stringify(gateway.requests)).not.toContain(token);
  });

  test("env reaches commands, and undefined removes the host's variable", async () => {
    const replies = [[shell('echo "$GIVEN ${GONE-unset} $KEPT"')], [say('Done.')]];
    const { run } = await createWorld(transport, replies, { env: { GONE: 'here', KEPT: 'kept' } });
    const { events } = await run({ env: { GIVEN: 'a "b"', GONE: undefined } });
    // A server's variables do not cross to an executor.
    const kept = executor && transport === 'server' ? '' : 'kept';
    expect(callsOf(events)[0].text).toBe(`a "b" unset ${kept}\n`);
  });

  test('an ephemeral turn stores nothing, also on a resumed thread', async () => {
    const { run, fail, gateway } = await createWorld(transport, [[say('Done.')]]);
    const lost = await run({ ephemeral: true });
    expect(lost.usage).toEqual(requests(1));
    expect(await fail({ threadId: lost.threadId })).toMatchObject({ category: 'session' });

    const { threadId } = await run();
    expect((await run({ threadId, ephemeral: true, prompt: 'Off the record.' })).usage).toEqual(requests(1));
    await run({ threadId });
    expect(JSON.stringify(gateway.requests.at(-1).body)).not.toContain('Off the record.');
  });

  test.each([
    [undefined, 'collaboration', { task_name: 'child', message: 'Help.' }],
    ['gpt-5.5', 'multi_agent_v1', { message: 'Help.' }],
  ])("usage includes a sub-agent's requests (model: %s)", async (model, namespace, args) => {
    const threadOf = (body) => body.client_metadata.thread_id;
    let childRequests = 0;
    const { run, gateway } = await createWorld(transport, async (body, index) => {
      if (index === 0) return [call('spawn_agent', args, { namespace })];
      // The sub-agent's second request shows that its first has been counted, and is never answered.
      if (threadOf(body) !== threadOf(gateway.requests[0].body))
        return ++childRequests === 1 ? [call('nothing', {})] : undefined;
      await vi.waitUntil(() => childRequests === 2, { timeout: 60_000 });
      return [say('Done.')];
    });
    expect((await run({ model })).usage).toEqual(requests(3));
  });

  test('a stream gives the same events as the callback', async () => {
    const { run, stream } = await createWorld(transport, (_, index) => [index % 2 ? say('Done.') : shell('true')]);
    const streamed = [];
    for await (const event of stream()) streamed.push(event.type);
    expect(streamed).toEqual((await run()).events.map(({ type }) => type));
  });
});
