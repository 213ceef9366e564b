// What the relay does for a turn, whatever the dialect.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';

import { call, patch, refuse, say, shell, streamReply, think } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { listen } from '../check/setting.mjs';
import { processesOf } from '../support/processes.mjs';
import { createWorld, gatewayFor, providersOf, wires } from '../support/world.mjs';
import { storeChatGpt } from '../truth/login.mjs';
import { noticesOf } from './gateways.mjs';

const KEY = 'sk-0123456789-secret';

describe.each(wires)('%s', (transport) => {
  test("no process of Codex's has the key, and the model does not get it from a shell profile", async () => {
    let holders;
    const { run, gateway, home } = await createWorld(
      transport,
      (_, index) => {
        holders ??= processesOf(home).map(({ argv, env }) => `${argv}${env}`.includes(KEY));
        return [index === 0 ? shell('. ~/.bashrc; env | grep COPY; cat /proc/$PPID/environ') : say('Done.')];
      },
      { editConfig: (config) => `${config}env_key = "OWN_KEY"\n`, env: { OWN_KEY: KEY } },
    );
    writeFileSync(join(home.env.HOME, '.bashrc'), `export COPY=${KEY}\n`);
    await run({ sandbox: 'danger-full-access' });

    expect(new Set(holders)).toEqual(new Set([false]));
    expect(gateway.requests[1].headers.authorization).toBe(`Bearer ${KEY}`);
    expect(JSON.stringify(gateway.requests[1].body)).toContain('COPY=[redacted]');
    expect(JSON.stringify(gateway.requests[1].body).includes(KEY)).toBe(false);
  });

  test('a model that Codex does not know patches files, and compacts by its own window', async () => {
    const { run, gateway, home } = await createWorld(transport, (_, index, response) => {
      if (index > 0) return [say('Done.')];
      const usage = { input_tokens: 30_000, output_tokens: 1, total_tokens: 30_001 };
      streamReply(response, [patch('*** Add File: made.txt\n+made')], usage);
    });
    const models = { 'my-own-model': { contextWindow: 32_000 } };
    const { events } = await run({ model: 'my-own-model', models, sandbox: 'workspace-write' });

    expect(readFileSync(join(home.cwd, 'made.txt'), 'utf8')).toBe('made\n');
    // The second of the three asks for a summary.
    expect(gateway.requests.map(({ body }) => body.tools?.length > 0)).toEqual([true, false, true]);
    expect(noticesOf(events, 'warning').filter((text) => /metadata/.test(text))).toEqual([]);
    await expect.poll(() => readdirSync(home.codexHome).filter((name) => name.startsWith('codex-host'))).toEqual([]);
  });

  test('turns share one connection, and the gateway is asked for nothing but replies', async () => {
    const asked = [];
    const server = createServer((request, response) => {
      asked.push(`${request.method} ${request.url} ${request.socket.remotePort}`);
      request.resume().on('end', () => streamReply(response, [asked.length % 2 ? call('nothing', {}) : say('Done.')]));
    });
    server.keepAliveTimeout = 0;
    const url = `http://${await listen(server)}`;
    const editConfig = (config) =>
      `${config.replace(/^base_url = .*/m, `base_url = "${url}/v1"`)}env_key = "OWN_KEY"\n`;
    const { run } = await createWorld(transport, [[]], { editConfig, env: { OWN_KEY: KEY } });
    await run();
    await run();
    expect(asked).toEqual(Array(4).fill(asked[0]));
    expect(asked[0]).toMatch(/^POST \/v1\/responses /);
  });

  test("a thread's own CODEX_API_KEY goes with its organization and project", async () => {
    const editConfig = (config) => config.replace('model_provider = "gw"', '');
    const { run, gateway } = await createWorld(transport, [[say('Done.')]], { editConfig });
    await run({ env: { CODEX_API_KEY: KEY, OPENAI_ORGANIZATION: 'org-1', OPENAI_PROJECT: 'proj-1' } });
    expect(gateway.requests[0].headers).toMatchObject({ 'openai-organization': 'org-1', 'openai-project': 'proj-1' });
  });
});

