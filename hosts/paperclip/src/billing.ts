// Who bills a run, and for how many tokens.
import { type AdapterExecutionResult, inferOpenAiCompatibleBiller } from '@paperclipai/adapter-utils';
import type { TurnResult, Usage } from 'codex-host';

type Billing = Pick<AdapterExecutionResult, 'provider' | 'biller' | 'billingType' | 'model' | 'usage' | 'usageBasis'>;

/** Paperclip adds cached tokens to input tokens, while Codex's input already includes them. */
export function tokens({ inputTokens, cacheReadTokens, outputTokens }: Usage) {
  return { inputTokens: Math.max(0, inputTokens - cacheReadTokens), cachedInputTokens: cacheReadTokens, outputTokens };
}

export function billing(
  model: string | undefined,
  { provider: gateway, credential, usage }: Partial<Pick<TurnResult, 'provider' | 'credential' | 'usage'>>,
): Billing {
  const used = { provider: 'openai', model, usage: usage && tokens(usage), usageBasis: 'per_run' } as const;
  // Whatever proxy carries a ChatGPT login, the subscription pays.
  if (credential === 'chatgpt') return { ...used, biller: 'chatgpt', billingType: 'subscription' };

  // A gateway may stand in for Codex's own provider, as with `openai_base_url`. Only its address names it then.
  const host = URL.parse(gateway?.baseUrl ?? '')?.host;
  const address = !host || host.endsWith('.openai.com') ? 'openai' : host;
  const name = gateway && gateway.id !== 'openai' ? gateway.id : address;
  const biller = inferOpenAiCompatibleBiller({ OPENAI_BASE_URL: gateway?.baseUrl }, name);
  return { ...used, biller, billingType: credential ? 'api' : 'unknown' };
}
