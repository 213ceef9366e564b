// Writes a turn's events to the run log, one line for each entry; ui-parser.cts reads them back.
// The lines are prose rather than JSON because Paperclip shows them as they are wherever the parser does not load.
import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';
import { asString, parseJson } from '@paperclipai/adapter-utils/server-utils';
import type { McpContent, TurnEvent } from 'codex-host';

import { tokens } from './billing.js';
import { oneLine } from './line.js';

type Entry = [label: string, text: string];

/** Gathers the deltas of one turn into whole entries. */
export class Transcript {
  #pending = { assistant: '', thinking: '' };
  #calls = new Map<string, { number: number; name: string; input: string }>();
  #callCount = 0;
  readonly #onLog: AdapterExecutionContext['onLog'];
  readonly #model: string;

  constructor(onLog: AdapterExecutionContext['onLog'], model = 'codex') {
    this.#onLog = onLog;
    this.#model = model;
  }

  /** Logs the entry that `event` completes, if any. */
  write(event: TurnEvent): Promise<void> | undefined {
    const entry = this.#entry(event);
    return entry && this.#onLog('stdout', `${entry[0]}: ${oneLine(entry[1])}\n`);
  }

  #entry(event: TurnEvent): Entry | undefined {
    const call = 'toolCallId' in event ? this.#calls.get(event.toolCallId) : undefined;
    switch (event.type) {
      case 'thread_started':
        return ['session', `${event.threadId} on ${this.#model}`];
      case 'text_delta':
        this.#pending.assistant += event.text;
        return;
      case 'text_end':
        if (event.abandoned) this.#pending.assistant = '';
        return this.#take('assistant');
      case 'thinking_delta':
        this.#pending.thinking += event.thinking;
        return;
      case 'thinking_end':
        return this.#take('thinking');
      case 'tool_call_start':
        this.#calls.set(event.toolCallId, { number: ++this.#callCount, name: event.toolName, input: '' });
        return;
      case 'tool_call_delta':
        if (call) call.input += event.delta;
        return;
      case 'tool_call_end':
        if (call?.name === 'Bash') return [`command ${call.number}`, asString(parseJson(call.input)?.command, '')];
        return call && [`tool ${call.number}`, `${call.name} ${call.input}`];
      case 'tool_result':
        this.#calls.delete(event.toolCallId);
        return call && [`${event.result.isError ? 'failure' : 'output'} ${call.number}`, plain(event.result.content)];
      case 'notice':
        return ['notice', event.message];
      case 'error':
        return ['error', event.message];
      case 'completion': {
        const { inputTokens, cachedInputTokens, outputTokens } = tokens(event.usage);
        const used = `${inputTokens} input, ${cachedInputTokens} cached and ${outputTokens} output tokens`;
        return [event.stopReason === 'cancel' ? 'stopped' : 'finished', used];
      }
    }
  }

  #take(label: 'assistant' | 'thinking'): Entry | undefined {
    const text = this.#pending[label];
    this.#pending[label] = '';
    return text ? [label, text] : undefined;
  }
}

function plain(content: McpContent[]): string {
  return content.map((block) => (block.type === 'text' ? block.text : `[${block.type}]`)).join('\n');
}
