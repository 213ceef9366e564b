import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

import { runCodexTurn, startCodexServer } from 'codex-host';
import { refuse, say } from 'codex-host/testing';
import { describe, expect, onTestFinished, test } from 'vitest';

import { inHost, startHost } from '../support/faults.mjs';
import { processesOf } from '../support/processes.mjs';
import { createWorld, providersOf, wires } from '../support/world.mjs';
import { onLogin, startAccounts, storeChatGpt, storedTokens, storeKey } from './login.mjs';

function refuseExpired(_body, _index, response) {
  const claims = JSON.parse(Buffer.from(response.req.headers.authorization.split('.')[1], 'base64url'));
  return claims.exp * 1000 > Date.now() ? [say('Done.')] : refuse(response, 401, { code: 'token_expired' });
}

async function expiredWorld(beforeAnswer) {
  const accounts = await startAccounts(beforeAnswer);
  const { options, home } = await createWorld('default', refuseExpired, accounts.codex);
  storeChatGpt(home, -60);
  return { accounts, home, options };
}

/** A renewal that the test sees begin, and lets end. */
function heldRenewal() {
  const held = {};
  held.began = new Promise((resolve) => (held.begin = resolve));
  const released = new Promise((resolve) => (held.release = resolve));
  return { ...held, hold: () => (held.begin(), released) };
}

const hostTurn = (host, options) => host.runCodexTurn({ ...options, prompt: 'Go.' });

describe.each(wires)('an expired ChatGPT login, on %s', (transport) => {
  test('is renewed once for turns in several hosts at once', async () => {
    // The service is slow, so that the others start meanwhile.
    const { accounts, options } = await expiredWorld(() => sleep(1000));
    const turn = { ...options, transport, prompt: 'Go.' };
    const onServer = async () => {
      const server = await startCodexServer(options);
      return server.runTurn({ prompt: 'Go.' }).finally(() => server.close());
    };
    const results = await Promise.all([runCodexTurn(turn), runCodexTurn(turn), onServer(), inHost(hostTurn, turn)]);

    expect(results).toMatchObject(Array(4).fill({ text: 'Done.', credential: 'chatgpt' }));
    expect(accounts).toMatchObject({ renewals: 1, refusals: 0 });
  });

  test('survives an abort during its renewal, for which the turn does not wait', async () => {
    const { hold, began, release } = heldRenewal();
    const { accounts, options } = await expiredWorld(hold);
    const controller = new AbortController();
    const turn = { ...options, transport, prompt: 'Go.' };
    const running = runCodexTurn({ ...turn, signal: controller.signal });
    await began;
    controller.abort();
    expect((await running).stopReason).toBe('cancel');

    release();
    expect((await runCodexTurn(turn)).text).toBe('Done.');
    expect(accounts).toMatchObject({ renewals: 1, refusals: 0 });
  });

  test.skipIf(process.platform === 'win32')('survives the death of the host during its renewal', async () => {
    const { hold, began, release } = heldRenewal();
    const { home, options } = await expiredWorld(hold);
    const host = startHost(hostTurn, { ...options, transport });
    await began;
    host.kill('SIGKILL');
    await once(host, 'exit');

    release();
    await expect.poll(() => processesOf(home)).toEqual([]);
    expect(storedTokens(home).refresh_token).toBe('refresh-1');
  });

  test('is login_expired when it cannot be renewed', async () => {
    const { accounts, options } = await expiredWorld();
    accounts.renewals = 5;
    const turn = runCodexTurn({ ...options, transport, prompt: 'Go.' });
    await expect(turn).rejects.toMatchObject({ code: 'login_expired', retryable: false });
  });

  test('is not given up because its service is down', async () => {
    const { accounts, options } = await expiredWorld();
    accounts.isDown = true;
    const turn = runCodexTurn({ ...options, transport, prompt: 'Go.' });
    await expect(turn).rejects.toMatchObject({ code: 'server_error', retryable: true, httpStatus: 503 });
  });
});

test('a login that expires while servers stay is renewed once for all their turns', async () => {
  const accounts = await startAccounts(() => sleep(1000));
  let expired;
  const script = (_body, _index, response) =>
    response.req.headers.authorization === `Bearer ${expired}` ? refuse(response, 401) : [say('Done.')];
  const { options, home } = await createWorld('default', script, accounts.codex);
  storeChatGpt(home, 3600);
  const servers = await Promise.all([startCodexServer(options), startCodexServer(options)]);
  onTestFinished(() => Promise.all(servers.map((server) => server.close())));
  const threads = await Promise.all(servers.map((server) => server.openThread()));
  const runAll = () => Promise.all(threads.map(async (thread) => (await thread.runTurn({ prompt: 'Go.' })).text));
  expect(await runAll()).toEqual(['Done.', 'Done.']);

  expired = storedTokens(home).access_token;
  storeChatGpt(home, -60);
  expect(await runAll()).toEqual(['Done.', 'Done.']);
  expect(accounts).toMatchObject({ renewals: 1, refusals: 0 });
});

describe.each(wires)('the credential in a result, on %s', (transport) => {
  async function worldWith(store) {
    const accounts = await startAccounts();
    const { run, home, gateway } = await createWorld('default', [[say('Done.')]], accounts.codex);
    store(home);
    const use = async (turn) => {
      const { credential } = await run({ transport, ...turn });
      return [credential, gateway.requests.at(-1).headers.authorization];
    };
    return { use, home, gateway };
  }

  test('is the stored key, when that is sent', async () => {
    const { use } = await worldWith(storeKey);
    expect(await use()).toEqual(['api_key', 'Bearer sk-stored-for-a-test']);
  });

  test('is the login, unless the turn has a key or a gateway of its own', async () => {
    const { use, home, gateway } = await worldWith((home) => storeChatGpt(home, 3600));
    expect(await use()).toEqual(['chatgpt', `Bearer ${storedTokens(home).access_token}`]);
    expect(await use({ env: { CODEX_API_KEY: 'sk-of-the-turn' } })).toEqual(['api_key', 'Bearer sk-of-the-turn']);

    const providers = providersOf(gateway, { env_key: 'KEY' }, 'eu');
    expect(await use({ providers, env: { KEY: 'gateway-key' } })).toEqual(['provider', 'Bearer gateway-key']);
  });
});

test("a thread's own key on a shared server is the credential in its result", async () => {
  const { run } = await createWorld('server', [[say('Done.')]], { editConfig: onLogin });
  expect((await run({ env: { CODEX_API_KEY: 'sk-of-the-thread' } })).credential).toBe('api_key');
});
