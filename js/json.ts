// Values cross into Rust and back as JSON text.
import { CodexError, type CodexErrorDetails } from './error.js';

export type Failure = CodexErrorDetails & { message: string };

type Reply<T> = { Ok: T } | { Err: { typeError: string } | { failure: Failure } };

const ESCAPED_BACKSLASH_OR_LONE_SURROGATE = /(\\\\)|\\ud[89a-f][0-9a-f]{2}/g;

/** JSON that Rust accepts: half an emoji, as `slice` leaves it, becomes U+FFFD. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value) ?? 'null';
  if (!json.includes('\\ud')) return json;
  return json.replace(ESCAPED_BACKSLASH_OR_LONE_SURROGATE, (_, backslash?: string) => backslash ?? '\uFFFD');
}

export function toError({ message, ...details }: Failure): CodexError {
  return new CodexError(message, details);
}

/** Returns the value of a reply from `src/binding/json.rs`, or throws its error. */
export function unwrap<T>(json: string): T {
  const reply = JSON.parse(json) as Reply<T>;
  if ('Ok' in reply) return reply.Ok;
  throw 'typeError' in reply.Err ? new TypeError(reply.Err.typeError) : toError(reply.Err.failure);
}

/** Throws an error from the addon as the TypeError or CodexError that it stands for. */
export function rethrow(error: unknown): never {
  const { message } = error as Partial<Error>;
  if (message?.startsWith('{"Err":')) unwrap(message);
  throw error;
}
