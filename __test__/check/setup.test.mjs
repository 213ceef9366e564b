import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Worker } from 'node:worker_threads';

import { checkCodex } from 'codex-host';
import { describe, expect, test } from 'vitest';

import { processesOf } from '../support/processes.mjs';
import { codexPath, filesHolding, providersOf } from '../support/world.mjs';
import { createSetting, script, SECRET, withoutProvider } from './setting.mjs';

const KEY = `sk-${SECRET}-0123456789-${SECRET}`;

test('a good setup passes, and the check sends nothing and leaves nothing', async () => {
  const { check, gateway, home } = await createSetting();
  const providers = providersOf(gateway, { env_key: 'KEY', query_params: { token: KEY } });
  const { report } = await check({ providers, env: { KEY }, sandbox: 'workspace-write', protectedPaths: ['a/b'] });

  const ids = ['installed', 'version', 'config', 'providers', 'key', 'login', 'sandbox'];
  expect(report.checks).toMatchObject(ids.map((id) => ({ id, status: 'pass' })));
  expect(report.version).toMatch(/^\d+\.\d+\.\d+/);
  expect(gateway.requests).toEqual([]);
  expect(readdirSync(home.cwd)).toEqual([]);
  expect(filesHolding(home.root, SECRET)).toEqual([]);
  await expect.poll(() => processesOf(home)).toEqual([]);
});

test('only a wrong type rejects', async () => {
  for (const options of [null, { probe: 'yes' }, { model: 5 }, { env: [] }]) {
    await expect(checkCodex(options)).rejects.toThrow(TypeError);
  }
});

describe('the program', () => {
  test.each([
    ['is missing', undefined, /not found/],
    ['crashes', 'echo "cannot open libfoo" >&2; exit 127', /cannot open libfoo/],
    ['is something else', 'echo "codex 2.0, a manuscript viewer"', /not the Codex CLI/],
    ['prints for ever', '[ "$1" = --version ] && exec yes', /printed more than|no answer/],
    ['hangs', 'exec sleep 600', /no answer/],
  ])('that %s fails `installed` alone', async (_, body, message) => {
    const { check, home } = await createSetting();
    const { report } = await check({ codexPath: body ? script(home, 'codex', body) : join(home.root, 'none') });
    expect(report.checks).toMatchObject([{ id: 'installed', status: 'fail', message: expect.stringMatching(message) }]);
    await expect.poll(() => processesOf(home)).toEqual([]);
  });

  test.each([
    ['0.42.0', undefined, 'fail'],
    ['0.170.0', undefined, 'warn'],
    ['0.170.0', () => {}, 'fail'],
    ['0.0.0', undefined, 'warn'],
  ])('of version %s, with the guard %s, is a %s and told to update', async (number, guard, status) => {
    const { check, home } = await createSetting();
    const { version, report } = await check({ codexPath: script(home, 'codex', `echo codex-cli ${number}`), guard });
    expect(version).toMatchObject({ status, instruction: expect.stringContaining('npm install') });
    expect(report.version).toBe(number);
  });

  test('never has a secret in its arguments', async () => {
    const { check, home, gateway } = await createSetting();
    const log = join(home.root, 'argv');
    const spy = script(home, 'codex', `echo "$@" >> "${log}"; exec "${codexPath}" "$@"`);
    const providers = providersOf(gateway, { http_headers: { 'x-key': KEY }, query_params: { key: KEY } });
    expect((await check({ codexPath: spy, providers, probe: true })).failed).toEqual([]);
    expect(readFileSync(log, 'utf8')).toContain('sandbox');
    expect(readFileSync(log, 'utf8')).not.toContain(SECRET);
  });

  test('ends with a worker that is terminated', async () => {
    const { home, options } = await createSetting();
    const workerData = { ...options, codexPath: script(home, 'codex', 'exec sleep 600') };
    const library = JSON.stringify(createRequire(import.meta.url).resolve('codex-host'));
    const source = `require(${library}).checkCodex(require('node:worker_threads').workerData)`;
    const worker = new Worker(source, { eval: true, workerData });
    await expect.poll(() => processesOf(home)).not.toEqual([]);
    await worker.terminate();
    await expect.poll(() => processesOf(home)).toEqual([]);
  });
});

