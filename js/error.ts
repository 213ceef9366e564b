import type { ErrorCategory, ProviderUsed, Usage } from './types.js';

/** What is known about a failure besides its message. */
export interface CodexErrorDetails {
  category: ErrorCategory;
  retryAfterMs?: number;
  threadId?: string;
  usage?: Usage;
  provider?: ProviderUsed;
  exitCode?: number;
  stderr?: string;
  activityLogPath?: string;
}

/** A failure of Codex, its settings or its gateway. The message names the cause and the cure. */
export class CodexError extends Error implements CodexErrorDetails {
  override readonly name = 'CodexError';
  declare readonly category: ErrorCategory;
  /** How long to wait before trying again, where Codex gave a time. */
  declare readonly retryAfterMs?: number;
  /** The thread to resume, if one had started. */
  declare readonly threadId?: string;
  /** What the turn had used when it failed. */
  declare readonly usage?: Usage;
  declare readonly provider?: ProviderUsed;
  declare readonly exitCode?: number;
  /** The tail of Codex's stderr. */
  declare readonly stderr?: string;
  declare readonly activityLogPath?: string;

  constructor(message: string, details: CodexErrorDetails) {
    super(message);
    Object.assign(this, details);
  }
}
