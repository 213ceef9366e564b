// One host session and its Codex thread: decides whether a request continues a turn, resumes the thread or starts anew.
import type { AssistantMessage } from '@earendil-works/pi-ai';
import type { TurnEvent, TurnResult } from 'codex-host';

import { errorMessage, type Failure } from './errors.js';
import { Exchange, type Outcome } from './exchange.js';
import { Gauge } from './gauge.js';
import {
  markAfter,
  type MarkedMessage,
  type Prompt,
  promptForNew,
  promptToResume,
  type ThreadMark,
  unseenBy,
} from './history.js';
import type { Reply } from './reply.js';
import type { ChatMessage, Request } from './request.js';
import { lendable } from './tools.js';
import { Transport, withImageFiles } from './transport.js';
import { planTurn, type Services } from './turn.js';
import { Ledger, splitUsage } from './usage.js';

/** Codex refuses a prompt of more than 2^20 characters. */
const MAX_PROMPT_CHARS = 2 ** 20;

export class Conversation {
  readonly #transport: Transport;
  readonly #ledger: Ledger;
  readonly #gauge = new Gauge();
  #mark?: ThreadMark;
  #exchange?: Exchange;
  /** The thread of the turn under way. It is `established` once it is known to hold the history. */
  #thread: { id?: string; established?: boolean } = {};

  /** Without a session, nothing is stored: such calls are the host's summaries and the like. */
  constructor(
    private readonly services: Services,
    readonly sessionId?: string,
  ) {
    const { host, server } = services;
    this.#transport = new Transport(server);
    this.#ledger = new Ledger(host);
    if (sessionId === undefined) return;
    // The last in the file, on whatever branch, is where the thread stands.
    const marks = host.context?.sessionManager
      .getEntries()
      .map((entry) => entry.type === 'message' && (entry.message as MarkedMessage).codexThread);
    this.#mark = marks?.findLast(Boolean) || undefined;
  }

