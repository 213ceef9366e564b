// Who bills a run, and for how many tokens.
import { type AdapterExecutionResult, inferOpenAiCompatibleBiller } from '@paperclipai/adapter-utils';
import { parseJson, parseObject } from '@paperclipai/adapter-utils/server-utils';
import type { CodexOptions, ThreadOptions, TurnResult, Usage } from 'codex-host';

import { readLogin } from './home.js';
import { PROVIDERS_VARIABLE } from './options.js';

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
  const billerAt = (fallback: string) => inferOpenAiCompatibleBiller({ OPENAI_BASE_URL: gateway?.baseUrl }, fallback);
  if (gateway && gateway.id !== 'openai') return { ...used, biller: billerAt(gateway.id), billingType: 'api' };

  // A gateway may stand in for Codex's own provider, as with `openai_base_url`. Only its address names it then.
  const host = URL.parse(gateway?.baseUrl ?? '')?.host;
  const biller = billerAt(!host || host.endsWith('.openai.com') ? 'openai' : host);
  const env = { ...process.env, ...options.env };
  const given = parseJson(String(options.providers ?? env[PROVIDERS_VARIABLE] ?? '').trim());
  if (gateway && parseObject(given?.providers).openai) return { ...used, biller, billingType: 'api' };
  const login = await readLogin(options.codexHome ?? '').catch(() => undefined);
  if (env.CODEX_API_KEY?.trim() || (login?.OPENAI_API_KEY && login.auth_mode !== 'chatgpt')) {
    return { ...used, biller, billingType: 'api' };
  }
  // Whatever proxy carries a ChatGPT login, the subscription pays.
  if (login?.tokens) return { ...used, biller: 'chatgpt', billingType: 'subscription' };
  return { ...used, biller, billingType: 'unknown' };
}
