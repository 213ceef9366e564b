// Words a failure for the hosts, which decide whether to retry or compact by looking for words in the message.
import type { CodexErrorDetails } from 'codex-host';

import { CEILING_REACHED } from './budget.js';

/** A stem of each phrase that one of the hosts takes for a passing fault. */
const PASSING =
  /402|429|5[02]\d|overload|busy|demand|capacity|rate.?limit|too many|throttl|unavailable|server.?error|internal|api_error|provider.?returned|upstream|stream (?=was|idle|ended|disc|fail|has)|stream_exh|network|connection|socket|closed|fetch|failed, r|dns|getaddr|ECONN|ETIMED|EPIPE|ENOTF|EAI_|timed? ?out|terminat|retry (?=delay|your)|request again|ended (?=without|the)|in JSON at|end of JSON|SyntaxError|unexpected eof|expired|credits|afford|usage|quota|limit.*?reset|hit your/gi;
/** The same for a fault that lasts, or that compaction cures. */
const LASTING = /auth|forbidden|invalid|billing|quota|account|balance|budget|exceed|too many tokens|usage|credits/gi;

/** GSD takes anything that exceeds a limit, such as the number of tools, for an overflow. */
const OVERFLOW = /exceed/gi;

export type Failure = Error & Partial<CodexErrorDetails>;

export function errorMessage(error: Failure): string {
  const { category, code, retryable, message } = error;
  if (category === 'context_window') return `context_length_exceeded: ${mask(message, PASSING)}`;
  if (code === 'budget_spent') return `Codex: ${CEILING_REACHED}`;
  const inert = mask(mask(message, PASSING), OVERFLOW);
  // GSD's auto mode waits for these words to pass; neither host retries them at once.
  if (code === 'usage_limit' || code === 'quota_exceeded') return `Codex usage limit: ${inert}`;
  if (retryable)
    return `Codex ${category === 'rate_limit' ? 'rate limit' : 'connection error'}: ${mask(message, LASTING)}`;
  return `${category === 'auth' ? 'Codex authentication' : 'Codex'}: ${inert}`;
}

/** An invisible word joiner hides a word, such as the "500" in a port number, from the hosts but not from people. */
function mask(message: string, words: RegExp): string {
  return message.replace(words, (word) => `${word[0]}\u2060${word.slice(1)}`);
}
