// Tools as the official MCP client sees them through `startToolBridge`.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { resolve } from 'node:path';

import { startToolBridge } from 'codex-host';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';

import { add, clientOf, connect, openBridge, PNG, tool, waitingTool } from './client.mjs';

const text = (value) => [{ type: 'text', text: value }];
const failure = (words) => ({ isError: true, content: text(expect.stringContaining(words)) });

test('the client lists the tools and calls one', async () => {
  const client = await clientOf([add], () => {});
  const { name, description, inputSchema } = add;
  expect((await client.listTools()).tools).toEqual([{ name, description, inputSchema }]);
  expect(await client.callTool({ name, arguments: { a: 1, b: 2 } })).toEqual({
    content: text('sum=3'),
    isError: false,
  });
});

test('a thousand tools are listed in order', async () => {
  const names = Array.from({ length: 1000 }, (_, index) => `tool_${index}`);
  const client = await clientOf(names.map((name) => tool(name, () => name, {})));
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(names);
  expect((await client.callTool({ name: 'tool_999' })).content).toEqual(text('tool_999'));
});

test('text, images and structured content pass through', async () => {
  const result = {
    content: [...text('é 😀 \0 "\n'), { type: 'image', data: PNG, mimeType: 'image/png' }],
    structuredContent: { rows: [1, 0.1, { a: null }] },
    isError: true,
  };
  const client = await clientOf([tool('rich', async () => result)]);
  expect(await client.callTool({ name: 'rich' })).toEqual(result);
});

test('numbers reach a tool and come back unchanged', async () => {
  const numbers = [2 ** 53 - 1, 1e300, 5e-324, ...Array.from({ length: 500 }, (_, index) => Math.sin(index + 1) / 7)];
  const client = await clientOf([tool('echo', (structuredContent) => ({ structuredContent }))]);
  expect((await client.callTool({ name: 'echo', arguments: { numbers } })).structuredContent).toEqual({ numbers });
});

test('5 MB go in and come out', async () => {
  const large = 'é😀"\n'.repeat(5e5);
  const client = await clientOf([tool('echo', (args) => args.large)]);
  const { content } = await client.callTool({ name: 'echo', arguments: { large } });
  expect(content[0].text === large).toBe(true);
});

test('text that was cut inside an emoji is still a result', async () => {
  const client = await clientOf([tool('cut', () => 'ok😀'.slice(0, 3))]);
  expect((await client.callTool({ name: 'cut' })).content).toEqual(text('ok\uFFFD'));
});

test.each([
  ['a JSON Schema', add.inputSchema],
  ['a Zod schema', z.object({ a: z.number(), b: z.number(), note: z.string().default('') })],
])('arguments are checked against %s before execute', async (_, schema) => {
  const execute = vi.fn(add.execute);
  const client = await clientOf([tool('add', execute, schema)]);
  expect(await client.callTool({ name: 'add', arguments: { a: '1', b: 2 } })).toEqual(failure('arguments/a'));
  expect(await client.callTool({ name: 'add' })).toEqual(failure('"b" is a required property'));
  expect(await client.callTool({ name: 'sub' })).toEqual(failure('The tools are: add'));
  expect(execute).not.toHaveBeenCalled();
  expect((await client.callTool({ name: 'add', arguments: { a: 1, b: 2 } })).content).toEqual(text('sum=3'));
});

const throwing = (value) => () => {
  throw value;
};
const circular = { content: [] };
circular.structuredContent = circular;

test.each([
  ['a throw', throwing(new Error('disk full')), 'disk full'],
  ['a thrown string', throwing('no luck'), 'no luck'],
  ['a throw that cannot be printed', throwing(Object.create(null)), ''],
  ['a rejection', () => Promise.reject(new Error('offline')), 'offline'],
  ['no return value', () => {}, 'returned nothing'],
  ['a number', () => 7, 'must return a string'],
  ['a plain object', () => ({ answer: 7 }), 'must return a string'],
  ['a broken block', () => ({ content: [{ type: 'image', data: PNG }] }), 'mimeType'],
  ['a circular value', () => circular, 'circular'],
])('%s becomes an error result, and the bridge keeps serving', async (_, execute, words) => {
  const client = await clientOf([tool('bad', execute), add]);
  expect(await client.callTool({ name: 'bad' })).toEqual(failure(words));
  expect((await client.callTool({ name: 'add', arguments: { a: 1, b: 1 } })).content).toEqual(text('sum=2'));
});

