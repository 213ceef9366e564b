// Keeps GSD's context gauge true during a turn. GSD reads it from the last message, which has no tokens of its own.
import type { AssistantMessage } from '@earendil-works/pi-ai';

import { hostUsage } from './usage.js';

/** Lends the latest request's tokens to one message at a time, so that GSD's totals never count them twice. */
export class Gauge {
  #reading = hostUsage();
  #holder?: AssistantMessage;

  set(reading = hostUsage()): void {
    this.#reading = reading;
    if (this.#holder) this.#holder.usage = reading;
  }

  /** `message` must be in the session's file already, where the loan would stay for good. */
  showOn(message: AssistantMessage): void {
    this.takeBack();
    this.#holder = message;
    message.usage = this.#reading;
  }

  takeBack(): void {
    if (this.#holder) this.#holder.usage = hostUsage();
    this.#holder = undefined;
  }
}
