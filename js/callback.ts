// Lends a function to Rust. `src/binding/callback.rs` is the other end.
import { toJson } from './json.js';
import { native } from './native.js';

interface Answers {
  text(ticket: number, text: string): void;
  json(ticket: number, json: string): void;
  threw(ticket: number, message: string): void;
}

/** The call that a function is serving. */
class Call {
  #controller?: AbortController;

  /** Fires when the answer is no longer wanted. It is made on first use, as most functions never look at it. */
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  static withdraw(call: Call | undefined): void {
    if (call) (call.#controller ??= new AbortController()).abort();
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

  async function answer(ticket: number, request: Request): Promise<void> {
    const call = new Call();
    running.set(ticket, call);
    try {
      const returned = await handler(request, call);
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
    const message = JSON.parse(json) as [ticket: number, request: Request] | [ticket: number];
    if (message.length === 1) Call.withdraw(running.get(message[0]));
    else void answer(message[0], message[1]);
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
