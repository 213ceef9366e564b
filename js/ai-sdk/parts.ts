// A turn's events as the SDK's stream parts.
import type { JSONObject, LanguageModelV4StreamPart } from '@ai-sdk/provider';
import type { TurnEvent } from 'codex-host';

import type { Handover } from './handover.js';

export type Part = LanguageModelV4StreamPart;

type Kind = 'text' | 'reasoning';

/** The SDK shows such a call, and does not run it. */
const RUN_BY_CODEX = { providerExecuted: true, dynamic: true };

export class Parts {
  /** Warnings of the turn that come too late for the start of a stream. */
  readonly notices: string[] = [];
  readonly #send: (part: Part) => void;
  readonly #handover: Handover;
  readonly #holdsText: boolean;
  readonly #open: Partial<Record<Kind, string>> = {};
  readonly #calls = new Map<string, { toolCallId: string; toolName: string; input: string }>();
  #nextId = 0;
  #hasSpoken = false;
  /** With `holdsText`: the message that is being said, and the last whole one. */
  #saying = '';
  #said = '';

  /** With `holdsText`, the only text is what `end` is given, and the remarks before it are reasoning. */
  constructor(send: (part: Part) => void, handover: Handover, holdsText: boolean) {
    this.#send = send;
    this.#handover = handover;
    this.#holdsText = holdsText;
  }

  push(event: TurnEvent): void {
    switch (event.type) {
      case 'text_delta':
        if (this.#holdsText) this.#saying += event.text;
        else this.#delta('text', event.text);
        break;
      case 'text_end':
        this.#close('text', { phase: event.phase, abandoned: event.abandoned });
        if (!event.abandoned) {
          this.#remark();
          this.#said = this.#saying;
        }
        this.#saying = '';
        break;
      case 'thinking_delta':
        this.#delta('reasoning', event.thinking);
        break;
      case 'thinking_end':
        this.#close('reasoning');
        break;
      case 'tool_call_start':
        this.#remark();
        this.#calls.set(event.toolCallId, { toolCallId: event.toolCallId, toolName: event.toolName, input: '' });
        break;
      case 'tool_call_delta': {
        const call = this.#calls.get(event.toolCallId);
        if (!call) break;
        call.input += event.delta;
        if (!this.#isSdkTool(call.toolName)) this.#send({ type: 'tool-call', ...call, ...RUN_BY_CODEX });
        break;
      }
      case 'tool_result':
        this.#result(event);
        break;
      case 'notice':
        if (event.kind === 'warning') this.notices.push(event.message);
    }
  }

  end(answer: string): void {
    if (this.#holdsText && answer) this.#delta('text', answer);
    this.#close('text');
  }

  /** Only its result shows whether a call of an SDK tool is handed over, or was refused before that. */
  #result({ toolCallId, toolName, result }: Extract<TurnEvent, { type: 'tool_result' }>): void {
    const call = this.#calls.get(toolCallId);
    this.#calls.delete(toolCallId);
    if (!call) return;
    if (this.#handover.ids.has(toolCallId)) {
      return this.#send({ type: 'tool-call', ...call });
    }
    if (this.#isSdkTool(toolName)) this.#send({ type: 'tool-call', ...call, ...RUN_BY_CODEX });
    const { isError, ...output } = result;
    this.#send({ type: 'tool-result', toolCallId, toolName, result: output as JSONObject, isError, dynamic: true });
  }

  #isSdkTool(name: string): boolean {
    return this.#handover.tools.some((tool) => tool.name === name);
  }

  #remark(): void {
    if (!this.#said) return;
    this.#delta('reasoning', this.#said);
    this.#close('reasoning');
    this.#said = '';
  }

  #delta(kind: Kind, delta: string): void {
    let id = this.#open[kind];
    if (id === undefined) {
      id = this.#open[kind] = String(this.#nextId++);
      this.#send({ type: `${kind}-start`, id });
      // The SDK joins a step's messages with nothing between them.
      if (kind === 'text' && this.#hasSpoken) this.#send({ type: 'text-delta', id, delta: '\n\n' });
      this.#hasSpoken ||= kind === 'text';
    }
    this.#send({ type: kind === 'text' ? 'text-delta' : 'reasoning-delta', id, delta });
  }

  #close(kind: Kind, codex?: JSONObject): void {
    const id = this.#open[kind];
    if (id !== undefined) this.#send({ type: `${kind}-end`, id, providerMetadata: codex && { codex } });
    this.#open[kind] = undefined;
  }
}
