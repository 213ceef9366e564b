// The provider's `streamSimple`: routes each request to the conversation that it belongs to.
import type { Api, Context, Model } from '@earendil-works/pi-ai';

import { Conversation } from './conversation.js';
import { errorMessage } from './errors.js';
import { Reply } from './reply.js';
import { readRequest, type Request, type RequestOptions } from './request.js';
import type { Services } from './turn.js';

export class Provider {
  #session?: Conversation;
  /** Calls from outside the session, such as compaction. Each lasts one turn. */
  readonly #asides = new Set<Conversation>();

  constructor(private readonly services: Services) {}

  stream(model: Model<Api>, context: Context, options?: RequestOptions): Reply {
    const reply = new Reply(model);
    this.#answer(readRequest(model, context, options), reply)
      .catch((error: Error) => Object.assign(reply.message, { stopReason: 'error', errorMessage: errorMessage(error) }))
      .then(() => reply.end());
    return reply;
  }

  /** The host's loop has ended on `messages`; a turn that still waits for it never gets an answer. */
  async settle(messages: readonly { role: string }[]): Promise<void> {
    if (this.#session?.isAwaiting(messages)) await this.#session.abandon();
  }

  async close(): Promise<void> {
    const conversations = [this.#session, ...this.#asides];
    this.#session = undefined;
    this.#asides.clear();
    await Promise.all(conversations.map((conversation) => conversation?.close()));
    await this.services.server.close();
  }

  async #answer(request: Request, reply: Reply): Promise<void> {
    const { sessionId, beforeToolCall } = request.options;
    // Only the agent loop passes its hooks.
    if (beforeToolCall && sessionId && sessionId === this.services.host.context?.sessionManager.getSessionId()) {
      if (this.#session?.sessionId !== sessionId) {
        const previous = this.#session;
        this.#session = new Conversation(this.services, sessionId);
        await previous?.close();
      }
      return this.#session.answer(request, reply);
    }
    const aside =
      [...this.#asides].find((each) => each.isAwaiting(request.messages)) ?? new Conversation(this.services);
    this.#asides.add(aside);
    await aside.answer(request, reply);
    if (reply.has('toolCall')) return;
    this.#asides.delete(aside);
    await aside.close();
  }
}