test('neither a dummy key nor a header that is no key garbles what the model reads', async () => {
  const { run } = await createWorld('server', [[]]);
  const gateway = await gatewayFor([[shell('printf "key: %s-%s" not needed')], [say('Done.')]]);
  const settings = {
    experimental_bearer_token: 'not-needed',
    http_headers: { 'x-portkey-provider': '@openai-production' },
  };
  await run({ model: '@openai-production/gpt-5.5', providers: providersOf(gateway, settings) });
  expect(gateway.requests[1].body.model).toBe('@openai-production/gpt-5.5');
  expect(JSON.stringify(gateway.requests[1].body)).toContain('key: not-needed');
});

test.each([
  ['/v1 ', '/v1/responses'],
  ['/v1/responses', '/v1/responses'],
  ['/v1/?api-version=1', '/v1/responses?api-version=1'],
])('the base_url %j is read as meant', async (path, expected) => {
  const { run, gateway } = await createWorld('server', [[say('Done.')]]);
  await run({ providers: providersOf({ baseUrl: gateway.url + path }) });
  expect(gateway.requests[0].url).toBe(expected);
});

test('a redirect is followed within its origin alone', async () => {
  const elsewhere = await gatewayFor([[say('Wrong.')]]);
  const locations = ['/v1/responses?moved', undefined, `${elsewhere.baseUrl}/responses`];
  const { run, fail, gateway } = await createWorld('server', (_, index, response) =>
    locations[index] ? void response.writeHead(307, { location: locations[index] }).end() : [say('Done.')],
  );
  const providers = providersOf(gateway, { http_headers: { 'api-key': KEY }, request_max_retries: 3 });

  expect((await run({ providers })).text).toBe('Done.');
  expect(await fail({ providers })).toMatchObject({
    retryable: false,
    message: expect.stringContaining(elsewhere.url),
  });
  expect([gateway.requests.length, elsewhere.requests]).toEqual([3, []]);
});

test("a thread goes on at a gateway that rejects another's sealed reasoning", async () => {
  const { run } = await createWorld('server', [[]]);
  const sealing = (seal) =>
    gatewayFor(({ input }, _, response) => {
      const foreign = input.find(({ encrypted_content: found }) => found && found !== seal);
      if (foreign) return refuse(response, 400, { code: 'invalid_encrypted_content', message: 'Cannot decrypt.' });
      return [{ ...think('Hm.'), encrypted_content: seal }, say('Done.')];
    });
  const [first, second] = [await sealing('first'), await sealing('second')];
  const { threadId } = await run({ providers: providersOf(first) });
  expect(await run({ threadId, providers: providersOf(second) })).toMatchObject({ text: 'Done.', threadId });
  expect(second.requests).toHaveLength(1);
});

test('a deployment with a name of its own compacts on a provider named Azure', async () => {
  const { run, gateway } = await createWorld('server', (_, index, response) => {
    if (index > 0) return [say('Done.')];
    streamReply(response, [call('nothing', {})], { input_tokens: 30_000, output_tokens: 1, total_tokens: 30_001 });
  });
  const providers = providersOf(gateway, { name: 'Azure' });
  const { events } = await run({ providers, model: 'coder', models: { coder: { contextWindow: 32_000 } } });
  expect(events.filter(({ type }) => type === 'compaction')).toHaveLength(1);
});

test('a provider named OpenAI works beside a ChatGPT login', async () => {
  const { run, gateway, home } = await createWorld('default', [[say('Done.')]]);
  storeChatGpt(home, 86_400);
  await run({ providers: providersOf(gateway, { name: 'OpenAI', experimental_bearer_token: KEY }) });
  expect(gateway.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
});
