// The provider's `streamSimple`: routes each request to the conversation that it belongs to.
import type { Api, AssistantMessage, Context, Model } from '@earendil-works/pi-ai';

import { Conversation } from './conversation.js';
import { errorMessage } from './errors.js';
import { type Apart, Reply } from './reply.js';
import { readRequest, type Request, type RequestOptions } from './request.js';
import { withoutLocalTools } from './tools.js';
import type { Services } from './turn.js';

/** How long a call from outside the session may take over a tool. If it comes back later, it gets a new thread. */
const ASIDE_WAIT_MS = 10 * 60_000;

export class Provider {
  #session?: Conversation;
  /** Calls from outside the session, such as compaction. Each lasts one turn, and has a way to end its wait. */
  readonly #asides = new Map<Conversation, (() => void) | undefined>();

  constructor(private readonly services: Services) {}

  stream(model: Model<Api>, context: Context, options?: RequestOptions): Reply {
    const request = readRequest(model, context, options);
    if (this.services.settings.codex.executor) request.tools = withoutLocalTools(request.tools);
    const sessionId = this.#sessionOf(request);
    const reply = new Reply(model, sessionId === undefined ? 'add' : this.#apart(model));
    this.#answer(request, reply, sessionId)
      .catch((error: Error) => Object.assign(reply.message, { stopReason: 'error', errorMessage: errorMessage(error) }))
      .then(() => reply.end());
    return reply;
  }

  /** Whether a turn of the session is under way. */
  get isBusy(): boolean {
    return this.#session?.isBusy ?? false;
  }

  showContext(isStored: (reply: AssistantMessage) => boolean): void {
    this.#session?.showContext(isStored);
  }

  /** The host's loop has ended on `messages`; a turn that still waits for it never gets an answer. */
  async settle(messages: readonly { role: string }[]): Promise<void> {
    if (this.#session?.isAwaiting(messages)) await this.#session.abandon();
  }

  async close(): Promise<void> {
    const conversations = [this.#session, ...this.#asides.keys()];
    for (const stopWaiting of this.#asides.values()) stopWaiting?.();
    this.#session = undefined;
    this.#asides.clear();
    await Promise.all(conversations.map((conversation) => conversation?.close()));
    await this.services.server.close();
  }

  /** Only the agent loop passes its hooks. */
  #sessionOf({ options: { sessionId, beforeToolCall } }: Request): string | undefined {
    const isOwn = beforeToolCall && sessionId === this.services.host.context?.sessionManager.getSessionId();
    return isOwn ? sessionId : undefined;
  }

  #apart({ provider, id: model }: Model<Api>): Apart {
    const { gsd, api } = this.services.host;
    return gsd ? 'pause' : (usage) => api.appendUsage({ kind: 'codex_turn', provider, model, usage });
  }

  async #answer(request: Request, reply: Reply, sessionId?: string): Promise<void> {
    if (sessionId !== undefined) {
      if (this.#session?.sessionId !== sessionId) {
        const previous = this.#session;
        this.#session = new Conversation(this.services, sessionId);
        await previous?.close();
      }
      return this.#session.answer(request, reply);
    }
    const aside =
      [...this.#asides.keys()].find((each) => each.isAwaiting(request.messages)) ?? new Conversation(this.services);
    this.#asides.get(aside)?.();
    this.#asides.set(aside, undefined);
    await aside.answer(request, reply);
    if (reply.has('toolCall') && !request.options.signal?.aborted) this.#awaitCaller(aside, request.options.signal);
    else await this.#release(aside);
  }

  /** A one-shot caller never brings the results of the tool calls that it was given. */
  #awaitCaller(aside: Conversation, signal?: AbortSignal): void {
    const giveUp = (): void => void this.#release(aside);
    const timer = setTimeout(giveUp, ASIDE_WAIT_MS).unref();
    signal?.addEventListener('abort', giveUp);
    this.#asides.set(aside, () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    });
  }

  async #release(aside: Conversation): Promise<void> {
    this.#asides.get(aside)?.();
    this.#asides.delete(aside);
    await aside.close();
  }
}
