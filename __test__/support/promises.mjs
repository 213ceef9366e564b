import { expect } from 'vitest';

/** The turn ends once, at its last event, and every tool call and message is whole. */
export function expectWellFormed(events) {
  const endings = events.filter(({ type }) => type === 'completion' || type === 'error');
  expect(endings).toEqual([events.at(-1)]);

  const calls = new Map();
  for (const { type, toolCallId } of events) {
    if (toolCallId && type !== 'tool_output_delta') calls.set(toolCallId, [...(calls.get(toolCallId) ?? []), type]);
  }
  for (const types of calls.values()) {
    expect(types).toEqual(['tool_call_start', 'tool_call_delta', 'tool_call_end', 'tool_result']);
  }
  for (const kind of ['text', 'thinking']) {
    expect(events.findLast(({ type }) => type.startsWith(kind))?.type ?? `${kind}_end`).toBe(`${kind}_end`);
  }
}
