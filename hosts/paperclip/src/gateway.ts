// An agent's gateways, from its variables. Paperclip's form for `codex_local` takes no other field of ours.
import { devNull } from 'node:os';

import { parseJson, parseObject } from '@paperclipai/adapter-utils/server-utils';
import type { ModelSettings, Price, Provider, Providers } from 'codex-host';

import { refusal } from './refusal.js';

export const PROVIDERS_VARIABLE = 'PAPERCLIP_CODEX_PROVIDERS';

/** Paperclip starts no run without a login or an `OPENAI_API_KEY`. This value satisfies it, and is sent nowhere. */
export const NO_KEY = 'unused';

/**
 * The `CODEX_HOME` of an agent with `CODEX_GATEWAY_URL`. Paperclip then demands no login. The built-in adapter, which
 * would ignore the address and ask OpenAI, cannot start in it if it ever serves the agent again.
 */
export const NO_HOME = devNull;

type Env = Record<string, string | undefined>;

const SETTINGS = {
  GATEWAY: ['URL', 'KEY', 'API', 'PRICE', 'CONTEXT'],
  FALLBACK: ['URL', 'KEY', 'API', 'PRICE', 'CONTEXT', 'MODEL'],
};

const APIS = ['responses', 'chat', 'anthropic'];

type Role = keyof typeof SETTINGS;

/** Where an agent's prompts go, when its Codex home does not decide that. */
export interface Gateways {
  /** In the form of `PAPERCLIP_CODEX_PROVIDERS`, not yet checked. */
  json: string;
  /** True for the server's own, which every agent has by default. */
  isDefault: boolean;
}

/** The agent's `OPENAI_API_KEY`, if it is a real one. */
export function apiKey(env: Env): string | undefined {
  const key = env.OPENAI_API_KEY?.trim();
  return key && key !== NO_KEY ? key : undefined;
}

export function readGateways(env: Env): Gateways | undefined {
  refuseUnused(env);
  const json = env[PROVIDERS_VARIABLE]?.trim();
  const first = readProvider(env, 'GATEWAY');
  if (!first) {
    // An empty value turns the server's default off.
    const chosen = json ?? process.env[PROVIDERS_VARIABLE]?.trim();
    return chosen ? { json: chosen, isDefault: json === undefined } : undefined;
  }
  if (json) throw refusal(`This agent has both CODEX_GATEWAY_URL and ${PROVIDERS_VARIABLE}. Remove one of them.`);
  refuseLeaks(env);

  const providers: Providers = { providers: { [first.id]: first.provider }, model_provider: first.id };
  const fallback = readProvider(env, 'FALLBACK');
  if (fallback) {
    const id = fallback.id === first.id ? `${fallback.id} (fallback)` : fallback.id;
    providers.providers[id] = fallback.provider;
    providers.fallbacks = [{ provider: id, model: value(env, 'FALLBACK', 'MODEL') }];
  }
  return { json: JSON.stringify(providers), isDefault: false };
}

/** The prices and context windows that the agent's variables give. */
export function readModels(env: Env, model: string | undefined): Record<string, ModelSettings> {
  const models: Record<string, ModelSettings> = {};
  for (const role of ['GATEWAY', 'FALLBACK'] as const) {
    const settings = { price: readPrice(env, role), contextWindow: readContextWindow(env, role) };
    if (!settings.price && !settings.contextWindow) continue;
    const name = role === 'GATEWAY' ? model : value(env, role, 'MODEL');
    if (!name || (role === 'FALLBACK' && name === model)) {
      const cure = role === 'GATEWAY' ? "Set the agent's model." : "Set CODEX_FALLBACK_MODEL to the fallback's own.";
      throw refusal(`CODEX_${role}_PRICE and CODEX_${role}_CONTEXT describe a model. ${cure}`);
    }
    models[name] = settings;
  }
  return models;
}

/** What can be seen of the gateways without checking them. */
export function outline({ json }: Gateways): { id?: string; provider: Provider; hasFallbacks: boolean } {
  const { providers, model_provider: selected, fallbacks } = parseObject(parseJson(json));
  const id = typeof selected === 'string' ? selected : undefined;
  const hasFallbacks = Array.isArray(fallbacks) && fallbacks.length > 0;
  return { id, provider: parseObject(id && parseObject(providers)[id]), hasFallbacks };
}

