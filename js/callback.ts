// Lends a function to Rust. `src/binding/callback.rs` is the other end.
import { toJson } from './json.js';
import { native } from './native.js';

interface Answers {
  text(ticket: number, text: string): void;
  json(ticket: number, json: string): void;
  threw(ticket: number, message: string): void;
}

/** The call that a function is serving. Its `signal` fires when the answer is no longer wanted. */
export interface Call {
  readonly signal: AbortSignal;
}

export type Handler<Request = unknown> = (request: Request, call: Call) => unknown;

export type Callback = [receive: (message: string) => void, answers: Answers];

/** By the name of the option that gave each. */
export type Callbacks = Record<string, Callback>;

/** Whatever `handler` returns or throws goes back to Rust, so the callback itself never throws. */
export function toCallback<Request>(handler: Handler<Request>): Callback {
  const answers = new (native<{ Answers: new () => Answers }>().Answers)();
  const running = new Map<number, AbortController>();

  async function answer(ticket: number, request: Request): Promise<void> {
    const controller = new AbortController();
    running.set(ticket, controller);
    // Node makes the signal on first use, and most functions never look at it.
    const call: Call = {
      get signal() {
        return controller.signal;
      },
    };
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
    if (message.length === 1) running.get(message[0])?.abort();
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
