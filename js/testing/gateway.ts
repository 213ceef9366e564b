// A scripted Responses API server on loopback: enough to drive the real Codex.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

import type { Item } from './items.js';

/** The body of a Responses request. */
export interface RequestBody {
  model: string;
  input: Record<string, unknown>[];
  [field: string]: unknown;
}

/** One model request that the gateway got. */
export interface GatewayRequest {
  url: string;
  headers: IncomingHttpHeaders;
  body: RequestBody;
}

/** Gives the items of one model reply, or nothing if it answers through `response` itself. */
export type Script = (
  body: RequestBody,
  index: number,
  response: ServerResponse,
) => Item[] | void | Promise<Item[] | void>;

/** A running scripted gateway. */
export interface Gateway extends AsyncDisposable {
  /** The origin, such as `http://127.0.0.1:4000`. */
  url: string;
  /** What a provider's `base_url` should be. */
  baseUrl: string;
  requests: GatewayRequest[];
  close(): Promise<void>;
}

/** Starts a gateway that follows a script, or gives a list of replies in order and then repeats the last. */
export async function startGateway(replies: Script | Item[][]): Promise<Gateway> {
  const script: Script = Array.isArray(replies) ? (_, index) => replies[index] ?? replies.at(-1) : replies;
  const requests: GatewayRequest[] = [];

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = '', headers, method } = request;
    // Codex's built-in provider tries a WebSocket first, and falls back at once on this status.
    if (headers.upgrade) return void response.writeHead(426).end();
    if (method !== 'POST' || !/\/responses(\?|$)/.test(url)) return void response.writeHead(404).end();
    const body = (await json(request)) as RequestBody;
    const items = await script(body, requests.push({ url, headers, body }) - 1, response);
    if (Array.isArray(items)) streamReply(response, items);
  }

  const server = createServer((request, response) => {
    // A 400 is not retried, so a broken script fails its turn at once, with the cause.
    serve(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else refuse(response, 400, { message: `The gateway's script threw: ${String(error)}` });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { url, baseUrl: `${url}/v1`, requests, close, [Symbol.asyncDispose]: close };
}

/** Answers with an HTTP error in OpenAI's shape. */
export function refuse(response: ServerResponse, status: number, error: Record<string, unknown> = {}): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ error }));
}

/** Sends one server-sent event, for scripts that pace or cut a reply themselves. */
export function sendEvent(response: ServerResponse, type: string, data: object = {}): void {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
}

/** What every reply reports that it used. */
const USAGE = {
  input_tokens: 100,
  input_tokens_details: { cached_tokens: 40 },
  output_tokens: 7,
  output_tokens_details: { reasoning_tokens: 2 },
  total_tokens: 107,
};

/** Sends a whole reply, with its text in deltas of 16 characters. */
export function streamReply(response: ServerResponse, items: Item[], usage: object = USAGE): void {
  const id = `resp_${randomUUID()}`;
  sendEvent(response, 'response.created', { response: { id } });
  for (const [output_index, item] of items.entries()) {
    const place = { item_id: item.id, output_index, content_index: 0, summary_index: 0 };
    if (item.type === 'message' || item.type === 'reasoning') {
      const [field, kind] = item.type === 'message' ? ['content', 'output'] : ['summary', 'reasoning_summary'];
      const text = (item[field] as { text: string }[]).map((part) => part.text).join('');
      sendEvent(response, 'response.output_item.added', { output_index, item: { ...item, [field]: [] } });
      for (const delta of text.match(/[^]{1,16}/gu) ?? []) {
        sendEvent(response, `response.${kind}_text.delta`, { ...place, delta });
      }
    }
    sendEvent(response, 'response.output_item.done', { output_index, item });
  }
  sendEvent(response, 'response.completed', { response: { id, usage } });
  response.end();
}