describe('the check fails where a turn would', () => {
  const first = (line) => (config) => `${line}\n${config}`;
  const last = (line) => (config) => `${config}${line}\n`;

  test.each([
    ['broken TOML', last(`token = "${KEY}`), 'config', /line \d+/],
    ['a key where a table belongs', last(`http_headers = "${KEY}"`), 'providers', /http_headers/],
    ['that in an unused provider', last(`[model_providers.x]\nhttp_headers = "${KEY}"`), 'config', /http_headers/],
    ['the chat wire', (config) => config.replace('"responses"', '"chat"'), 'config', /wire_api/],
    ['an unknown provider', (config) => config.replace('provider = "gw"', 'provider = "eu"'), 'config', /eu/],
    ['a wrong sandbox mode', first('sandbox_mode = 3'), 'config', /sandbox_mode/],
    ['an unknown permission profile', first('default_permissions = "x"'), 'config', /default_permissions/],
    ['a missing file', first('model_instructions_file = "missing.md"'), 'config', /missing\.md/],
    ['an MCP server without an address', last('[mcp_servers.docs]'), 'config', /mcp_servers\.docs/],
    ['an unset key variable', last('env_key = "UNSET_KEY"'), 'key', /UNSET_KEY/],
    ['a key in place of its variable', last(`env_key = "${KEY}"`), 'key', /env_key/],
  ])('config.toml with %s', async (_, editConfig, id, message) => {
    const { check, fail } = await createSetting({ editConfig });
    const found = await check();
    expect(found.failed).toContain(id);
    expect(found.failed).not.toContain('sandbox');
    expect(found[id].message).toMatch(message);
    await fail();
  });

  test.each([
    ['providers that are not JSON', () => ({ providers: `{"key": "${KEY}"` }), 'providers'],
    ['that in the variable', () => ({ env: { PAPERCLIP_CODEX_PROVIDERS: '{' } }), 'providers'],
    ['an unknown wire_api', (gateway) => ({ providers: providersOf(gateway, { wire_api: 'gemini' }) }), 'providers'],
    ['no scheme', (gateway) => ({ providers: providersOf(gateway, { base_url: 'localhost:1/v1' }) }), 'providers'],
    ['an unset key', (gateway) => ({ providers: providersOf(gateway, { env_key: 'UNSET_KEY' }) }), 'key'],
    ['a misspelt key setting', (gateway) => ({ providers: providersOf(gateway, { envkey: 'K' }) }), 'providers'],
    ['a misspelt provider setting', (gateway) => ({ providers: providersOf(gateway, { nme: 'K' }) }), 'config'],
    ['an unknown setting', () => ({ config: { modle: 'x' } }), 'config'],
    ['a missing folder', (_, home) => ({ cwd: join(home.root, 'none') }), 'config'],
    ['a missing home', (_, home) => ({ codexHome: join(home.root, 'none') }), 'config'],
    ['paths to protect without a sandbox', () => ({ sandbox: 'danger-full-access', protectedPaths: ['a'] }), 'config'],
  ])('options with %s', async (_, optionsOf, id) => {
    const { check, fail, gateway, home } = await createSetting();
    const options = optionsOf(gateway, home);
    expect((await check(options)).failed).toEqual([id]);
    await fail(options);
  });
});

test('faulty providers are not probed, and neither is the default in their place', async () => {
  const { check, gateway } = await createSetting();
  expect((await check({ providers: '{', probe: true })).gateway).toBeUndefined();
  expect(gateway.requests).toEqual([]);
});