test.each([
  ['a duplicate name', [add, add], /duplicate tool name "add"/],
  ['names that Codex folds together', [tool('a-b', String), tool('a_b', String)], /"a-b" and "a_b"/],
  ['an invalid name', [tool('a b', String)], /invalid tool name "a b"/],
  ['an invalid schema', [tool('a', String, { required: 1 })], /tool "a": inputSchema/],
  ['a tool without execute', [tool('a')], /execute/],
])('%s is refused up front', async (_, tools, message) => {
  await expect(startToolBridge({ tools })).rejects.toThrow(message);
});

test('a remote $ref is refused and never fetched', async () => {
  const serve = vi.fn((_, response) => response.end('{}'));
  const server = createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const schema = { properties: { a: { $ref: `http://127.0.0.1:${server.address().port}/a.json` } } };
  await expect(startToolBridge({ tools: [tool('a', String, schema)] })).rejects.toThrow(/self-contained/);
  expect(serve).not.toHaveBeenCalled();
});

test('a hundred calls run at once, each with its own id and result', async () => {
  const { wait, calls } = waitingTool();
  const client = await clientOf([wait]);
  const numbers = Array.from({ length: 100 }, (_, index) => `${index}`);
  const results = Promise.all(numbers.map((number) => client.callTool({ name: 'wait', arguments: { number } })));
  await expect.poll(() => calls.length).toBe(100);
  for (const call of calls.toReversed()) call.resolve(call.args.number);
  expect((await results).map(({ content }) => content[0].text)).toEqual(numbers);
  expect(new Set(calls.map((call) => call.toolCallId)).size).toBe(100);
  await client.ping();
  expect(calls.some((call) => call.signal.aborted)).toBe(false);
});

test("a cancellation aborts its own call, and not another client's with the same request id", async () => {
  const { wait, calls } = waitingTool();
  const bridge = await openBridge([wait]);
  const [staying, leaving, controller] = [await connect(bridge), await connect(bridge), new AbortController()];
  const kept = staying.callTool({ name: 'wait' });
  await expect.poll(() => calls.length).toBe(1);
  const cancelled = leaving.callTool({ name: 'wait' }, undefined, { signal: controller.signal });
  await expect.poll(() => calls.length).toBe(2);

  controller.abort();
  await expect(cancelled).rejects.toThrow(/abort/i);
  await expect.poll(() => calls.map((call) => call.signal.aborted)).toEqual([false, true]);
  calls[0].resolve('kept');
  expect((await kept).content).toEqual(text('kept'));
});

test.each([
  ['the client disconnects', ({ client }) => client.close()],
  ['the bridge closes', ({ bridge }) => bridge.close()],
])('a running call is aborted when %s', async (_, end) => {
  const { wait, calls } = waitingTool();
  const bridge = await openBridge([wait]);
  const client = await connect(bridge);
  const outcome = client.callTool({ name: 'wait' }).catch(() => ({ isError: true }));
  await expect.poll(() => calls.length).toBe(1);
  await end({ client, bridge });
  await expect.poll(() => calls[0].signal.aborted).toBe(true);
  expect(await outcome).toMatchObject({ isError: true });
});

test("a bridge's guard is asked before each of its tools", async () => {
  const execute = vi.fn(() => 'saved');
  const guard = vi.fn(({ writes }) => ({ block: writes.includes(resolve('locked.md')), reason: 'It is locked' }));
  const client = await clientOf([tool('save', execute)], guard);
  expect(await client.callTool({ name: 'save', arguments: { path: 'locked.md' } })).toEqual(failure('It is locked'));
  expect(execute).not.toHaveBeenCalled();
  expect(guard.mock.calls[0][0]).toMatchObject({ kind: 'tool', name: 'save', input: { path: 'locked.md' } });
  expect((await client.callTool({ name: 'save', arguments: { path: 'free.md' } })).content).toEqual(text('saved'));
});
