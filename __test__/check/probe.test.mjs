import { createServer } from 'node:http';

import { call, refuse, say, sendEvent, startGateway, streamReply } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { apis, gatewayOn } from '../relay/gateways.mjs';
import { gatewayFor, providersOf } from '../support/world.mjs';
import { createSetting, listen, SECRET, withoutProvider } from './setting.mjs';

const KEY = `sk-${SECRET}-key`;
const SECRETS = {
  env_key: 'KEY',
  http_headers: { 'x-team': `team-${SECRET}` },
  env_http_headers: { 'x-extra': 'EXTRA' },
  query_params: { 'api-version': '2025-04-01', token: `a&b ${SECRET}` },
};
const env = { KEY, EXTRA: `extra-${SECRET}` };

const reply = (status, type, body) => (response) => response.writeHead(status, { 'content-type': type }).end(body);
const json = (status, body) => reply(status, 'application/json', JSON.stringify(body));
const error = (status, message, code) => (response) => refuse(response, status, { message, code });
const page = (status) => reply(status, 'text/html', '<!DOCTYPE html><title>Model not found</title>');
const redirect = (status) => (response) => response.writeHead(status, { location: `/login?next=${KEY}` }).end();
const notFound = json(404, { detail: 'Not Found' });

const begin = (then) => (response) => {
  sendEvent(response, 'response.created', { response: { id: 'r', error: null } });
  then(response);
};
const failure = (message) => (response) => sendEvent(response, 'response.failed', { response: { error: { message } } });
const echo =
  (before) =>
  (response, { url, headers }) => {
    const secrets = [headers.authorization, headers['x-team'], headers['x-extra'], url, decodeURIComponent(url)];
    refuse(response, 500, { message: `${before}${secrets.join(' ')}` });
  };

test.each([
  [
    'a 401 that quotes part of the key',
    'fail',
    'key_rejected',
    error(401, `Incorrect API key: ${KEY.slice(0, -2)}***`),
  ],
  ['a 403', 'fail', 'key_rejected', error(403, 'Forbidden')],
  ["a web server's 401", 'fail', 'key_rejected', page(401)],
  ['a 404 at the root', 'fail', 'missing_v1', notFound, ''],
  ['an HTML 404 under a prefix', 'fail', 'missing_v1', page(404), '/api/'],
  ['a 404 for every API under /v1', 'fail', 'error', notFound],
  ['a call for messages', 'fail', 'chat_only', error(400, "Missing required parameter: 'messages'.")],
  ['a chat completion', 'fail', 'chat_only', json(200, { choices: [] })],
  ['chat chunks', 'fail', 'chat_only', reply(200, 'text/event-stream', 'data: {"choices":[]}\n\n')],
  ['a 404 about the model', 'fail', 'unknown_model', error(404, 'The model `m` does not exist.')],
  ['that at the root', 'fail', 'unknown_model', error(404, "model 'm' not found"), ''],
  ['a code about the model', 'fail', 'unknown_model', error(400, 'No.', 'model_not_found')],
  ['a missing deployment', 'fail', 'unknown_model', error(404, 'No.', 'DeploymentNotFound')],
  ['a model that the key may not use', 'fail', 'unknown_model', error(401, 'key not allowed to access model')],
  ['a stream that fails on the model', 'fail', 'unknown_model', begin(failure('m is not a valid model ID'))],
  ['a website', 'fail', 'html_page', page(200)],
  ["a firewall's page", 'fail', 'html_page', page(403)],
  ["a web server's 502", 'fail', 'html_page', page(502)],
  ['a whole JSON reply', 'fail', 'not_streaming', json(200, { object: 'response', error: null, output: [] })],
  ['an empty reply', 'fail', 'not_streaming', reply(200, 'text/event-stream', '')],
  ['a stream that is cut', 'fail', 'not_streaming', begin((response) => response.end())],
  ['a refusal to stream', 'fail', 'not_streaming', error(400, 'Streaming is not supported for this model')],
  ['a redirect that drops the body', 'fail', 'redirect', redirect(302)],
  ['a redirect without end', 'fail', 'redirect', redirect(308)],
  ['a rate limit', 'warn', 'rate_limit', error(429, 'Slow down')],
  ["a fault of the gateway's own key", 'fail', 'error', error(502, 'Upstream not supported: invalid API key')],
  ['silence', 'warn', 'slow', () => {}],
  ['a dropped connection', 'fail', 'unreachable', (response) => response.destroy()],
  ['an error that quotes the request', 'fail', 'error', echo('')],
  ['that, across the cut of a long quote', 'fail', 'error', echo('x'.repeat(279))],
  ['a model that is still writing', 'pass', undefined, begin(() => {})],
  ['a whole stream', 'pass', undefined, (response) => streamReply(response, [say('OK')])],
])('%s is %s: %s', async (_, status, diagnosis, answer, path = '/v1') => {
  let requests = 0;
  const server = createServer((request, response) => {
    if (new URL(request.url, 'http://gateway').pathname.endsWith('/responses')) requests++;
    request.resume().on('end', () => answer(response, request));
  });
  const providers = providersOf({ baseUrl: `http://${await listen(server)}${path}` }, SECRETS);
  const { check, gateway: usersOwn } = await createSetting();
  const { gateway } = await check({ probe: true, model: 'm', providers, env });

  expect([gateway.status, gateway.diagnosis], gateway.message).toEqual([status, diagnosis]);
  expect([requests, usersOwn.requests]).toEqual([1, []]);
});

