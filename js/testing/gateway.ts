// A scripted model's server on loopback: enough to drive the real Codex.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

import { anthropic, type AnthropicBody } from './anthropic.js';
import { chat, type ChatBody } from './chat.js';
import type { Item } from './items.js';
import { eventFrame, type Frames, type Model, Refusal, type ReplyUsage, type Vendor } from './model.js';
import { type RequestBody, responses } from './responses.js';

interface Bodies {
  responses: RequestBody;
  chat: ChatBody;
  anthropic: AnthropicBody;
}

/** A provider's `wire_api`. */
export type Api = keyof Bodies;

const MODELS: { [A in Api]: Model<Bodies[A]> } = { responses, chat, anthropic };

/** One model request that the gateway got. */
export interface GatewayRequest<A extends Api = 'responses'> {
  url: string;
  headers: IncomingHttpHeaders;
  body: Bodies[A];
}

/** Gives the items of one model reply, or nothing if it answers through `response` itself. */
export type Script<A extends Api = 'responses'> = (
  body: Bodies[A],
  index: number,
  response: ServerResponse,
) => Item[] | void | Promise<Item[] | void>;

export interface GatewayOptions<A extends Api = 'responses'> {
  /** Default: `responses`. */
  api?: A;
  vendor?: Vendor;
}

/** A running scripted gateway. */
export interface Gateway<A extends Api = 'responses'> extends AsyncDisposable {
  api: A;
  /** The origin, such as `http://127.0.0.1:4000`. */
  url: string;
  /** What a provider's `base_url` should be. */
  baseUrl: string;
  /** The requests that reached the script. */
  requests: GatewayRequest<A>[];
  /** Why each of the others broke the API's rules, and got a 400. */
  refusals: string[];
  close(): Promise<void>;
}

/** How to write a reply to each open response, in its gateway's API. */
const writers = new WeakMap<ServerResponse, (items: Item[], usage: ReplyUsage) => Frames>();

/** Starts a gateway that follows a script, or gives a list of replies in order and then repeats the last. */
export async function startGateway<A extends Api = 'responses'>(
  replies: Script<A> | Item[][],
  { api = 'responses' as A, vendor }: GatewayOptions<A> = {},
): Promise<Gateway<A>> {
  if (!Object.hasOwn(MODELS, api)) throw new TypeError(`api must be one of ${Object.keys(MODELS).join(', ')}.`);
  const model = MODELS[api];
  const script: Script<A> = Array.isArray(replies) ? (_, index) => replies[index] ?? replies.at(-1) : replies;
  const secret = randomUUID();
  const requests: GatewayRequest<A>[] = [];
  const refusals: string[] = [];

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = '', headers, method } = request;
    // Codex's built-in provider tries a WebSocket first, and falls back at once on this status.
    if (headers.upgrade) return void response.writeHead(426).end();
    if (method !== 'POST' || !model.path.test(url)) return void response.writeHead(404).end();
    const body = (await json(request)) as Bodies[A];
    const exchange = { body, headers, vendor, secret };
    model.check(exchange);
    writers.set(response, (items, usage) => model.reply(exchange, items, usage));
    const items = await script(body, requests.push({ url, headers, body }) - 1, response);
    if (Array.isArray(items)) streamReply(response, items);
  }

  const server = createServer((request, response) => {
    // A 400 is not retried, so a broken script fails its turn at once, with the cause.
    serve(request, response).catch((error: unknown) => {
      if (response.headersSent) return void response.destroy();
      if (error instanceof Refusal) refusals.push(error.message);
      const message = error instanceof Refusal ? error.message : `The gateway's script threw: ${String(error)}`;
      refuse(response, 400, { type: 'invalid_request_error', message });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { api, url, baseUrl: `${url}/v1`, requests, refusals, close, [Symbol.asyncDispose]: close };
}

/** Answers with an HTTP error, in the shape that the three APIs share. */
export function refuse(response: ServerResponse, status: number, error: Record<string, unknown> = {}): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ error }));
}

function send(response: ServerResponse, frames: string[]): void {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const frame of frames) response.write(frame);
}

/** Sends one server-sent event, for scripts that pace or cut a reply themselves. */
export function sendEvent(response: ServerResponse, type: string, data: object = {}): void {
  send(response, [eventFrame(type, data)]);
}

/** What every reply reports that it used. */
const USAGE = {
  input_tokens: 100,
  input_tokens_details: { cached_tokens: 40 },
  output_tokens: 7,
  output_tokens_details: { reasoning_tokens: 2 },
  total_tokens: 107,
};

function framesOf(response: ServerResponse, items: Item[], usage: object): Frames {
  const write = writers.get(response);
  // The response may be one of the caller's own server.
  const unknown = { body: { model: '', input: [] }, headers: {}, secret: '' };
  return write ? write(items, { ...usage }) : responses.reply(unknown, items, { ...usage });
}

/** Sends a whole reply, with its text in deltas of 16 characters. `usage` has the Responses API's shape. */
export function streamReply(response: ServerResponse, items: Item[], usage: object = USAGE): void {
  const frames = framesOf(response, items, usage);
  send(response, [...frames.items, ...frames.ending]);
  response.end();
}

/** Sends all of a reply's items, and then ends the stream without saying that the reply is whole. */
export function cutReply(response: ServerResponse, items: Item[], usage: object = USAGE): void {
  send(response, framesOf(response, items, usage).items);
  response.end();
}
