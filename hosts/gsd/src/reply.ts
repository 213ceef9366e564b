// One assistant message, built and streamed as the hosts expect.
import { Readable } from 'node:stream';

import type { Api, AssistantMessage, AssistantMessageEvent, Model, ToolCall, Usage } from '@earendil-works/pi-ai';

import type { MarkedMessage } from './history.js';
import { addUsage, hostUsage } from './usage.js';

export type Voice = 'text' | 'thinking';

/** Where a request that has no message goes: a record of Pi's, an empty message of GSD's, or the next message. */
export type Apart = ((usage: Usage) => void) | 'pause' | 'add';

/** GSD stores such a message, and asks for the next at once. */
const PAUSE = 'pauseTurn' as 'toolUse';

export function isPause({ stopReason }: AssistantMessage): boolean {
  return stopReason === PAUSE;
}

export class Reply {
  readonly message: MarkedMessage & { retryAfterMs?: number };
  readonly #events = new Readable({ objectMode: true, read() {} });
  readonly #ended = Promise.withResolvers<AssistantMessage>();
  #open?: Voice;

  constructor(
    { api, provider, id: model }: Model<Api>,
    private readonly apart: Apart = 'add',
  ) {
    const usage = hostUsage();
    this.message = {
      role: 'assistant',
      content: [],
      api,
      provider,
      model,
      usage,
      stopReason: 'stop',
      timestamp: Date.now(),
    };
    this.#emit({ type: 'start', partial: this.message });
  }

  [Symbol.asyncIterator](): AsyncIterator<AssistantMessageEvent> {
    return this.#events[Symbol.asyncIterator]();
  }

  result(): Promise<AssistantMessage> {
    return this.#ended.promise;
  }

  get isPaused(): boolean {
    return isPause(this.message);
  }

  get isSpeaking(): boolean {
    return this.#open === 'text';
  }

  charge(usage: Usage): void {
    this.message.usage = addUsage(this.message.usage, usage);
  }

  /** Keeps an earlier request from being taken for a part of the next one's context. */
  chargeApart(usage: Usage): void {
    if (typeof this.apart === 'function') return this.apart(usage);
    this.charge(usage);
    if (this.apart === 'pause') this.message.stopReason = PAUSE;
  }

  has(type: Voice | 'toolCall'): boolean {
    return this.message.content.some((block) => block.type === type);
  }

  write(voice: Voice, delta: string): void {
    if (this.#open !== voice) {
      this.endBlock();
      this.#open = voice;
      this.message.content.push(voice === 'text' ? { type: 'text', text: '' } : { type: 'thinking', thinking: '' });
      this.#emit({ type: `${voice}_start`, ...this.#place() });
    }
    this.#setText(this.#text() + delta);
    this.#emit({ type: `${voice}_delta`, delta, ...this.#place() });
  }

  /** An abandoned block is emptied, since Codex is about to say it again. */
  endBlock(abandoned = false): void {
    if (!this.#open) return;
    if (abandoned) this.#setText('');
    this.#emit({ type: `${this.#open}_end`, content: this.#text(), ...this.#place() });
    this.#open = undefined;
  }

  call(toolCall: ToolCall): void {
    this.endBlock();
    this.message.content.push(toolCall);
    this.#emit({ type: 'toolcall_start', ...this.#place() });
    this.#emit({ type: 'toolcall_delta', delta: JSON.stringify(toolCall.arguments), ...this.#place() });
    this.#emit({ type: 'toolcall_end', toolCall, ...this.#place() });
  }

  /** Hands the message over, with the stop reason that it has by now. */
  end(): void {
    this.endBlock();
    const { message } = this;
    const reason = message.stopReason;
    if (reason === 'error' || reason === 'aborted') this.#emit({ type: 'error', reason, error: message });
    else this.#emit({ type: 'done', reason: reason as 'stop' | 'toolUse', message });
    this.#events.push(null);
    this.#ended.resolve(message);
  }

  #text(): string {
    const block = this.message.content.at(-1);
    return block?.type === 'text' ? block.text : block?.type === 'thinking' ? block.thinking : '';
  }

  #setText(text: string): void {
    const block = this.message.content.at(-1);
    if (block?.type === 'text') block.text = text;
    if (block?.type === 'thinking') block.thinking = text;
  }

  #place(): { contentIndex: number; partial: AssistantMessage } {
    return { contentIndex: this.message.content.length - 1, partial: this.message };
  }

  #emit(event: AssistantMessageEvent): void {
    this.#events.push(event);
  }
}
