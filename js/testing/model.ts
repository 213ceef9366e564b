// What a scripted model of any API is made of.
import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

import type { Item } from './items.js';

/** A vendor whose own rules are added to those of its API. */
export type Vendor = 'deepseek' | 'gemini' | 'mistral' | 'openai' | 'lmstudio';

/** Token counts, as the Responses API gives them. */
export interface ReplyUsage {
  input_tokens?: number;
  input_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  output_tokens?: number;
  output_tokens_details?: { reasoning_tokens?: number };
  [field: string]: unknown;
}

/** One request, and the gateway that got it. */
export interface Exchange<Body> {
  body: Body;
  headers: IncomingHttpHeaders;
  vendor?: Vendor | undefined;
  /** Differs for each gateway, so that none takes another's reasoning. */
  secret: string;
}

/** The text of a reply's events: those up to its last item, and those that say that it is whole. */
export interface Frames {
  items: string[];
  ending: string[];
}

export interface Model<Body> {
  path: RegExp;
  /** Throws a `Refusal` for a request that the real API refuses. */
  check(exchange: Exchange<Body>): void;
  reply(exchange: Exchange<Body>, items: Item[], usage: ReplyUsage): Frames;
}

export class Refusal extends Error {}

export function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Refusal(message);
}

export function demandOnly(object: object, known: string[], place: string): void {
  const unknown = Object.keys(object).find((key) => !known.includes(key));
  demand(unknown === undefined, `${place}${unknown}: Extra inputs are not permitted`);
}

export function demandObjectSchema(schema: Record<string, unknown> | undefined, place: string): void {
  demand(schema?.type === 'object', `${place}.type: Field required`);
  demand(!schema.anyOf && !schema.oneOf && !schema.allOf, `${place}: no oneOf, allOf, or anyOf at the top level`);
}

export function sign(secret: string, signed: unknown): string {
  return createHmac('sha256', secret).update(JSON.stringify(signed)).digest('base64');
}

export function eventFrame(type: string, data: object = {}): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
}

export function deltasOf(text: string): string[] {
  return text.match(/[^]{1,16}/gu) ?? [];
}

/** The text of a message or of reasoning. */
export function textOf(item: Item): string {
  const parts = item[item.type === 'message' ? 'content' : 'summary'] as { text: string }[];
  return parts.map((part) => part.text).join('');
}

export function isSpeech(item: Item): boolean {
  return item.type === 'message' || item.type === 'reasoning';
}

/** A call, as a model makes it that knows only plain functions. */
export function plainCall(item: Item): { id: string; name: string; arguments: string } {
  const id = String(item.call_id);
  const name = item.namespace ? `${String(item.namespace)}__${String(item.name)}` : String(item.name);
  switch (item.type) {
    case 'function_call':
      return { id, name, arguments: String(item.arguments) };
    case 'custom_tool_call':
      return { id, name, arguments: JSON.stringify({ input: item.input }) };
    case 'tool_search_call':
      return { id, name: 'tool_search', arguments: JSON.stringify(item.arguments) };
    default:
      throw new Error(`This API has no ${item.type}.`);
  }
}
