// How a run ended, in the words that make Paperclip retry it, hold it or close it.
import type { AdapterExecutionResult } from '@paperclipai/adapter-utils';
import type { CodexError } from 'codex-host';

// Without it, Paperclip may hold the issue for an operator.
const CAN_CONTINUE = { conversationContinuation: 'continue_conversation_v1' };

const STOPPED = { exitCode: null, signal: null, timedOut: false, resultJson: CAN_CONTINUE };

export const SUCCEEDED: AdapterExecutionResult = { exitCode: 0, signal: null, timedOut: false };

/** Paperclip takes a cancel as done only once the adapter says that Codex has stopped. */
export function acknowledged(result: AdapterExecutionResult): AdapterExecutionResult {
  const executionCancellation = { state: 'acknowledged', acknowledgedAt: new Date().toISOString() };
  const noError = { errorMessage: undefined, errorCode: undefined, errorFamily: undefined, retryNotBefore: undefined };
  return { ...result, ...STOPPED, ...noError, resultJson: { ...CAN_CONTINUE, executionCancellation } };
}

export const INTERRUPTED: AdapterExecutionResult = {
  ...STOPPED,
  errorMessage: 'Codex was stopped because the Paperclip server is shutting down.',
  errorCode: 'server_shutdown_interrupted',
  errorFamily: 'transient_upstream',
};

const INACTIVE: Partial<AdapterExecutionResult> = {
  errorMessage:
    'Codex was stopped because it reported nothing, and its commands did no work, within the inactivity timeout. ' +
    "If they need longer, raise this agent's outputInactivityTimeoutMs.",
  errorCode: 'codex_output_inactivity_monitor',
  // A session that went silent may do so again.
  clearSession: true,
};

const BUDGET_SPENT = 'Codex was stopped because this run spent what was left of a budget. Raise it to go on.';

export function failed(error: CodexError): AdapterExecutionResult {
  return { ...STOPPED, exitCode: error.exitCode || 1, errorMessage: error.message, ...classify(error) };
}

function classify(error: CodexError): Partial<AdapterExecutionResult> {
  const errorFamily = error.retryable ? 'transient_upstream' : undefined;
  switch (error.category) {
    case 'rate_limit': {
      if (!error.retryable) return { errorCode: `codex_${error.code}` };
      if (error.retryAfterMs === undefined) return { errorCode: 'codex_rate_limit', errorFamily };
      const retryNotBefore = new Date(Date.now() + error.retryAfterMs).toISOString();
      return { errorCode: 'provider_quota', errorFamily: 'provider_quota', retryNotBefore };
    }
    case 'gateway':
      return { errorCode: error.retryable ? 'codex_transient_upstream' : `codex_${error.code}`, errorFamily };
    case 'crash':
      // Paperclip retries the first code whatever the family.
      return { errorCode: error.code === 'codex_crashed' ? 'codex_harness_crash' : `codex_${error.code}`, errorFamily };
    case 'auth':
      return { errorCode: 'codex_auth_required', errorMessage: `${error.message}\n${authAdvice(error)}` };
    case 'timeout':
      if (error.code === 'idle_timeout' || error.code === 'command_timeout') return { ...INACTIVE, errorFamily };
      return error.retryable ? { errorCode: 'codex_transient_upstream', errorFamily } : { timedOut: true };
    case 'context_window':
      return { errorCode: 'codex_context_window', clearSession: true };
    case 'budget':
      return { errorCode: 'codex_budget_spent', errorMessage: BUDGET_SPENT };
    default:
      return { errorCode: `codex_${error.category}`, errorFamily };
  }
}

function authAdvice({ provider }: CodexError): string {
  const login =
    "Run `codex login` as the user that runs Paperclip, or set OPENAI_API_KEY in this agent's environment variables.";
  if (!provider) return login;
  if (provider.id === 'openai') return `Check the key or login that goes to ${provider.baseUrl}. ${login}`;
  return `Check the key for the gateway "${provider.id}" in this agent's environment variables.`;
}
