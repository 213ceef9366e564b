// The errors of the package.
import type { ErrorCategory, Failure, TurnResult } from './generated.js';

/** What a failed turn had come to. */
type Progress = Partial<
  Pick<
    TurnResult,
    | 'threadId'
    | 'turnId'
    | 'usage'
    | 'model'
    | 'costUsd'
    | 'usageByModel'
    | 'isEstimate'
    | 'provider'
    | 'credential'
    | 'activityLogPath'
  >
>;

/** What is known about a failure besides its message. Without `code` it is `'unknown'`, and not `retryable`. */
export interface CodexErrorDetails extends Partial<Omit<Failure, 'message'>>, Progress {
  category: ErrorCategory;
}

const ErrorWithDetails = Error as unknown as new (message: string) => Error & Failure & Progress;

/** A failure of Codex, its settings or its gateway. The message names the cause and the cure. */
export class CodexError extends ErrorWithDetails {
  override readonly name = 'CodexError';

  constructor(message: string, details: CodexErrorDetails) {
    super(message);
    Object.assign(this, { code: 'unknown', retryable: false }, details);
  }
}

export function toError({ message, ...details }: Failure & Progress): CodexError {
  return new CodexError(message, details);
}

/** The error that the addon throws for a `Rejection` of `src/binding/rejection.rs`. */
export function errorOfRejection(json: string): Error {
  const rejection = JSON.parse(json) as { typeError: string } | { failure: Failure };
  return 'typeError' in rejection ? new TypeError(rejection.typeError) : toError(rejection.failure);
}