test('providers of which none is selected are a warning', async () => {
  const { check, gateway } = await createSetting();
  const { providers } = await check({ providers: { providers: { eu: { base_url: gateway.baseUrl } } } });
  expect(providers).toMatchObject({ status: 'warn', instruction: expect.stringContaining('model_provider') });
});

describe('the login', () => {
  const store = (home, login) => writeFileSync(join(home.codexHome, 'auth.json'), JSON.stringify(login));

  test.each([
    ["Codex's own provider", withoutProvider],
    ['a gateway that asks for it', (config) => `${config}requires_openai_auth = true\n`],
  ])('for %s passes exactly when a turn sends a key', async (_, editConfig) => {
    const { check, run, gateway, home } = await createSetting({ editConfig });
    async function agree(env, status) {
      const { login } = await check({ env });
      await run({ env });
      const sent = gateway.requests.at(-1).headers.authorization;
      expect([login.status, sent]).toEqual([status, status === 'pass' ? `Bearer ${KEY}` : undefined]);
      return login;
    }
    expect((await agree({}, 'fail')).instruction).toContain('codex login');
    expect((await agree({ OPENAI_API_KEY: KEY }, 'fail')).message).toContain('does not read OPENAI_API_KEY');
    await agree({ CODEX_API_KEY: KEY }, 'pass');
    store(home, { auth_mode: 'apikey', OPENAI_API_KEY: KEY });
    expect((await agree({}, 'pass')).message).toBe('Codex is logged in with an API key.');
  });

  test('with ChatGPT counts, and its token is not sent by the probe', async () => {
    const { check, gateway, home } = await createSetting({ editConfig: withoutProvider });
    const claims = { exp: 4e9, 'https://api.openai.com/auth': { chatgpt_plan_type: 'plus', chatgpt_account_id: 'a' } };
    const token = `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.${SECRET}`;
    const tokens = { id_token: token, access_token: token, refresh_token: SECRET, account_id: 'a' };
    store(home, { auth_mode: 'chatgpt', tokens, last_refresh: new Date() });

    const found = await check({ probe: true, env: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: gateway.url } });
    expect(found.login).toMatchObject({ status: 'pass', message: expect.stringContaining('ChatGPT') });
    expect(found.gateway.status).toBe('warn');
    expect(gateway.requests).toEqual([]);
  });

  test('that is damaged fails without being quoted', async () => {
    const { check, home } = await createSetting({ editConfig: withoutProvider });
    store(home, { tokens: KEY });
    expect((await check()).failed).toEqual(['login']);
  });

  test('is not needed for a gateway with its own key', async () => {
    const { check, gateway } = await createSetting({ editConfig: withoutProvider });
    const providers = providersOf(gateway, { env_key: 'KEY' });
    expect((await check({ providers, env: { KEY } })).failed).toEqual([]);
  });
});

test.runIf(process.platform === 'linux')('a sandbox that cannot start fails, unless it is turned off', async () => {
  const { check, home } = await createSetting();
  const help = '[ "$1" = --help ] && { echo --argv0 --perms --as-pid-1 --ro-bind-fd; exit; }';
  const bwrap = script(home, 'bwrap', `${help}\necho "bwrap: No permissions to create new namespace" >&2; exit 1`);
  const env = { PATH: `${dirname(bwrap)}:${process.env.PATH}` };

  const { failed, sandbox } = await check({ env });
  expect(failed).toEqual(['sandbox']);
  expect(sandbox.message).toContain('No permissions to create new namespace');
  expect((await check({ env, sandbox: 'danger-full-access' })).failed).toEqual([]);
});

test("a mode in the options is not reported as the user's full access", async () => {
  const editConfig = (config) => `default_permissions = ":danger-full-access"\n${config}`;
  const { check } = await createSetting({ editConfig });
  expect((await check()).sandbox.message).toContain('full access');
  expect((await check({ config: { sandbox_mode: 'read-only' } })).sandbox.message).toContain(
    'The sandbox starts. Commands cannot write',
  );
});
