// What single vendors demand, and what must hold when a reply goes wrong.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, cutReply, patch, refuse, say, shell, startGateway, think } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';

import { callsOf, createWorld, providersOf } from '../support/world.mjs';
import { APIS, createSetting, PNG, toolOf } from './setting.mjs';

const outputSchema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };

test.each(['deepseek', 'gemini', 'mistral'])('%s goes on with a thread that Claude began', async (vendor) => {
  const claude = await startGateway([[think('Secret plan.'), shell('echo one')], [say('One.')]], { api: 'anthropic' });
  onTestFinished(() => claude.close());
  const replies = [[think('Look.'), shell('echo two'), call('view_image', { path: 'dot.png' })], [say('{"n":2}')]];
  const { cwd, run, sent } = await createSetting({ api: 'chat', vendor }, replies);
  writeFileSync(join(cwd, 'dot.png'), PNG, 'base64');

  const providers = providersOf(claude, { wire_api: 'anthropic' });
  const { threadId } = await run({ providers, model: 'claude-haiku-4-5', reasoningEffort: 'high' });
  expect(claude.refusals).toEqual([]);
  expect(claude.requests[1].body.thinking).toEqual({ type: 'enabled', budget_tokens: 16_000 });
  expect(claude.requests[1].body.messages[1].content[0]).toMatchObject({ thinking: 'Secret plan.' });

  const { output } = await run({ threadId, model: 'coder', outputSchema });
  expect(output).toEqual({ n: 2 });
  expect(sent(-1)).toMatch(/one\\n.*"reasoning_content":"Look\.".*two\\n/);
  expect(sent(-1)).not.toContain('Secret plan.');
});

test('Anthropic enforces a schema with bounds, which it is told of and which are checked afterwards', async () => {
  const replies = [[say('{"scores":[3]}')], [say('{"scores":[9]}')]];
  const { gateway, run, fail } = await createSetting({ api: 'anthropic' }, replies, { model: 'claude-haiku-4-5' });
  const word = z
    .string()
    .regex(/\bok\b/)
    .optional();
  const bounded = z.object({ scores: z.array(z.int().min(1).max(5)).max(3), word });
  expect((await run({ outputSchema: bounded })).output).toEqual({ scores: [3] });
  expect(gateway.refusals).toEqual([]);
  const { items } = gateway.requests[0].body.output_config.format.schema.properties.scores;
  expect(items).toEqual({ type: 'integer', description: 'JSON Schema: {"minimum":1,"maximum":5}' });
  expect((await fail({ outputSchema: bounded })).code).toBe('invalid_output');
});

test('OpenAI refuses tools with an effort on chat, and the cure that the error names works', async () => {
  const { run, fail } = await createSetting({ api: 'chat', vendor: 'openai' }, [[say('Hello.')]], { model: 'gpt-5.5' });
  expect((await fail()).message).toContain('wire_api to "responses", or reasoningEffort to "none"');
  expect((await run({ reasoningEffort: 'none' })).text).toBe('Hello.');
});

test('a thread goes on after its prompt had an image that the model refused', async () => {
  const { cwd, run, fail } = await createSetting({ api: 'chat', vendor: 'deepseek' }, [[say('Fine.')]], {
    model: 'coder',
  });
  writeFileSync(join(cwd, 'dot.png'), PNG, 'base64');
  const { code, threadId } = await fail({ images: [join(cwd, 'dot.png')] });
  expect(code).toBe('invalid_request');
  const { text, events } = await run({ threadId, prompt: 'Never mind the image.' });
  expect(text).toBe('Fine.');
  expect(events.filter(({ message }) => message?.includes('takes no images'))).toMatchObject([{ kind: 'warning' }]);
});

test('a compacted thread keeps its earlier work on a gateway that cannot read an encrypted summary', async () => {
  let refuses = false;
  const reply = ({ input, tools = [] }, _, response) => {
    if (input.at(-1).type === 'compaction_trigger') return [{ type: 'compaction', encrypted_content: 'SUMMARY' }];
    if (tools.length === 0) return [say('In plain words.')];
    if (refuses && input.some(({ type }) => type === 'compaction')) {
      return refuse(response, 400, { message: 'The encrypted content could not be verified.' });
    }
    if (JSON.stringify(input.at(-1)).includes('Again.')) return [say('Done.')];
    return [input.at(-1).type === 'function_call_output' ? say('An albatross.') : shell('echo sk-the-$((6+1))th-key')];
  };
  const { server, gateway, run } = await createWorld('server', reply);
  const chat = await startGateway([[say('Done.')]], { api: 'chat' });
  onTestFinished(() => chat.close());
  const onChat = providersOf(chat, { wire_api: 'chat', experimental_bearer_token: 'sk-the-7th-key' });

  async function compactedOn(settings) {
    const thread = await server.openThread({ model: 'gpt-5.5', providers: providersOf(gateway, settings) });
    await thread.runTurn({ prompt: 'Go.' });
    await thread.compact();
    await thread.close();
    return thread.id;
  }
  async function resume(threadId, providers, { requests }) {
    const { events } = await run({ threadId, providers, prompt: 'Again.' });
    const warnings = events.filter(({ kind, message }) => kind === 'warning' && message.includes('encrypted summary'));
    return [warnings.length, JSON.stringify(requests.at(-1).body)];
  }

  const relayed = await compactedOn({ name: 'OpenAI' });
  expect(await resume(relayed, onChat, chat)).toEqual([0, expect.stringContaining('In plain words.')]);

  const direct = await compactedOn({ name: 'OpenAI', requires_openai_auth: true });
  expect(await resume(direct, providersOf(gateway), gateway)).toEqual([0, expect.stringContaining('"SUMMARY"')]);
  expect(await resume(direct, onChat, chat)).toEqual([1, expect.stringMatching(/\[redacted].*An albatross/)]);
  refuses = true;
  expect(await resume(direct, providersOf(gateway), gateway)).toEqual([1, expect.stringContaining('An albatross')]);
});

