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

const COST_UNKNOWN =
  "A budget of this agent, its project or its company cannot be kept, as this run's cost is not known. Set " +
  "CODEX_GATEWAY_PRICE to the model's price (0,0 if it is free) and use a gateway that reports usage, or remove the budget.";

/** Paperclip retries a task's failed run whatever its family, unless its code is one of a few such as this. */
const NEEDS_OPERATOR = 'adapter_engine_unavailable';

export function failed(error: CodexError): AdapterExecutionResult {
  return {
    ...STOPPED,
    exitCode: error.exitCode || 1,
    errorMessage: error.message,
    resultJson: { ...CAN_CONTINUE, codexErrorCode: error.code },
    ...(error.retryable ? temporary(error) : lasting(error)),
  };
}

function temporary({ category, code, retryAfterMs }: CodexError): Partial<AdapterExecutionResult> {
  if (category === 'rate_limit' && retryAfterMs !== undefined) {
    const retryNotBefore = new Date(Date.now() + retryAfterMs).toISOString();
    return { errorCode: 'provider_quota', errorFamily: 'provider_quota', retryNotBefore };
  }
  const errorCode = category === 'crash' ? 'codex_harness_crash' : 'codex_transient_upstream';
  return { errorCode, errorFamily: 'transient_upstream', ...(code === 'idle_timeout' && INACTIVE) };
}

function lasting(error: CodexError): Partial<AdapterExecutionResult> {
  if (error.code === 'cost_unknown') return { errorCode: NEEDS_OPERATOR, errorMessage: COST_UNKNOWN };
  switch (error.category) {
    case 'auth':
      return { errorCode: NEEDS_OPERATOR, errorMessage: `${error.message}\n${authAdvice(error)}` };
    case 'config':
    case 'gateway':
    case 'not_installed':
    case 'rate_limit':
      return { errorCode: NEEDS_OPERATOR };
    case 'budget':
      return { errorCode: 'budget_exhausted', errorMessage: BUDGET_SPENT };
    case 'timeout':
      return error.code === 'command_timeout' ? INACTIVE : { timedOut: true };
    case 'context_window':
      return { errorCode: 'codex_context_window', clearSession: true };
    default:
      return { errorCode: `codex_${error.code}` };
  }
}

function authAdvice({ provider }: CodexError): string {
  const login =
    "Run `codex login` as the user that runs Paperclip, or set OPENAI_API_KEY in this agent's environment variables.";
  if (!provider) return login;
  if (provider.id === 'openai') return `Check the key or login that goes to ${provider.baseUrl}. ${login}`;
  return `Check the key for the gateway "${provider.id}" in this agent's environment variables.`;
}
