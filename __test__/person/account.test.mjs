// Signing in and out, against a stand-in for the login service on loopback.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';

import { say } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { createWorld } from '../support/world.mjs';
import { onLogin, tokens } from '../truth/login.mjs';

const CHATGPT = { type: 'chatgpt', email: 'user@example.com', plan: 'plus' };
const RESET = 2_000_000_000;

async function signedOutWorld(env) {
  const service = { deviceStatus: 403, paths: [] };
  const window = { used_percent: 25, limit_window_seconds: 18_000, reset_after_seconds: 60, reset_at: RESET };
  const account = { id: 'account', account_routing_override: 'NO_CONSTRAINT' };
  const answers = {
    '/oauth/token': tokens(0, 3600),
    '/deviceauth/usercode': { device_auth_id: 'device', user_code: 'ABCD-1234', interval: '1' },
    '/deviceauth/token': { authorization_code: 'code', code_challenge: 'challenge', code_verifier: 'verifier' },
    '/accounts/check': { accounts: [account] },
    '/usage': { plan_type: 'plus', rate_limit: { allowed: true, limit_reached: false, primary_window: window } },
    '/revoke': {},
  };
  const server = createServer((request, response) => {
    const path = Object.keys(answers).find((known) => request.url.endsWith(known));
    service.paths.push(path);
    const status = path === '/deviceauth/token' ? service.deviceStatus : path ? 200 : 404;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(answers[path] ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  // A sign-in succeeds only with an HTTPS origin here.
  account.workspace_backend_origin = url.replace('http', 'https');

  function reply(_body, _index, response) {
    const limit = { 'used-percent': 40, 'window-minutes': 300, 'reset-at': RESET };
    for (const [name, value] of Object.entries(limit)) response.setHeader(`x-codex-primary-${name}`, value);
    return [say('Done.')];
  }
  const world = await createWorld('server', reply, {
    env: {
      CODEX_APP_SERVER_LOGIN_ISSUER: url,
      CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/oauth/token`,
      CODEX_REVOKE_TOKEN_URL_OVERRIDE: `${url}/revoke`,
      ...env,
    },
    editConfig: (config) => onLogin(config.replace(/chatgpt_base_url = .*/, `chatgpt_base_url = "${url}"`)),
  });
  return { ...world, service, url };
}

test('a key signs in, is used, and is gone after signing out', async () => {
  const { server, run, gateway, home } = await signedOutWorld();
  expect(await server.account()).toBeUndefined();
  await expect(server.login({ type: 'apiKey', apiKey: ' ' })).rejects.toMatchObject({ code: 'key_missing' });
  await expect(server.login({ type: 'apiKey' })).rejects.toThrow('`apiKey`');
  expect(await server.login({ type: 'apiKey', apiKey: 'sk-typed-by-a-person\n' })).toEqual({ type: 'apiKey' });
  expect(await server.quota()).toBeUndefined();

  expect((await run()).credential).toBe('api_key');
  expect(gateway.requests[0].headers.authorization).toBe('Bearer sk-typed-by-a-person');
  expect(readFileSync(join(home.codexHome, 'auth.json'), 'utf8')).toContain('sk-typed-by-a-person');
  await server.logout();
  expect(await server.account()).toBeUndefined();
  expect(existsSync(join(home.codexHome, 'auth.json'))).toBe(false);
});

test('a browser signs in, and the quota is read and comes as an event', async () => {
  const { server, run, url, service } = await signedOutWorld();
  // As the login page does when its person is done.
  async function onPrompt(prompt) {
    const { origin, searchParams } = new URL(prompt.url);
    expect(origin).toBe(url);
    const back = `${searchParams.get('redirect_uri')}?code=code&state=${searchParams.get('state')}`;
    const success = (await fetch(back, { redirect: 'manual' })).headers.get('location');
    expect(new URL(success).origin).toBe(new URL(back).origin);
    await fetch(success, { redirect: 'manual' });
  }
  expect(await server.login({ type: 'browser', onPrompt })).toEqual(CHATGPT);

  const window = { durationMs: 18_000_000, resetsAt: RESET * 1000 };
  expect(await server.quota()).toEqual({ windows: [{ ...window, remainingPercent: 75 }] });
  const { events } = await run();
  expect(events.filter(({ type }) => type === 'quota')).toEqual([
    { type: 'quota', quota: { windows: [{ ...window, remainingPercent: 60 }] } },
  ]);
  await server.logout();
  expect(service.paths).toContain('/revoke');
});

test('a device code signs in, or is aborted, refused, or cut off by a close', async () => {
  const { server, url, service } = await signedOutWorld();
  const login = (onPrompt, signal) => server.login({ type: 'deviceCode', onPrompt, signal });
  const controller = new AbortController();
  await expect(login(() => controller.abort(), controller.signal)).rejects.toMatchObject({ name: 'AbortError' });
  await expect(login(() => Promise.reject(new Error('No window.')))).rejects.toThrow('No window.');
  await expect(login(() => (service.deviceStatus = 500))).rejects.toMatchObject({ code: 'unauthorized' });
  expect(await server.account()).toBeUndefined();

  service.deviceStatus = 403;
  const account = await login((prompt) => {
    expect(prompt).toEqual({ url: `${url}/codex/device`, userCode: 'ABCD-1234' });
    service.deviceStatus = 200;
  });
  expect(account).toEqual(CHATGPT);

  service.deviceStatus = 403;
  await expect(login(() => server.close())).rejects.toMatchObject({ name: 'CodexError' });
});