/** Whether any gateway, selected or not, takes its key from `variable`. */
export function takesKeyFrom({ json }: Gateways, variable: string): boolean {
  const providers = Object.values(parseObject(parseObject(parseJson(json)).providers));
  return providers.some((provider) => parseObject(provider).env_key === variable);
}

function value(env: Env, role: Role, setting: string): string | undefined {
  return env[`CODEX_${role}_${setting}`]?.trim() || undefined;
}

function refuseLeaks(env: Env): void {
  if (apiKey(env) && !value(env, 'GATEWAY', 'KEY')) {
    throw refusal(
      "OPENAI_API_KEY is not sent to CODEX_GATEWAY_URL. Put the gateway's key in CODEX_GATEWAY_KEY, or remove " +
        'OPENAI_API_KEY if the gateway needs none.',
    );
  }
  if (env.CODEX_HOME?.trim() !== NO_HOME) {
    throw refusal(
      `CODEX_GATEWAY_URL needs CODEX_HOME=${NO_HOME} in this agent's environment variables. That keeps Paperclip's ` +
        'built-in adapter from sending its prompts to OpenAI if codex-host is ever paused or removed.',
    );
  }
}

/** A misspelt address would otherwise send the agent's prompts to OpenAI. */
function refuseUnused(env: Env): void {
  for (const name of Object.keys(env).filter((candidate) => env[candidate]?.trim())) {
    const [, role, setting] = /^CODEX_(GATEWAY|FALLBACK)(?:_|$)(.*)/.exec(name) ?? [];
    if (!role) continue;
    const known = SETTINGS[role as Role];
    if (!known.includes(setting!)) {
      throw refusal(`${name} is not a setting. Use one of ${known.map((end) => `CODEX_${role}_${end}`).join(', ')}.`);
    }
    // These describe the model, wherever it is served.
    if (['PRICE', 'CONTEXT'].includes(setting!)) continue;
    if (setting === 'MODEL' && (value(env, 'FALLBACK', 'PRICE') ?? value(env, 'FALLBACK', 'CONTEXT'))) continue;
    for (const needed of [role as Role, 'GATEWAY'] as const) {
      if (!value(env, needed, 'URL')) throw refusal(`${name} needs CODEX_${needed}_URL. Set that too, or remove it.`);
    }
  }
}

/** Its id is its host, which is then the biller in Paperclip's ledger. */
function readProvider(env: Env, role: Role): { id: string; provider: Provider } | undefined {
  const address = value(env, role, 'URL');
  if (!address) return undefined;
  const url = URL.parse(address);
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw refusal(`CODEX_${role}_URL must be an address such as https://gateway.example/v1.`);
  }
  const envKey = value(env, role, 'KEY') && `CODEX_${role}_KEY`;
  const api = value(env, role, 'API')?.toLowerCase();
  if (api && !APIS.includes(api)) throw refusal(`CODEX_${role}_API must be one of ${APIS.join(', ')}.`);
  return { id: url.host, provider: { base_url: address, env_key: envKey, wire_api: api } };
}

function readPrice(env: Env, role: Role): Price | undefined {
  const figures = value(env, role, 'PRICE')?.split(',');
  if (!figures) return undefined;
  if (figures.length < 2 || figures.length > 4 || !figures.every((figure) => /^\s*\$?\d*\.?\d+\s*$/.test(figure))) {
    throw refusal(`CODEX_${role}_PRICE must be dollars for a million tokens, as input,output[,cached], such as 3,15.`);
  }
  const [input = 0, output = 0, cacheRead = input, cacheWrite = input] = figures.map((figure) =>
    Number(figure.replace('$', '')),
  );
  // As when 2,5 stands for two and a half.
  if (cacheRead > input) {
    throw refusal(`CODEX_${role}_PRICE makes cached tokens dearer than others. Write decimals with a point: 2.5,10.`);
  }
  return { input, output, cacheRead, cacheWrite };
}

function readContextWindow(env: Env, role: Role): number | undefined {
  const tokens = value(env, role, 'CONTEXT');
  if (tokens && !/^[1-9]\d*$/.test(tokens)) {
    throw refusal(`CODEX_${role}_CONTEXT must be a number of tokens, such as 128000.`);
  }
  return tokens ? Number(tokens) : undefined;
}
