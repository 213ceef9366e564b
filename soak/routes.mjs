// The ways from a turn to a model.

export const APIS = ['responses', 'chat', 'anthropic'];

/** Dollars for a million tokens. */
export const PRICE = { input: 3, output: 15 };

/** The size of the context at which Codex compacts it. */
export const COMPACT_AT = 200_000;

/** A plan without an `api` uses the gateway of config.toml. One that `failsOver` tries a gateway that is down first. */
export function routeOf({ api, failsOver, id }, baseUrls) {
  const common = { models: { 'gpt-5.5': { price: PRICE } }, config: { model_auto_compact_token_limit: COMPACT_AT } };
  if (!api) return common;
  const provider = (base_url, wire_api) => ({
    base_url,
    wire_api,
    // A gateway rests for one key. With a single key, most turns would pass the failing one by.
    experimental_bearer_token: `key-of-${id}`,
    request_max_retries: 0,
    stream_max_retries: 0,
  });
  const providers = { up: provider(baseUrls[api], api), down: provider(baseUrls.down, 'responses') };
  const order = failsOver ? { model_provider: 'down', fallbacks: [{ provider: 'up' }] } : { model_provider: 'up' };
  return { ...common, providers: { providers, ...order } };
}