test("a thread on config.toml's provider keeps its reasoning with the relay and without it", async () => {
  const reasoning = { ...think('Hmm.'), encrypted_content: 'SIGNED' };
  const { gateway, run } = await createWorld('server', [[reasoning, say('One.')], [say('Two.')]]);
  const { threadId } = await run();
  for (const config of [{}, { 'model_providers.gw.requires_openai_auth': true }]) {
    await run({ threadId, config });
    const sent = gateway.requests.at(-1).body.input.filter(({ type }) => type === 'reasoning');
    expect(sent).toMatchObject([{ id: reasoning.id, encrypted_content: 'SIGNED' }]);
  }
});

test('a schema with more optional fields than Anthropic compiles goes in the prompt', async () => {
  const { gateway, run } = await createSetting({ api: 'anthropic' }, [[say('{"f0":"a"}')]]);
  const fields = Array.from({ length: 17 }, (_, index) => [`f${index}`, z.string().optional()]);
  expect((await run({ outputSchema: z.object(Object.fromEntries(fields)) })).output).toEqual({ f0: 'a' });
  expect(gateway.refusals).toEqual([expect.stringContaining('union types')]);
});

test.each(Object.keys(APIS))('%s: a cut stream fails the turn, and its call never runs', async (api) => {
  const cut = (_, index, response) => cutReply(response, [say('Writing.'), shell('touch ran.txt')]);
  const { cwd, fail } = await createSetting(APIS[api], cut);
  expect(await fail()).toMatchObject({ code: 'stream_cut', retryable: true });
  expect(existsSync(join(cwd, 'ran.txt'))).toBe(false);
});

test('a loose name runs its tool, and a call with cut arguments is only reported to the model', async () => {
  const closed = [];
  const tools = [toolOf('close_ticket', ({ id }) => String(closed.push(id)))];
  const broken = (name, text) => ({ ...call(name, {}), arguments: text });
  const calls = [
    call('close_ticket', { id: 1 }),
    call('mcp__host_tools.close_ticket', { id: 2 }),
    broken('close_ticket', '{"id": 3'),
    broken('exec_command', '{"cmd": "touch ran.txt'),
    broken('apply_patch', JSON.stringify({ input: patch('*** Add File: ran.txt\n+a').input }).slice(0, -2)),
  ];
  const { gateway, cwd, run } = await createSetting(APIS.chat, [calls, [say('Done.')]]);
  const { text, events } = await run({ tools });
  expect([text, closed.toSorted(), existsSync(join(cwd, 'ran.txt'))]).toEqual(['Done.', [1, 2], false]);
  expect(callsOf(events).filter(({ result }) => !result.isError)).toHaveLength(2);
  expect(gateway.refusals).toEqual([]);
});

test("a sub-agent on another API can read its task, which OpenAI's would encrypt", async () => {
  const agents = (name, args) => [call(name, args, { namespace: 'collaboration' })];
  const parent = [
    agents('spawn_agent', { task_name: 'count', message: 'Count the sheep.', fork_turns: 'none' }),
    agents('wait_agent', {}),
    [say('Counted.')],
  ];
  const script = ({ messages }) => {
    const isParent = messages.some(({ role, content }) => role === 'user' && content.includes('Delegate.'));
    return isParent ? parent.shift() : [say(JSON.stringify(messages).includes('Count the sheep.') ? '12 sheep' : '?')];
  };
  const { gateway, run, sent } = await createSetting(APIS.chat, script);
  expect((await run({ model: undefined, prompt: 'Delegate.' })).text).toBe('Counted.');
  expect(sent(-1)).toContain('12 sheep');
  expect(sent(0)).not.toContain('"encrypted"');
  expect(gateway.refusals).toEqual([]);
});
