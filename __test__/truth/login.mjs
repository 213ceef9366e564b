// Logins for a quiet home, and a stand-in for the service that renews a ChatGPT one.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

import { onTestFinished } from 'vitest';

/** Has the quiet config's provider take Codex's own login. */
export const onLogin = (config) => `${config}requires_openai_auth = true\n`;

const store = ({ codexHome }, login) => writeFileSync(join(codexHome, 'auth.json'), JSON.stringify(login));

export const storeKey = (home) => store(home, { auth_mode: 'apikey', OPENAI_API_KEY: 'sk-stored-for-a-test' });

function jwt(claims) {
  return [{ alg: 'none' }, claims, 'signature']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
}

export function tokens(serial, seconds) {
  const account = { chatgpt_plan_type: 'plus', chatgpt_account_id: 'account', chatgpt_user_id: 'user' };
  return {
    id_token: jwt({ email: 'user@example.com', 'https://api.openai.com/auth': account }),
    access_token: jwt({ serial, exp: Math.round(Date.now() / 1000) + seconds }),
    refresh_token: `refresh-${serial}`,
  };
}

/** Stores a ChatGPT login that ends in `seconds`. */
export function storeChatGpt(home, seconds) {
  const last_refresh = new Date().toISOString();
  store(home, { auth_mode: 'chatgpt', tokens: { ...tokens(0, seconds), account_id: 'account' }, last_refresh });
}

export const storedTokens = ({ codexHome }) => JSON.parse(readFileSync(join(codexHome, 'auth.json'))).tokens;

/** Each refresh token works once. It is spent before `beforeAnswer` is awaited. */
export async function startAccounts(beforeAnswer = () => {}, onEnd = onTestFinished) {
  const accounts = { renewals: 0, refusals: 0 };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.url.endsWith('/accounts/check')) {
      const routing = { workspace_backend_origin: 'NO_CONSTRAINT', account_routing_override: 'NO_CONSTRAINT' };
      return response.end(JSON.stringify({ accounts: [{ id: 'account', ...routing }] }));
    }
    if (request.url !== '/token') return response.writeHead(404).end();
    if (accounts.isDown) return response.writeHead(503).end('Down');
    if (!body.includes(`refresh-${accounts.renewals}`)) {
      accounts.refusals++;
      return response.writeHead(401).end(JSON.stringify({ error: { code: 'refresh_token_reused' } }));
    }
    const renewed = tokens(++accounts.renewals, 3600);
    await beforeAnswer();
    response.end(JSON.stringify(renewed));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onEnd(() => void server.close().closeAllConnections());

  const url = `http://127.0.0.1:${server.address().port}`;
  accounts.codex = {
    env: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/token` },
    editConfig: (config) => onLogin(config.replace(/chatgpt_base_url = .*/, `chatgpt_base_url = "${url}"`)),
  };
  return accounts;
}
