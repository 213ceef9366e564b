// Who bills a run, and for how many tokens.
import { type AdapterExecutionResult, inferOpenAiCompatibleBiller } from '@paperclipai/adapter-utils';
import type { CodexOptions, ThreadOptions, TurnResult, Usage } from 'codex-host';

import { readLogin } from './home.js';

type Billing = Pick<AdapterExecutionResult, 'provider' | 'biller' | 'billingType' | 'model' | 'usage' | 'usageBasis'>;

/** Paperclip adds cached tokens to input tokens, while Codex's input already includes them. */
export function tokens({ inputTokens, cacheReadTokens, outputTokens }: Usage) {
  return { inputTokens: Math.max(0, inputTokens - cacheReadTokens), cachedInputTokens: cacheReadTokens, outputTokens };
}

export async function billing(
  options: CodexOptions & ThreadOptions,
  { provider: gateway, usage }: Partial<Pick<TurnResult, 'provider' | 'usage'>>,
): Promise<Billing> {
  const used = {
    provider: 'openai',
    model: options.model,
    usage: usage && tokens(usage),
    usageBasis: 'per_run',
  } as const;
  if (gateway) {
    const biller = inferOpenAiCompatibleBiller({ OPENAI_BASE_URL: gateway.baseUrl }, gateway.id);
    return { ...used, biller, billingType: 'api' };
  }
  const env = { ...process.env, ...options.env };
  const login = await readLogin(options.codexHome ?? '').catch(() => undefined);
  if (env.CODEX_API_KEY?.trim() || (login?.OPENAI_API_KEY && login.auth_mode !== 'chatgpt')) {
    return { ...used, biller: 'openai', billingType: 'api' };
  }
  if (login?.tokens) return { ...used, biller: 'chatgpt', billingType: 'subscription' };
  return { ...used, biller: 'openai', billingType: 'unknown' };
}
