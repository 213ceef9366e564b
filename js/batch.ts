// Unpacks the events that `src/binding/batch.rs` packed.
import type { TurnEvent } from './types.js';

export type Batch = (string | TurnEvent)[];

type Small = string | [id: string, name: string, args: string, detail: string | null] | TurnEvent;

export function unpack(batch: Batch): TurnEvent[] {
  const events: TurnEvent[] = [];
  for (const part of batch) {
    if (typeof part !== 'string') events.push(part);
    else for (const small of JSON.parse(part) as Small[]) expand(small, events);
  }
  return events;
}

function expand(small: Small, events: TurnEvent[]): number {
  if (typeof small === 'string') return events.push({ type: 'text_delta', text: small });
  if (!Array.isArray(small)) return events.push(small);
  const [toolCallId, toolName, delta, detail] = small;
  const type = 'tool_call_start';
  return events.push(
    detail === null ? { type, toolCallId, toolName } : { type, toolCallId, toolName, detail },
    { type: 'tool_call_delta', toolCallId, delta },
    { type: 'tool_call_end', toolCallId },
  );
}
