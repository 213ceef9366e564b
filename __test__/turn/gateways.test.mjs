import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { refuse, say, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { processes } from '../support/processes.mjs';
import {
  callsOf,
  createWorld,
  executor,
  filesHolding,
  gatewayFor,
  providersOf,
  transports,
} from '../support/world.mjs';

const OLD_CREDENTIALS = 'experimental_bearer_token = "old-token"\nhttp_headers = { X-Old = "old-header" }\n';

describe.each(transports)('%s', (transport) => {
  test('sixteen overlapping turns on one home each reach their own gateway, with their own key alone', async () => {
    const {
      run,
      gateway: usersOwn,
      home,
    } = await createWorld(transport, [[say('Wrong.')]], { editConfig: (config) => config + OLD_CREDENTIALS });
    const config = readFileSync(join(home.codexHome, 'config.toml'), 'utf8');
    let arrived = 0;
    let openGate;
    const gate = new Promise((resolve) => (openGate = resolve));

    const turn = async (number) => {
      const gateway = await gatewayFor(async () => {
        if (++arrived === 16) openGate();
        await gate;
        return [say(`From ${number}.`)];
      });
      const providers = JSON.stringify(providersOf(gateway, { env_key: 'GATEWAY_KEY' }));
      const { text } = await run({
        prompt: `Prompt ${number}.`,
        env: { PAPERCLIP_CODEX_PROVIDERS: providers, GATEWAY_KEY: `key-${number}` },
      });

      const [{ headers, body }, ...more] = gateway.requests;
      expect([text, headers.authorization, headers['x-old'], more]).toEqual([
        `From ${number}.`,
        `Bearer key-${number}`,
        undefined,
        [],
      ]);
      expect(JSON.stringify(body).match(/Prompt \d+/g)).toEqual([`Prompt ${number}`]);
    };
    await Promise.all(Array.from({ length: 16 }, (_, number) => turn(number)));

    expect(usersOwn.requests).toEqual([]);
    expect(readFileSync(join(home.codexHome, 'config.toml'), 'utf8')).toBe(config);
  });

  test("a gateway with no key gets neither the user's login nor their old token", async () => {
    const { run, home } = await createWorld(transport, [[]], { editConfig: (config) => config + OLD_CREDENTIALS });
    writeFileSync(join(home.codexHome, 'auth.json'), '{"OPENAI_API_KEY":"sk-login"}');
    const gateway = await gatewayFor([[say('Done.')]]);
    const { provider } = await run({ providers: providersOf(gateway, {}, 'openai') });

    expect(gateway.requests[0].headers.authorization).toBeUndefined();
    expect(provider).toEqual({ id: 'openai', baseUrl: gateway.baseUrl });
  });

  test('a gateway that openai_base_url names is reported as the provider', async () => {
    const editConfig = (config) => config.replace('model_provider = "gw"\n', '');
    const { run, gateway } = await createWorld(transport, [[say('Done.')]], { editConfig });
    const { provider } = await run({ env: { CODEX_API_KEY: 'the-gateways-key' } });

    expect(provider).toEqual({ id: 'openai', baseUrl: gateway.baseUrl });
  });

  test.each([
    ['a variable', { env_key: 'THE_KEY' }],
    ['a placeholder', { experimental_bearer_token: '{env:THE_KEY}' }],
    ['a key in the query', { env_key: 'THE_KEY', query_params: { key: '{env:IN_QUERY}' } }],
  ])('no secret given by %s is in argv, the shell, an event or a file', async (_, settings) => {
    const mark = `hush${crypto.randomUUID().slice(0, 8)}`;
    const secrets = {
      THE_KEY: `${mark}-key`,
      IN_HEADER: `${mark}-header`,
      BY_NAME: `${mark}-named`,
      IN_QUERY: `${mark}+a&b`,
      UNUSED: `${mark}-unused`,
    };
    const seen = [];
    const gateway = await gatewayFor((_body, index) => {
      seen.push(
        ...processes()
          .map(({ argv }) => argv)
          .filter((argv) => argv.includes(mark)),
        ...filesHolding(home.root, mark),
      );
      return [index === 0 ? shell('env') : say('Done.')];
    });
    const headers = {
      http_headers: { 'X-Key': '{env:IN_HEADER}', 'X-Literal': `${mark}-literal` },
      env_http_headers: { 'X-Named': 'BY_NAME' },
    };
    const providers = providersOf(gateway, { ...settings, ...headers });
    providers.providers.other = { base_url: gateway.baseUrl, env_key: 'UNUSED', http_headers: { a: '{env:IN_QUERY}' } };
    const env = { ...secrets, PAPERCLIP_CODEX_PROVIDERS: JSON.stringify(providers), CODEX_API_KEY: `${mark}-codex` };
    const { run, home } = await createWorld(transport, [[]], { env });
    const { events } = await run({ activityLog: { dir: home.root, name: 'log' } });

    const [first, second] = gateway.requests;
    expect(first.headers).toMatchObject({
      authorization: `Bearer ${mark}-key`,
      'x-key': `${mark}-header`,
      'x-named': `${mark}-named`,
      'x-literal': `${mark}-literal`,
    });
    expect(new URL(first.url, gateway.url).searchParams.get('key')).toBe(
      settings.query_params ? secrets.IN_QUERY : null,
    );
    expect(callsOf(events)[0].text).toContain('HOME=');
    expect(JSON.stringify([second.body, events]).includes(mark)).toBe(false);
    expect([...seen, ...filesHolding(home.root, mark)]).toEqual([]);
    expect(readdirSync(home.codexHome).filter((name) => name.endsWith('.config.toml'))).toEqual([]);
  });

  test('a key that the gateway quotes is not in the error, nor in a retry notice', async () => {
    const { attempt } = await createWorld(transport, [[]]);
    const gateway = await gatewayFor((_, __, response) => refuse(response, 401, { message: 'Bad key sk-quoted-back' }));
    const settings = {
      experimental_bearer_token: 'sk-quoted-back',
      query_params: { key: 'in-the-query' },
      stream_max_retries: 1,
    };
    const { error, events } = await attempt({ providers: providersOf(gateway, settings) });

    expect(error.message).toContain('Bad key [redacted]');
    expect(JSON.stringify([error, error.stack, events])).not.toMatch(/sk-quoted-back|in-the-query/);
  });

  test("the key of the user's own provider comes from the turn's env, and is hidden too", async () => {
    const editConfig = (config) => `${config}env_key = "OWN_KEY"\n`;
    const { run, gateway } = await createWorld(transport, [[shell('env')], [say('Done.')]], { editConfig });
    await run({ env: { OWN_KEY: 'users-own-key' } });

    expect(gateway.requests[0].headers.authorization).toBe('Bearer users-own-key');
    expect(JSON.stringify(gateway.requests[1].body).includes('users-own-key')).toBe(false);
  });

  test("CODEX_API_KEY takes the place of the user's login, and leaves it alone", async () => {
    const editConfig = (config) => config.replace('model_provider = "gw"', '');
    const { run, gateway, home } = await createWorld(transport, [[say('Done.')]], {
      editConfig,
      env: { CODEX_API_KEY: 'sk-process' },
    });
    const login = join(home.codexHome, 'auth.json');
    writeFileSync(login, '{"OPENAI_API_KEY":"sk-login"}');
    await run();
    await run({ env: { CODEX_API_KEY: 'sk-thread' } });

    expect(gateway.requests.map(({ headers }) => headers.authorization)).toEqual([
      'Bearer sk-process',
      'Bearer sk-thread',
    ]);
    expect(['sk-login', 'sk-process', 'sk-thread'].map((key) => filesHolding(home.root, key))).toEqual([
      [login],
      [],
      [],
    ]);
  });

  test("a turn's CODEX_API_KEY also goes to a provider that uses the login", async () => {
    const editConfig = (config) => `${config}requires_openai_auth = true\n`;
    const { run, gateway } = await createWorld(transport, [[say('Done.')]], {
      editConfig,
      env: { CODEX_API_KEY: 'sk-process' },
    });
    await run({ env: { CODEX_API_KEY: 'sk-thread' } });
    expect(gateway.requests[0].headers.authorization).toBe('Bearer sk-thread');
  });

  test("a key in the home's .env counts, and a placeholder is not always a secret", async () => {
    const gateway = await gatewayFor([[shell('echo $TEAM $FROM_FILE')], [say('Done.')]]);
    const providers = JSON.stringify(providersOf(gateway, { env_key: 'FROM_FILE', name: '{env:TEAM}' }));
    const { codexHome } = (await createWorld('exec', [[]])).home;
    writeFileSync(join(codexHome, '.env'), 'FROM_FILE=key-in-a-file\n');
    const { run } = await createWorld(transport, [[]], {
      codexHome,
      env: { TEAM: 'the-blue-team', PAPERCLIP_CODEX_PROVIDERS: providers },
    });
    const { events } = await run();

    expect(gateway.requests[0].headers.authorization).toBe('Bearer key-in-a-file');
    // A server's variables do not cross to an executor.
    expect(callsOf(events)[0].text).toBe(executor && transport === 'server' ? '\n' : 'the-blue-team\n');
  });

  test("with no model_provider, the user's selection stands, in our definition if we have one", async () => {
    const { run } = await createWorld(transport, [[say('Theirs.')]]);
    const given = await gatewayFor([[say('Ours.')]]);
    const unselected = (id) => ({ providers: { [id]: { base_url: given.baseUrl }, broken: 1 } });

    const { text, events } = await run({ providers: unselected('another') });
    expect(text).toBe('Theirs.');
    expect(events.slice(0, 2).map(({ message }) => message)).toEqual([
      expect.stringContaining('broken'),
      expect.stringContaining('model_provider'),
    ]);
    expect((await run({ providers: unselected('gw') })).text).toBe('Ours.');
  });

  test('a resumed thread goes to the gateway named for that turn, or to none', async () => {
    const { run, fail, gateway: usersOwn } = await createWorld(transport, [[say('Own.')]]);
    const [first, second] = [await gatewayFor([[say('First.')]]), await gatewayFor([[say('Second.')]])];
    const begun = await run({ prompt: 'Remember the albatross.' });

    const moved = await run({
      threadId: begun.threadId,
      providers: providersOf(first, { experimental_bearer_token: 'one' }, 'a'),
    });
    expect(moved).toMatchObject({ text: 'First.', usage: { inputTokens: 100 } });
    expect(moved.events[0].message).toMatch(/new thread/);

    const { threadId } = moved;
    expect(await run({ threadId, providers: providersOf(second, {}, 'b') })).toMatchObject({
      text: 'Second.',
      threadId,
      usage: { inputTokens: 100 },
    });
    expect(second.requests[0].headers.authorization).toBeUndefined();
    expect(JSON.stringify(second.requests[0].body)).toContain('albatross');

    expect(await fail({ threadId })).toMatchObject({
      category: 'session',
      message: expect.stringContaining('providers'),
    });
    expect((await fail({ threadId, ephemeral: true })).category).toBe('session');
    expect(usersOwn.requests).toHaveLength(1);
  });

  test('unusable providers are a config error before any request', async () => {
    const { fail, gateway } = await createWorld(transport, [[say('Wrong.')]]);
    for (const [providers, cause] of [
      ['{"providers": sk-secret', /invalid JSON/],
      ['[]', /not a JSON object/],
      [{ providers: {} }, /no usable/],
      [{ ...providersOf(gateway), model_provider: 'typo' }, /"typo"/],
      [providersOf(gateway, { wire_api: 'gemini' }), /wire_api must be/],
      [providersOf(gateway, { wire_api: 'chat', aws: {} }), /only Codex can reach/],
      [providersOf(gateway, { api_key: 'sk-secret' }), /api_key is not a setting/],
      [providersOf(gateway, { base_url: undefined }), /base_url/],
      [providersOf(gateway, { http_headers: { a: '{env:NEVER_SET}' } }), /NEVER_SET/],
      [providersOf(gateway, { http_headers: { a: 'sk-secret\r\nb: c' } }), /header "a"/],
      [providersOf(gateway, { env_key: '{env:KEY}' }), /name of a variable/],
      [providersOf(gateway, { request_max_retries: 'many' }), /request_max_retries/],
    ]) {
      const error = await fail({ providers, env: { KEY: 'sk-secret' } });
      expect(error).toMatchObject({ category: 'config', message: expect.stringMatching(cause) });
      expect(error.message).not.toContain('sk-secret');
    }
    for (const override of ['model_provider=other', 'model_providers.gw.base_url=other']) {
      const error = await fail({ providers: providersOf(gateway), configOverrides: [override] });
      expect(error).toMatchObject({ category: 'config', message: expect.stringContaining('in one place') });
    }
    expect(gateway.requests).toEqual([]);
  });
});