const pairs = apis.flatMap((spoken) => apis.map((named) => [spoken, named]));

test.each(pairs)('a gateway that speaks %s is probed as %s', async (spoken, named) => {
  const gateway = await gatewayOn(spoken, [[call('report_ready', {}, { namespace: 'mcp__host_tools' })]]);
  const { check } = await createSetting();
  const providers = providersOf(gateway, { wire_api: named, env_key: 'KEY' });
  const found = await check({ probe: true, model: 'm', providers, env });

  const diagnosis = spoken === 'chat' ? 'chat_only' : 'wrong_api';
  expect(found.gateway).toMatchObject(
    spoken === named
      ? { status: 'pass', message: expect.stringContaining('called a tool') }
      : { status: 'fail', diagnosis, instruction: expect.stringContaining(`wire_api to "${spoken}"`) },
  );
  expect(gateway.refusals).toEqual([]);
});

test('a server that refuses native tools passes, as a turn on it works', async () => {
  const gateway = await startGateway([[say('OK')]], { vendor: 'lmstudio' });
  onTestFinished(() => gateway.close());
  const { check } = await createSetting();
  expect((await check({ probe: true, model: 'gpt-5.5', providers: providersOf(gateway) })).gateway.status).toBe('pass');
  expect([gateway.refusals.length, gateway.requests[0].body.tools]).toMatchObject([1, [{ type: 'function' }]]);
});

test('a port on which nothing listens is unreachable', async () => {
  const { check, gateway } = await createSetting();
  await gateway.close();
  const found = await check({ probe: true, providers: providersOf(gateway, SECRETS), env });
  expect(found.gateway).toMatchObject({ diagnosis: 'unreachable', message: expect.stringContaining(gateway.url) });
});

test('following the instruction for a missing /v1 cures it', async () => {
  const server = createServer(({ url }, response) =>
    url === '/v1/responses' ? streamReply(response, [say('OK')]) : notFound(response),
  );
  const { check } = await createSetting();
  const probe = async (baseUrl) => (await check({ probe: true, providers: providersOf({ baseUrl }) })).gateway;
  const { instruction } = await probe(`http://${await listen(server)}/`);
  expect((await probe(/http\S+(?=\.$)/.exec(instruction)[0])).status).toBe('pass');
});

test.each([
  ['the providers option', {}, (gateway) => ({ providers: providersOf(gateway, SECRETS), env, model: 'm' })],
  ['config.toml', { editConfig: (config) => `model = "own"\n${config}env_key = "KEY"\n` }, () => ({ env })],
  ['openai_base_url', { editConfig: withoutProvider }, () => ({ env: { CODEX_API_KEY: KEY } })],
])('with %s, the probe sends what Codex sends', async (_, codex, optionsOf) => {
  const { check, run, gateway } = await createSetting(codex);
  const options = { model: undefined, ...optionsOf(gateway) };
  expect((await check({ ...options, probe: true })).gateway.status).toBe('pass');
  await run(options);

  const [probe, turn] = gateway.requests.map(({ url, headers, body }) => {
    const { pathname, searchParams } = new URL(url, gateway.url);
    const sent = ['authorization', 'x-team', 'x-extra', 'accept'].map((name) => headers[name]);
    return { pathname, query: Object.fromEntries(searchParams), sent, model: body.model, stream: body.stream };
  });
  expect(probe).toEqual(turn);
  expect(probe.sent[0]).toBe(`Bearer ${KEY}`);
});

test('a redirect to another origin is not followed', async () => {
  const elsewhere = await gatewayFor([[say('OK')]]);
  const location = `${elsewhere.baseUrl}/responses`;
  const gateway = await gatewayFor((_, __, response) => void response.writeHead(307, { location }).end());
  const { check } = await createSetting();
  const found = await check({ probe: true, providers: providersOf(gateway, SECRETS), env });
  expect(found.gateway.message).toContain(location);
  expect(elsewhere.requests).toEqual([]);
});

test('a key that only Codex can fetch means no request, not a false alarm', async () => {
  const { check, gateway } = await createSetting();
  const providers = providersOf(gateway, { auth: { command: 'echo', args: [KEY] } });
  expect(await check({ probe: true, providers })).toMatchObject({ failed: [], gateway: { status: 'warn' } });
  expect(gateway.requests).toEqual([]);
});
