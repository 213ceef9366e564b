// A scripted model behind Anthropic's Messages API.
import { randomUUID } from 'node:crypto';

import type { Item } from './items.js';
import {
  deltasOf,
  demand,
  demandObjectSchema,
  demandOnly,
  eventFrame,
  type Exchange,
  type Model,
  plainCall,
  sign,
  textOf,
} from './model.js';

/** One content block of a Messages request. */
export interface AnthropicBlock {
  type: string;
  content?: string | AnthropicBlock[];
  [field: string]: unknown;
}

/** The body of a Messages request. */
export interface AnthropicBody {
  model: string;
  max_tokens: number;
  system?: string | AnthropicBlock[];
  messages: { role: string; content: string | AnthropicBlock[] }[];
  tools?: { name: string; input_schema?: Record<string, unknown> }[];
  thinking?: { type: string; budget_tokens?: number; block_binding?: { prefix_mismatch_behavior?: string } };
  output_config?: { effort?: string; format?: { schema: Record<string, unknown> } };
  [field: string]: unknown;
}

const FIELDS = ['model', 'max_tokens', 'stream', 'system', 'messages', 'tools', 'tool_choice', 'metadata'];
const BOUND = /"((?:exclusiveM|m)(?:in|ax)imum|multipleOf|(?:min|max)Length|maxItems)":[-\d]/;
const WORD_BOUNDARY = /"pattern":"[^"]*\\\\[bB]/;
const MOST_UNIONS = 16;
const BINDING_BETA = 'thinking-binding-controls-2026-08-01';
const TAKES_BUDGET = /claude-(3|\w+-4-[015])/;

