// What our own bridge refuses at the HTTP level.
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

import { expect, test, vi } from 'vitest';

import { openBridge, tool } from './client.mjs';

const LIMIT = 32 * 2 ** 20;
const CALL = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'run' } });

async function post({ url, token }, { body = CALL, headers, ...options } = {}) {
  const all = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...headers,
  };
  const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
  const sending = request(url, { method: 'POST', headers: given, ...options }).end(body);
  const [[response]] = await Promise.all([once(sending, 'response'), once(sending, 'finish')]);
  return { status: response.statusCode, body: await text(response) };
}

test.each([
  ['a missing token', 401, () => ({ headers: { authorization: undefined } })],
  ['a wrong token', 401, ({ token }) => ({ headers: { authorization: `Bearer ${'x'.repeat(token.length)}` } })],
  ['part of the token', 401, ({ token }) => ({ headers: { authorization: `Bearer ${token.slice(0, -1)}` } })],
  ['a foreign Origin', 403, () => ({ headers: { origin: 'https://example.com' } })],
  ['the Origin of another local port', 403, () => ({ headers: { origin: 'http://localhost:1' } })],
  ['an opaque Origin', 403, () => ({ headers: { origin: 'null' } })],
  ['a foreign Host', 403, () => ({ headers: { host: 'example.com' } })],
  ['another path', 404, () => ({ path: '/other' })],
  ['an oversized body', 413, () => ({ body: CALL.padEnd(LIMIT + 1) })],
  ['an oversized stream', 413, () => ({ body: CALL.padEnd(LIMIT + 1), headers: { 'transfer-encoding': 'chunked' } })],
  ['broken JSON', 400, () => ({ body: CALL.slice(0, -1) })],
  ['bottomless JSON', 400, () => ({ body: `${CALL.slice(0, -2)},"arguments":{"a":${'['.repeat(1e6)}` })],
])('%s is refused with %i, and the bridge keeps serving', async (_, status, change) => {
  const execute = vi.fn(() => 'ran');
  const bridge = await openBridge([tool('run', execute)]);
  const refusal = await post(bridge, change(bridge));
  expect(refusal).toEqual({ status, body: expect.not.stringContaining(bridge.token) });
  expect(execute).not.toHaveBeenCalled();
  expect(await post(bridge)).toEqual({ status: 200, body: expect.stringContaining('"ran"') });
});

test('a body of exactly 32 MiB is served', async () => {
  const bridge = await openBridge([tool('run', () => 'ran')]);
  expect((await post(bridge, { body: CALL.padEnd(LIMIT) })).body).toContain('"ran"');
});

test('each bridge has its own loopback port and token', async () => {
  const [first, second] = [await openBridge([]), await openBridge([])];
  expect(first.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  expect((await post({ url: first.url, token: second.token })).status).toBe(401);
});

test('the port is closed when close resolves, and closing twice is harmless', async () => {
  const bridge = await openBridge([tool('run', () => 'ran')]);
  await post(bridge);
  await Promise.all([bridge.close(), bridge.close()]);
  await expect(post(bridge, { agent: false })).rejects.toMatchObject({ code: 'ECONNREFUSED' });
});
