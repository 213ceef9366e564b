// Lends a function to Rust. `src/binding/callback.rs` is the other end.
import { Caller } from './caller.js';
import { toJson } from './json.js';
import { native } from './native.js';

interface Answers {
  text(ticket: number, text: string): void;
  json(ticket: number, json: string): void;
  threw(ticket: number, message: string): void;
}

/** The call that a function is serving. */
class Call {
  /** Of the turn that it belongs to. */
  readonly caller: Caller | undefined;
  readonly #toolCallId: string | null;
  #controller?: AbortController;

  constructor(callerId: number, toolCallId: string | null) {
    this.caller = Caller.withId(callerId);
    this.#toolCallId = toolCallId;
  }

  /** Fires when the answer is no longer wanted. It is made on first use, as most functions never look at it. */
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  static run<Result>(call: Call, work: () => Result): Result {
    return call.caller ? call.caller.run(work, call.#toolCallId) : work();
  }

  static withdraw(call: Call | undefined): void {
    if (call) Call.run(call, () => (call.#controller ??= new AbortController()).abort());
  }
}

export type Handler<Request = unknown> = (request: Request, call: Call) => unknown;

export type Callback = [receive: (message: string) => void, answers: Answers];

/** By the name of the option that gave each. */
export type Callbacks = Record<string, Callback>;

/** Whatever `handler` returns or throws goes back to Rust, so the callback itself never throws. */
export function toCallback<Request>(handler: Handler<Request>): Callback {
  const answers = new (native<{ Answers: new () => Answers }>().Answers)();
  const running = new Map<number, Call>();

  async function answer(ticket: number, request: Request, call: Call): Promise<void> {
    running.set(ticket, call);
    try {
      const returned = await Call.run(call, () => handler(request, call));
      if (typeof returned === 'string') answers.text(ticket, returned);
      else answers.json(ticket, toJson(returned));
    } catch (error) {
      answers.threw(ticket, messageOf(error));
    } finally {
      running.delete(ticket);
    }
  }

  /** A ticket alone withdraws its request. */
  function receive(json: string): void {
    const message = JSON.parse(json) as
      [ticket: number, request: Request, callerId: number, toolCallId: string | null] | [ticket: number];
    if (message.length === 1) Call.withdraw(running.get(message[0]));
    else void answer(message[0], message[1], new Call(message[2], message[3]));
  }

  return [receive, answers];
}

function messageOf(thrown: unknown): string {
  try {
    return String((thrown as Partial<Error> | undefined)?.message || thrown);
  } catch {
    return 'It threw a value that cannot be shown.';
  }
}
