// Hands a running turn to the host, as a callback and a result or as a stream.
import { type Batch, unpack } from './batch.js';
import { Caller } from './caller.js';
import { toError } from './error.js';
import type { Failure, OnEvent, TurnEvent, TurnInput, TurnResult, TurnStream } from './types.js';

export interface TurnHandle {
  next(): Promise<Batch>;
  outcome(): Promise<string>;
  overdue(): Promise<void>;
  cancel(): void;
  close(): void;
}

/** Starts a turn for the caller with this id. */
export type Start = (callerId: number) => TurnHandle;

type Cancellable = Pick<TurnInput, 'signal'>;

type Outcome = TurnResult & { failure?: Failure };

class Turn {
  readonly handle: TurnHandle;
  readonly #caller: Caller;
  readonly #signal: AbortSignal | undefined;
  readonly #cancel = (): void => this.handle.cancel();
  /** Whether the last event has been pulled. */
  hasEnded = false;

  constructor(input: Cancellable, caller: Caller, start: Start) {
    this.handle = start(caller.id);
    this.#caller = caller;
    this.#signal = input.signal;
    this.#signal?.addEventListener('abort', this.#cancel);
  }

  async pull(): Promise<TurnEvent[]> {
    const events = unpack(await this.handle.next());
    const last = events.at(-1)?.type;
    this.hasEnded = last === undefined || last === 'completion' || last === 'error';
    return events;
  }

  /** Throws for a turn that failed. */
  resultOf<Result>(outcome: string): Result {
    const { failure, ...result } = JSON.parse(outcome) as Outcome;
    if (failure) {
      const { text: _text, output: _output, stopReason: _stopReason, contextTokens: _tokens, ...progress } = result;
      throw toError({ ...failure, ...progress });
    }
    return ('output' in result ? { ...result, ...this.#caller.parsed } : result) as Result;
  }

  /** Cancels the turn if it still runs. */
  close(): void {
    this.#signal?.removeEventListener('abort', this.#cancel);
    this.handle.close();
  }
}

export async function runTurn<Result>(input: Cancellable, onEvent: OnEvent | undefined, start: Start): Promise<Result> {
  if (onEvent !== undefined && typeof onEvent !== 'function') throw new TypeError('`onEvent` must be a function');
  const turn = new Turn(input, new Caller(), start);
  const waitFor = patience(turn.handle);
  let outcome: string;
  try {
    while (!turn.hasEnded) {
      for (const event of await turn.pull()) {
        const returned = onEvent?.(event) as PromiseLike<unknown> | undefined;
        if (typeof returned?.then === 'function') await waitFor(returned);
      }
    }
  } finally {
    turn.close();
    outcome = await turn.handle.outcome();
  }
  return turn.resultOf(outcome);
}

/** Waits for a consumer's promises until the turn is overdue, so that a stuck one cannot outlast an abort. */
function patience(handle: TurnHandle): (consumer: PromiseLike<unknown>) => Promise<unknown> {
  let overdue: Promise<void> | undefined;
  let isOverdue = false;
  let giveUp: (value?: unknown) => void;
  return (consumer) =>
    new Promise((resolve, reject) => {
      giveUp = resolve;
      consumer.then(resolve, reject);
      if (isOverdue) resolve(undefined);
      overdue ??= handle.overdue().then(() => {
        isOverdue = true;
        giveUp();
      });
    });
}

/** Not a generator, whose `return` would wait behind a pending `next` instead of cancelling it. */
export function streamTurn<Result>(
  input: Cancellable,
  start: Start,
): TurnStream<Result> & AsyncIterableIterator<TurnEvent> {
  // The turn belongs to whoever asked for the stream, not to its first reader.
  const caller = new Caller();
  let turn: Turn | undefined;
  let pulling: Promise<void> | undefined;
  let events: TurnEvent[] = [];
  let position = 0;
  let isLeft = false;
  let isRead = false;
  let result: Promise<Result> | undefined;

  async function pull(): Promise<void> {
    turn ??= new Turn(input, caller, start);
    const pulled = await turn.pull();
    if (position < events.length) {
      for (const event of pulled) events.push(event);
    } else {
      events = pulled;
      position = 0;
    }
    pulling = undefined;
    if (turn.hasEnded) turn.close();
  }

  /** Until somebody reads, this keeps the events for them, so that the turn is not held up. */
  async function awaitResult(): Promise<Result> {
    // A stream that was left before its first read is a turn that was cancelled before it began.
    turn ??= new Turn(input, caller, start);
    if (isLeft) turn.close();
    while (!isRead && !isLeft && !turn.hasEnded) await (pulling ??= pull());
    return turn.resultOf(await turn.handle.outcome());
  }

  // Not `async`, which costs more than all the rest for an event that is already here.
  function next(): Promise<IteratorResult<TurnEvent>> {
    isRead = true;
    const value = isLeft ? undefined : events[position];
    if (value) {
      position++;
      return Promise.resolve({ done: false, value });
    }
    if (isLeft || (turn?.hasEnded && !pulling)) return Promise.resolve({ done: true, value: undefined });
    return (pulling ??= pull()).then(next);
  }

  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next,
    get result() {
      return (result ??= awaitResult());
    },
    async return() {
      isLeft = true;
      turn?.close();
      await turn?.handle.outcome();
      return { done: true, value: undefined };
    },
  };
}
