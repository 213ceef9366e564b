// GSD reads the size of the context from its last message. A script's second call, or a late result, is a message
// with no request of its own, which would read as zero.
import type { AssistantMessage, Usage } from '@earendil-works/pi-ai';

/** Lends the latest request's tokens to one message at a time, so that GSD's totals never keep them twice. */
export class Gauge {
  #loan?: { message: AssistantMessage; own: Usage };

  /** `message` must be in the session's file already, where the loan would stay for good. */
  show(reading: Usage, message: AssistantMessage): void {
    this.takeBack();
    this.#loan = { message, own: message.usage };
    message.usage = { ...reading, cost: message.usage.cost };
  }

  takeBack(): void {
    if (this.#loan) this.#loan.message.usage = this.#loan.own;
    this.#loan = undefined;
  }
}
