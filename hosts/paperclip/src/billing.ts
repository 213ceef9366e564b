// Who bills a run, for how many tokens and for how much.
import { type AdapterExecutionResult, inferOpenAiCompatibleBiller } from '@paperclipai/adapter-utils';
import type { TurnResult, Usage } from 'codex-host';

import { type Gateways, outline } from './gateway.js';
import type { Ours } from './route.js';

export type Billing = Partial<AdapterExecutionResult>;
export type Spending = Partial<Pick<TurnResult, 'provider' | 'credential' | 'usage' | 'model' | 'costUsd'>>;

/** Paperclip adds cached tokens to input tokens, while Codex's input already includes them. */
function tokens({ inputTokens, cacheReadTokens, outputTokens }: Usage) {
  return { inputTokens: Math.max(0, inputTokens - cacheReadTokens), cachedInputTokens: cacheReadTokens, outputTokens };
}

export function billing(askedModel: string | undefined, spending: Spending): Billing {
  const { provider: gateway, credential, usage, model = askedModel, costUsd } = spending;
  const used = { provider: 'openai', model, usage: usage && tokens(usage), usageBasis: 'per_run' } as const;
  // Whatever proxy carries a ChatGPT login, the subscription pays.
  if (credential === 'chatgpt') return { ...used, biller: 'chatgpt', billingType: 'subscription' };

  // A gateway may stand in for Codex's own provider, as with `openai_base_url`. Only its address names it then.
  const host = URL.parse(gateway?.baseUrl ?? '')?.host;
  const address = !host || host.endsWith('.openai.com') ? 'openai' : host;
  const name = gateway && gateway.id !== 'openai' ? gateway.id : address;
  const biller = inferOpenAiCompatibleBiller({ OPENAI_BASE_URL: gateway?.baseUrl }, name);
  return { ...used, biller, billingType: credential ? 'api' : 'unknown', costUsd };
}

/** As in a turn's result, the cost is not known once that of any reply is not. */
export function addReply(sum: Spending, reply: Spending & { usage: Usage }): Spending {
  const usage = { ...reply.usage };
  for (const kind of Object.keys(usage) as (keyof Usage)[]) usage[kind] += sum.usage?.[kind] ?? 0;
  const costUsd = reply.costUsd === undefined || sum.costUsd === undefined ? undefined : reply.costUsd + sum.costUsd;
  return { usage, model: reply.model, costUsd };
}

/** For a turn under way, of which only the result tells who is paid. */
export function billingSoFar({ gateways, settings }: Ours, spending: Spending): Billing {
  return { ...billing(settings.thread.model, spending), biller: 'unknown', ...(gateways && gatewayBilling(gateways)) };
}

/** The built-in books a gateway's runs to OpenAI or to a ChatGPT plan. */
export function gatewayBilling(gateways: Gateways): Billing {
  const { id, provider } = outline(gateways);
  return id && !provider.requires_openai_auth ? { biller: id, billingType: 'api' } : {};
}

/** For the start of the log. An address may hold a key, so only its host is given. */
export function describeRoute({ gateways, home, settings }: Ours): string {
  const { id, provider } = gateways ? outline(gateways) : {};
  const host = URL.parse(provider?.base_url ?? '')?.host;
  const where = host && host !== id ? ` at ${host}` : '';
  const gateway = id ? `the gateway "${id}"${where}` : "the home's provider";
  return `codex-host runs ${settings.thread.model ?? "the home's model"} on ${gateway}, in the Codex home ${home.path}.`;
}

/** For the end of the log, as a fallback may have taken over. */
export function describeSpending({ model, provider, credential, costUsd }: Spending): string {
  const gateway = provider ? `"${provider.id}"${provider.baseUrl ? ` at ${provider.baseUrl}` : ''}` : 'OpenAI';
  const price = costUsd === undefined ? 'an unknown price' : `$${costUsd.toFixed(4)}`;
  return `${model} answered last, from ${gateway}, ${credential === 'chatgpt' ? 'on a ChatGPT plan' : `for ${price}`}.`;
}