  /** Fills `reply` with the next message. It does not end it. */
  async answer(request: Request, reply: Reply): Promise<void> {
    if (request.options.signal?.aborted) reply.message.afterAbort = true;
    const mark = this.#mark?.sessionId === this.sessionId ? this.#mark : undefined;
    const unseen = mark && unseenBy(mark, request.messages);
    if (!unseen || !(await this.#continue(request, unseen))) {
      const interrupted = await this.#interrupt();
      const resumable = mark?.threadId !== undefined && this.sessionId !== undefined ? unseen : undefined;
      const run = (exchange: Exchange, signal: AbortSignal): Promise<TurnResult> =>
        this.#run(request, exchange, signal, resumable);
      const { host, rows } = this.services;
      this.#thread = resumable ? { id: mark?.threadId, established: true } : {};
      if (!resumable) this.#gauge.set();
      this.#exchange = new Exchange(host, rows, request, reply, run, unseen && interrupted);
      interrupted?.forget();
    }
    const exchange = this.#exchange!;
    if (await exchange.fill(reply)) reply.message.stopReason = 'toolUse';
    else this.#conclude(exchange, await exchange.outcome, reply);
    this.#record(request, reply);
  }

  isAwaiting(messages: readonly { role: string }[]): boolean {
    return this.#exchange?.isAwaiting(messages) ?? false;
  }

  /** The host has stored the reply that holds this call, and starts to run it. */
  showContext(toolCallId: string): void {
    const reply = this.#exchange?.replies.at(-1);
    if (reply?.content.some((block) => block.type === 'toolCall' && block.id === toolCallId)) this.#gauge.showOn(reply);
  }

  /** Ends a turn that the host has walked away from. */
  async abandon(): Promise<void> {
    (await this.#interrupt())?.forget();
  }

  async close(): Promise<void> {
    await this.abandon();
    await this.#transport.close();
  }

  /** Hands the host's results, and any steering, to the waiting turn. False if that turn cannot take them. */
  async #continue(request: Request, unseen: ChatMessage[]): Promise<boolean> {
    const exchange = this.#exchange;
    if (!exchange?.isAwaiting(request.messages)) return false;
    if (!request.options.signal?.aborted) {
      if (exchange.isCancelled || this.#outgrows(request, exchange)) return false;
      const steering = unseen.filter(({ role }) => role === 'user');
      const { text, images } = promptForNew(steering);
      if (steering.length > 0 && (images.length > 0 || !(await this.#transport.steer(text)))) return false;
    }
    exchange.answer(unseen);
    return true;
  }

  /** A turn's model and tools are fixed. GSD, which narrows its tools for a first request only, keeps the narrow set. */
  #outgrows({ model, tools }: Request, exchange: Exchange): boolean {
    const { host } = this.services;
    if (exchange.isOver) return false;
    const isNew = ({ name }: { name: string }): boolean => !exchange.lent.some((tool) => tool.name === name);
    return model.id !== exchange.modelId || (!host.gsd && lendable(tools, host).some(isNew));
  }

  async #interrupt(): Promise<Exchange | undefined> {
    const exchange = this.#exchange;
    if (!exchange) return undefined;
    const { result, error } = await exchange.cancel();
    if (this.#exchange !== exchange) return undefined;
    this.#exchange = undefined;
    this.#gauge.takeBack();
    const [first] = exchange.replies;
    const usage = result?.usage ?? error?.usage;
    if (first && usage) this.#ledger.book(splitUsage(usage, 0).earlier, first, exchange.replies);
    return exchange;
  }

  async #run(request: Request, exchange: Exchange, signal: AbortSignal, unseen?: ChatMessage[]): Promise<TurnResult> {
    const { options, input } = await planTurn(this.services, request, () => this.#exchange ?? exchange);
    const onEvent = (event: TurnEvent): void => {
      if (event.type === 'thread_started') this.#thread.id = event.threadId;
      if (event.type === 'usage') this.#gauge.set(splitUsage(event.usage, Infinity).last);
      exchange.onEvent(event);
    };
    const send = ({ text, images }: Prompt, threadId?: string): Promise<TurnResult> => {
      if (text.length > MAX_PROMPT_CHARS) {
        throw Object.assign(new Error('The history is too long for one Codex prompt.'), { category: 'context_window' });
      }
      const thread = { ...options, threadId, ephemeral: this.sessionId === undefined };
      return withImageFiles(images, (paths) =>
        this.#transport.run(thread, { ...input, prompt: text, images: paths, signal }, onEvent),
      );
    };
    if (unseen) {
      try {
        return await send(promptToResume(unseen), this.#thread.id);
      } catch (error) {
        if ((error as Failure).category !== 'session') throw error;
        this.#thread = {};
      }
    }
    return send(promptForNew(request.messages));
  }

  #conclude(exchange: Exchange, { result, error }: Outcome, { message }: Reply): void {
    this.#exchange = undefined;
    this.#gauge.takeBack();
    exchange.forget();
    if (error) {
      Object.assign(message, {
        stopReason: 'error',
        errorMessage: errorMessage(error),
        retryAfterMs: error.retryAfterMs,
      });
      if (error.category === 'auth' || error.category === 'not_installed') this.services.status.doubt();
    } else if (result.stopReason === 'cancel') {
      Object.assign(message, { stopReason: 'aborted', errorMessage: 'Request was aborted' });
    }
    this.#book(message, exchange.replies, result?.usage ?? error?.usage, result?.contextTokens);
  }

  #book(
    message: AssistantMessage,
    earlierReplies: AssistantMessage[],
    usage?: TurnResult['usage'],
    contextTokens?: number,
  ): void {
    if (!usage) return;
    const { last, earlier } = splitUsage(usage, contextTokens ?? usage.inputTokens / (earlierReplies.length + 1));
    message.usage = last;
    if (last.totalTokens > 0) this.#gauge.set(last);
    this.#ledger.book(earlier, message, [...earlierReplies, message]);
  }

  #record({ messages }: Request, { message }: Reply): void {
    const thread = this.#thread;
    thread.established ||= message.content.length > 0 || message.stopReason === 'stop';
    const threadId = thread.established ? thread.id : undefined;
    this.#mark = {
      ...markAfter(messages, message),
      sessionId: this.sessionId,
      threadId,
    };
    if (this.sessionId !== undefined) message.codexThread = this.#mark;
  }
}
