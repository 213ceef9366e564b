// The errors of the package.
import type { Failure, TurnResult } from './generated.js';

/** What is known about a failure besides its message. `usage` is what the turn had used when it failed. */
export interface CodexErrorDetails
  extends Omit<Failure, 'message'>, Partial<Pick<TurnResult, 'threadId' | 'usage' | 'provider' | 'activityLogPath'>> {}

const ErrorWithDetails = Error as unknown as new (message: string) => Error & CodexErrorDetails;

/** A failure of Codex, its settings or its gateway. The message names the cause and the cure. */
export class CodexError extends ErrorWithDetails {
  override readonly name = 'CodexError';

  constructor(message: string, details: CodexErrorDetails) {
    super(message);
    Object.assign(this, details);
  }
}

export function toError({ message, ...details }: Failure & CodexErrorDetails): CodexError {
  return new CodexError(message, details);
}

/** The error that the addon throws for a `Rejection` of `src/binding/rejection.rs`. */
export function errorOfRejection(json: string): Error {
  const rejection = JSON.parse(json) as { typeError: string } | { failure: Failure };
  return 'typeError' in rejection ? new TypeError(rejection.typeError) : toError(rejection.failure);
}