function blocksOf(content: string | AnthropicBlock[] = []): AnthropicBlock[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

/** What the thinking of the message at `index` is bound to. Breakpoints may move. */
function prefixOf({ tools, system, messages }: AnthropicBody, index: number): string {
  const prefix = [tools, system, messages.slice(0, index)];
  return JSON.stringify(prefix, (key, value: unknown) => (key === 'cache_control' ? undefined : value));
}

function checkSettings({ body, headers }: Exchange<AnthropicBody>): void {
  const { thinking, output_config: output } = body;
  demand(headers['anthropic-version'], 'anthropic-version: header is required');
  demandOnly(body, [...FIELDS, 'thinking', 'output_config'], '');
  demand(Number.isInteger(body.max_tokens), 'max_tokens: Field required');
  if (TAKES_BUDGET.test(body.model)) {
    demand(thinking?.type !== 'adaptive', 'adaptive thinking is not supported on this model');
    demand(!output?.effort, 'This model does not support the effort parameter.');
    const budget = thinking?.budget_tokens;
    demand(budget === undefined || (budget >= 1024 && budget < body.max_tokens), 'budget_tokens is out of range');
  } else {
    demand(thinking?.type !== 'enabled', '"thinking.type.enabled" is not supported. Use "thinking.type.adaptive".');
  }
  const mayBind = String(headers['anthropic-beta']).includes(BINDING_BETA);
  demand(!thinking?.block_binding || mayBind, 'thinking.block_binding: Extra inputs are not permitted');
  const isClosed = !output?.format || output.format.schema.additionalProperties === false;
  demand(isClosed, "output_config.format.schema: 'additionalProperties' must be explicitly set to false");
  const format = JSON.stringify(output?.format ?? {});
  const [, bound] = BOUND.exec(format) ?? [];
  demand(!bound, `output_config.format.schema: property '${bound}' is not supported`);
  demand(!WORD_BOUNDARY.test(format), 'output_config.format.schema: a pattern cannot have a word boundary');
  const unions = format.split('"anyOf":').length - 1;
  demand(unions <= MOST_UNIONS, `Schemas contains too many parameters with union types (${unions}).`);
  demand(JSON.stringify(body).split('"cache_control":').length <= 5, 'At most 4 blocks may have a breakpoint.');

  const names = new Set<string>();
  for (const [index, { name, input_schema }] of (body.tools ?? []).entries()) {
    demand(/^[\w-]{1,128}$/.test(name) && !names.has(name), `tools.${index}.custom.name: Invalid or not unique`);
    demandObjectSchema(input_schema, `tools.${index}.custom.input_schema`);
    names.add(name);
  }
}

function checkContent(blocks: AnthropicBlock[], place: string): void {
  for (const block of blocks) {
    const source = block.source as { type?: string; media_type?: string } | undefined;
    demand(block.type !== 'text' || String(block.text).trim(), `${place}: text content blocks must be non-empty`);
    const isImage = source?.type === 'url' || /^image\/(png|jpeg|gif|webp)$/.test(source?.media_type ?? '');
    demand(block.type !== 'image' || isImage, `${place}: source.media_type is invalid`);
    checkContent(blocksOf(block.content), place);
  }
}

function checkThinking({ body, secret }: Exchange<AnthropicBody>, block: AnthropicBlock, index: number): void {
  const [ofText, ofPrefix] = String(block.signature).split('.');
  demand(ofText === sign(secret, block.thinking), `messages.${index}: Invalid \`signature\` in \`thinking\` block`);
  const isBound = !TAKES_BUDGET.test(body.model) && !body.thinking?.block_binding;
  const isInPlace = !isBound || ofPrefix === sign(secret, prefixOf(body, index));
  demand(isInPlace, `messages.${index}: the \`thinking\` block is bound to a different conversation`);
}

function checkMessages(exchange: Exchange<AnthropicBody>): void {
  const { messages } = exchange.body;
  demand(messages[0]?.role === 'user', 'messages: first message must use the "user" role');
  demand(messages.at(-1)?.role === 'user', 'The conversation must end with a user message.');
  const ids = new Set<unknown>();
  let unanswered: unknown[] = [];
  for (const [index, { role, content }] of messages.entries()) {
    const blocks = blocksOf(content);
    const place = `messages.${index}`;
    demand(role === 'user' || role === 'assistant', `${place}: Unexpected role "${role}"`);
    demand(blocks.length > 0, `${place}: all messages must have non-empty content`);
    checkContent(blocks, place);

    const leading = blocks.slice(0, unanswered.length).map((block) => block.tool_use_id);
    const results = blocks.filter(({ type }) => type === 'tool_result');
    const isAnswered = unanswered.every((id) => leading.includes(id)) && results.length === unanswered.length;
    demand(isAnswered, `${place}: each tool_use needs a tool_result at the start of the next message`);
    unanswered = [];
    for (const block of blocks) {
      if (block.type === 'thinking') checkThinking(exchange, block, index);
      if (block.type !== 'tool_use') continue;
      demand(/^[\w-]{1,64}$/.test(String(block.id)) && !ids.has(block.id), `${place}: invalid or repeated id`);
      demand(block.input?.constructor === Object, `${place}: tool_use.input should be a valid dictionary`);
      ids.add(block.id);
      unanswered.push(block.id);
    }
  }
}

/** A block's start, and its deltas. */
function blockOf(item: Item, { body, secret }: Exchange<AnthropicBody>): [object, object[]] {
  if (item.type === 'message') {
    return [{ type: 'text', text: '' }, deltasOf(textOf(item)).map((text) => ({ type: 'text_delta', text }))];
  }
  if (item.type === 'reasoning') {
    const signature = `${sign(secret, textOf(item))}.${sign(secret, prefixOf(body, body.messages.length))}`;
    const deltas = deltasOf(textOf(item)).map((thinking) => ({ type: 'thinking_delta', thinking }));
    return [{ type: 'thinking', thinking: '', signature: '' }, [...deltas, { type: 'signature_delta', signature }]];
  }
  const { id, name, arguments: args } = plainCall(item);
  const deltas = deltasOf(args).map((partial_json) => ({ type: 'input_json_delta', partial_json }));
  return [{ type: 'tool_use', id, name, input: {} }, deltas];
}

export const anthropic: Model<AnthropicBody> = {
  path: /\/messages(\?|$)/,

  check(exchange) {
    checkSettings(exchange);
    checkContent(blocksOf(exchange.body.system), 'system');
    checkMessages(exchange);
  },

  reply(
    exchange,
    items,
    { input_tokens = 0, input_tokens_details: cache, output_tokens, output_tokens_details, cost },
  ) {
    const [read, written] = [cache?.cached_tokens ?? 0, cache?.cache_write_tokens ?? 0];
    const input = {
      input_tokens: input_tokens - read - written,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: written,
    };
    const head = { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', model: exchange.body.model };
    const start = eventFrame('message_start', {
      message: { ...head, content: [], usage: { ...input, output_tokens: 0 } },
    });
    const blocks = items.flatMap((item, index) => {
      const [content_block, deltas] = blockOf(item, exchange);
      return [
        eventFrame('content_block_start', { index, content_block }),
        ...deltas.map((delta) => eventFrame('content_block_delta', { index, delta })),
        eventFrame('content_block_stop', { index }),
      ];
    });
    const delta = { stop_reason: items.some((item) => item.call_id) ? 'tool_use' : 'end_turn' };
    const details = { thinking_tokens: output_tokens_details?.reasoning_tokens };
    const usage = { output_tokens, output_tokens_details: details, cost };
    return {
      items: [start, ...blocks],
      ending: [eventFrame('message_delta', { delta, usage }), eventFrame('message_stop')],
    };
  },
};
