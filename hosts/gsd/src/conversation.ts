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
import { warnOfNoPrice } from './models.js';
import type { Reply } from './reply.js';
import type { ChatMessage, Request } from './request.js';
import { lendable } from './tools.js';
import { Transport } from './transport.js';
import { planTurn, type Services } from './turn.js';
import { hostUsage, Meter } from './usage.js';

/** Codex refuses a prompt of more than 2^20 characters. */
const MAX_PROMPT_CHARS = 2 ** 20;

export class Conversation {
  readonly #transport: Transport;
  readonly #meter = new Meter();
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
    this.#transport = new Transport(services);
    if (sessionId === undefined) return;
    // The last in the file, on whatever branch, is where the thread stands.
    const marks = services.host.context?.sessionManager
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
      this.#thread = resumable ? { id: mark?.threadId, established: true } : {};
      if (!resumable) this.#meter.context = hostUsage();
      this.#exchange = new Exchange(this.services, this.#meter, request, reply, run, unseen && interrupted);
      interrupted?.forget();
    }
    const exchange = this.#exchange!;
    if (!(await exchange.fill(reply))) this.#conclude(exchange, await exchange.outcome, reply);
    this.#record(request, reply);
  }

  get isBusy(): boolean {
    return this.#exchange !== undefined;
  }

  isAwaiting(messages: readonly { role: string }[]): boolean {
    return this.#exchange?.isAwaiting(messages) ?? false;
  }

  showContext(isStored: (reply: AssistantMessage) => boolean): void {
    const reply = this.#exchange?.lastReply;
    if (reply && isStored(reply)) this.#gauge.show(this.#meter.context, reply);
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
    await exchange.cancel();
    if (this.#exchange !== exchange) return undefined;
    this.#exchange = undefined;
    this.#gauge.takeBack();
    this.#meter.endTurn();
    return exchange;
  }

  async #run(request: Request, exchange: Exchange, signal: AbortSignal, unseen?: ChatMessage[]): Promise<TurnResult> {
    const { options, input } = await planTurn(this.services, request, () => this.#exchange ?? exchange);
    const onEvent = (event: TurnEvent): void => {
      if (event.type === 'thread_started') this.#thread.id = event.threadId;
      if (event.type === 'reply_end' && event.costUsd === undefined) warnOfNoPrice(this.services.host, event.model);
      exchange.onEvent(event);
    };
    const send = ({ text, images }: Prompt, threadId?: string): Promise<TurnResult> => {
      if (text.length > MAX_PROMPT_CHARS) {
        throw Object.assign(new Error('The history is too long for one Codex prompt.'), { category: 'context_window' });
      }
      const thread = { ...options, threadId, ephemeral: this.sessionId === undefined };
      const bytes = images.map(({ data }) => Buffer.from(data, 'base64'));
      return this.#transport.run(thread, { ...input, prompt: text, images: bytes, signal }, onEvent);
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

  #conclude(exchange: Exchange, { result, error }: Outcome, reply: Reply): void {
    const { message } = reply;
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
    reply.charge(this.#meter.takeAll());
  }

  #record({ messages }: Request, { message }: Reply): void {
    const thread = this.#thread;
    thread.established ||= message.content.length > 0 || !['error', 'aborted'].includes(message.stopReason);
    const threadId = thread.established ? thread.id : undefined;
    this.#mark = {
      ...markAfter(messages, message),
      sessionId: this.sessionId,
      threadId,
    };
    if (this.sessionId !== undefined) message.codexThread = this.#mark;
  }
}
