// Several scripted gateways, each with its own dialect, key and model.
import { call, startGateway } from 'codex-host/testing';
import { onTestFinished } from 'vitest';

export const apis = ['responses', 'chat', 'anthropic'];

export async function gatewayOn(api, replies) {
  const gateway = await startGateway(replies, { api });
  onTestFinished(() => gateway.close());
  return gateway;
}

export const keyOf = (id) => `sk-the-key-of-${id}`;

/** The first of `gateways`, which are given by id, falls back to the others. Those are asked for the model `ID-model`. */
export function chainOf(gateways, settings = {}) {
  const [first, ...others] = Object.keys(gateways);
  const provider = ([id, { baseUrl, api }]) => [
    id,
    {
      base_url: baseUrl,
      wire_api: api,
      experimental_bearer_token: keyOf(id),
      request_max_retries: 0,
      stream_max_retries: 0,
      ...settings,
    },
  ];
  return {
    providers: Object.fromEntries(Object.entries(gateways).map(provider)),
    model_provider: first,
    fallbacks: others.map((id) => ({ provider: id, model: `${id}-model` })),
  };
}

export function refuseFor(response, status, seconds, message = 'Not now.') {
  response.writeHead(status, { 'content-type': 'application/json', 'retry-after': seconds });
  response.end(JSON.stringify({ error: { message } }));
}

export const noticesOf = (events, kind) =>
  events.filter((event) => event.type === 'notice' && event.kind === kind).map(({ message }) => message);

export const spawnAgent = () => call('spawn_agent', { message: 'Help.' }, { namespace: 'multi_agent_v1' });

/** Each message in `events`, with a mark before one that was abandoned. */
export function messagesOf(events) {
  const messages = [];
  let text = '';
  for (const event of events) {
    if (event.type === 'text_delta') text += event.text;
    if (event.type !== 'text_end') continue;
    messages.push(event.abandoned ? `abandoned: ${text}` : text);
    text = '';
  }
  return messages;
}
