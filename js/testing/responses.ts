// A scripted model behind the Responses API.
import { randomUUID } from 'node:crypto';

import type { Item } from './items.js';
import { deltasOf, demand, eventFrame, isSpeech, type Model, plainCall, textOf } from './model.js';
import { checkFormat, type Format } from './strict.js';

/** The body of a Responses request. */
export interface RequestBody {
  model: string;
  input: Record<string, unknown>[];
  [field: string]: unknown;
}

const PLAIN_ITEMS = ['message', 'reasoning', 'function_call', 'function_call_output'];

function asFunctionCall(item: Item): Item {
  const { id, ...call } = plainCall(item);
  return { type: 'function_call', id: item.id, call_id: id, ...call };
}

function framesOf(item: Item, output_index: number): string[] {
  const done = eventFrame('response.output_item.done', { output_index, item });
  if (!isSpeech(item)) return [done];
  const place = { item_id: item.id, output_index, content_index: 0, summary_index: 0 };
  const [field, kind] = item.type === 'message' ? ['content', 'output'] : ['summary', 'reasoning_summary'];
  return [
    eventFrame('response.output_item.added', { output_index, item: { ...item, [field]: [] } }),
    ...deltasOf(textOf(item)).map((delta) => eventFrame(`response.${kind}_text.delta`, { ...place, delta })),
    done,
  ];
}

export const responses: Model<RequestBody> = {
  path: /\/responses(\?|$)/,

  check({ body, vendor }) {
    checkFormat((body.text as { format?: Format } | undefined)?.format);
    if (vendor !== 'lmstudio') return;
    for (const [index, tool] of ((body.tools ?? []) as { type: string }[]).entries()) {
      demand(tool.type === 'function', `tools.${index}.type: Invalid literal value, expected "function"`);
    }
    for (const item of body.input) {
      demand(PLAIN_ITEMS.includes(String(item.type)) && !item.namespace, "Invalid type for 'input'.");
    }
  },

  reply({ vendor }, items, usage) {
    const id = `resp_${randomUUID()}`;
    const output = items.map((item) => (vendor === 'lmstudio' && !isSpeech(item) ? asFunctionCall(item) : item));
    return {
      items: [eventFrame('response.created', { response: { id } }), ...output.flatMap(framesOf)],
      ending: [eventFrame('response.completed', { response: { id, usage } })],
    };
  },
};
