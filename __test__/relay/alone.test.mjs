// `startRelay`, for a host that starts Codex itself.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { startRelay } from 'codex-host';
import { patch, refuse, say, sendEvent } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { codexPath, createWorld } from '../support/world.mjs';
import { chainOf, gatewayOn, refuseFor } from './gateways.mjs';

const node = (args, options) => {
  const running = promisify(execFile)(process.execPath, args, options);
  running.child.stdin.end();
  return running;
};
const BODY = JSON.stringify({ model: 'm', input: [{ type: 'message', role: 'user', content: 'Hi.' }], stream: true });

async function relayFor(gateways, options) {
  const relay = await startRelay({ providers: chainOf(gateways), env: { NO_PROXY: '127.0.0.1' }, ...options });
  onTestFinished(() => relay.close());
  const post = ({ path = 'responses', token = relay.token, ...more } = {}) =>
    fetch(`${relay.baseUrl}/${path}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}` },
      body: BODY,
      ...more,
    });
  return { relay, post };
}

test("a host's own Codex patches a file through a chat fallback, without the key", async () => {
  const { home, gateway: usersOwn } = await createWorld('exec', [[say('Wrong.')]]);
  const down = await gatewayOn('anthropic', (_, __, response) => refuse(response, 529));
  const live = await gatewayOn('chat', [[patch('*** Add File: made.txt\n+made')], [say('Done.')]]);
  const providers = chainOf({ down, live });
  providers.providers.live.env_key = 'LIVE_KEY';
  const env = { ...process.env, ...home.env, LIVE_KEY: 'sk-the-live-key' };
  const { relay } = await relayFor({}, { providers, env, models: { coder: { contextWindow: 64_000 } } });

  const args = [codexPath, 'exec', ...relay.codexArgs, '--skip-git-repo-check', '-s', 'workspace-write', '-m', 'coder'];
  const codexEnv = { ...env, ...relay.codexEnv };
  const { stdout } = await node([...args, 'Go.'], { cwd: home.cwd, env: codexEnv });

  expect([stdout, readFileSync(join(home.cwd, 'made.txt'), 'utf8')]).toEqual(['Done.\n', 'made\n']);
  expect([live.requests[0].headers.authorization, usersOwn.requests]).toEqual(['Bearer sk-the-live-key', []]);
  expect(JSON.stringify([args, codexEnv])).not.toContain('sk-the-');
  expect(args.join(' ')).not.toContain(relay.token);

  const [, catalog] = /model_catalog_json="(.*?)"/.exec(args.join(' '));
  await relay.close();
  expect(existsSync(catalog)).toBe(false);
  await expect(fetch(relay.baseUrl)).rejects.toThrow('fetch failed');
});

test('a wrong token, another path and a request past the limit never reach the gateway', async () => {
  const gateway = await gatewayOn('responses', [[say('Wrong.')]]);
  const { relay, post } = await relayFor({ gateway });
  expect((await post({ token: 'wrong' })).status).toBe(401);
  expect((await post({ token: '' })).status).toBe(401);
  expect((await post({ path: 'chat/completions' })).status).toBe(404);
  expect((await post({ path: 'models', method: 'GET', body: undefined })).status).toBe(404);
  expect((await post({ body: '{"model":' })).status).toBe(400);

  const headers = { authorization: `Bearer ${relay.token}`, 'content-length': (128 << 20) + 1 };
  const large = request(`${relay.baseUrl}/responses`, { method: 'POST', headers });
  large.on('error', () => {}).write('{');
  const [{ statusCode }] = await once(large, 'response');
  large.destroy();
  expect([statusCode, gateway.requests]).toEqual([413, []]);
});

test("a client other than Codex gets the gateway's status, words and Retry-After", async () => {
  const gateway = await gatewayOn('chat', (_, __, response) => refuseFor(response, 429, 17, 'Slow down.'));
  const response = await (await relayFor({ gateway })).post();
  expect([response.status, response.headers.get('retry-after')]).toEqual([429, '17']);
  expect((await response.json()).error).toMatchObject({
    code: 'rate_limited',
    message: expect.stringContaining('Slow down.'),
  });
});

test('the first delta is not held back, and a client that leaves ends the request upstream', async () => {
  let closed;
  const gateway = await gatewayOn('responses', (_, __, response) => {
    closed = once(response, 'close');
    sendEvent(response, 'response.output_item.added', { item: { ...say(''), content: [] } });
    sendEvent(response, 'response.output_text.delta', { delta: 'albatross' });
  });
  const response = await (await relayFor({ gateway })).post();
  let text = '';
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    text += piece;
    if (text.includes('albatross')) break;
  }
  expect(text).toContain('albatross');
  await closed;
});

test('neither a relay nor its kept connection keeps Node alive', async () => {
  const gateway = await gatewayOn('chat', [[say('Done.')]]);
  const script = `
    const relay = await require('codex-host').startRelay(${JSON.stringify({ providers: chainOf({ gateway }) })});
    const headers = { authorization: 'Bearer ' + relay.token, connection: 'close' };
    const response = await fetch(relay.baseUrl + '/responses', { method: 'POST', headers, body: ${JSON.stringify(BODY)} });
    console.log(await response.text());`;
  const { stdout } = await node(['-e', `(async () => {${script}})()`], { cwd: import.meta.dirname });
  expect(stdout).toContain('response.completed');
});

test('unusable options are refused by name', async () => {
  const providers = { providers: { a: { base_url: 'http://127.0.0.1/v1' }, b: { base_url: 'http://127.0.0.1/v1' } } };
  await expect(startRelay({ providers })).rejects.toThrow('model_provider');
  await expect(startRelay({ providers, model: 'm' })).rejects.toThrow(TypeError);
  await expect(startRelay({ providers, models: { m: { price: { input: -1, output: 1 } } } })).rejects.toThrow(
    'price.input',
  );
  await expect(startRelay({ env: { PAPERCLIP_CODEX_PROVIDERS: undefined } })).rejects.toThrow('providers');
});
