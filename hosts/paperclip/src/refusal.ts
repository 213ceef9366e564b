// The error for an agent setting that cannot be used.
import { CodexError } from 'codex-host';

/** Fails a run or an environment test just as a bad Codex setting does. */
export function refusal(message: string): CodexError {
  return new CodexError(message, { category: 'config', code: 'invalid_config' });
}

/** Gives any other failure, such as a folder that cannot be made, the same form. */
export function asCodexError(error: unknown): CodexError {
  if (error instanceof CodexError) return error;
  return new CodexError(error instanceof Error ? error.message : String(error), { category: 'unknown' });
}
