// A bridge and the official MCP client, both closed when the test ends.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { startToolBridge } from 'codex-host';
import { onTestFinished } from 'vitest';

/** A red pixel. */
export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';

export function tool(name, execute, inputSchema = { type: 'object' }) {
  return { name, description: `The ${name} tool`, inputSchema, execute };
}

export const add = tool('add', ({ a, b }) => `sum=${a + b}`, {
  type: 'object',
  properties: { a: { type: 'number' }, b: { type: 'number' } },
  required: ['a', 'b'],
});

/** A tool that waits until the test calls `calls[n].resolve`. */
export function waitingTool() {
  const calls = [];
  return {
    calls,
    wait: tool('wait', (args, call) => new Promise((resolve) => calls.push({ args, resolve, ...call }))),
  };
}

export async function openBridge(tools, guard) {
  const bridge = await startToolBridge({ tools, guard });
  onTestFinished(() => bridge.close());
  return bridge;
}

export async function connect({ url, token }) {
  const client = new Client({ name: 'test', version: '1.0.0' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  onTestFinished(() => client.close());
  return client;
}

export async function clientOf(tools, guard) {
  return connect(await openBridge(tools, guard));
}
