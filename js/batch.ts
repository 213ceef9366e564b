// Unpacks the events that `src/binding/batch.rs` packed.
import type { ToolResult, TurnEvent } from './types.js';

export type Batch = (string | TurnEvent)[];

type Call = [id: string, name: string, args: string, detail: string | null];
type Result = [
  id: string,
  name: string,
  text: string,
  isError: boolean,
  details: Pick<ToolResult, 'kind' | 'details'> | null,
];
type Small = string | Call | Result | TurnEvent;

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
  return small.length === 4 ? expandCall(small, events) : events.push(resultOf(small));
}

function resultOf([toolCallId, toolName, text, isError, details]: Result): TurnEvent {
  const content = [{ type: 'text' as const, text }];
  const result = details === null ? { content, isError } : ({ content, isError, ...details } as ToolResult);
  return { type: 'tool_result', toolCallId, toolName, result };
}

function expandCall([toolCallId, toolName, delta, detail]: Call, events: TurnEvent[]): number {
  const type = 'tool_call_start';
  return events.push(
    detail === null ? { type, toolCallId, toolName } : { type, toolCallId, toolName, detail },
    { type: 'tool_call_delta', toolCallId, delta },
    { type: 'tool_call_end', toolCallId },
  );
}
