// The agent's Codex home: its settings, its skills, the login that it shares and who is billed for it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';

import { prepareCodexRuntimeConfig } from 'codex-host';
import { say, shell, startGateway } from 'codex-host/testing';

import { billing } from '../dist/billing.js';
import { builtIn, resuming, startHost } from './harness/adapter.mjs';
import { codexProcesses, formEnv, gatewayEnv, remembered, sent } from './harness/world.mjs';

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
}
const read = (path) => readFileSync(path, 'utf8');

/** Leaves Codex on its built-in provider, which the quiet config also points at the scripted gateway. */
const onOpenAi = (config) =>
  config.replace('model_provider = "gw"\n', '').replace('[features]', '[features]\nenable_request_compression = false');

function jwt(claims) {
  return ['{"alg":"none"}', JSON.stringify(claims), 'x']
    .map((part) => Buffer.from(part).toString('base64url'))
    .join('.');
}

/** A made-up ChatGPT login. */
function login(account, { expiresIn = 86_400, refreshToken = 'refresh-1', refreshed = new Date() } = {}) {
  const claims = { 'https://api.openai.com/auth': { chatgpt_account_id: account, chatgpt_plan_type: 'plus' } };
  const token = jwt({ ...claims, exp: Math.floor(Date.now() / 1000) + expiresIn });
  const tokens = { id_token: token, access_token: token, refresh_token: refreshToken, account_id: account };
  return { auth_mode: 'chatgpt', tokens, last_refresh: refreshed.toISOString() };
}

test("an agent's own home follows the user's settings until its copy is edited", async () => {
  await using host = await startHost();
  const own = { env: { CODEX_HOME: host.agentHome } };
  const [users, agents] = [host.home.codexHome, host.agentHome].map((home) => join(home, 'config.toml'));
  const base = read(users);
  const instruct = (path, words) => write(path, `developer_instructions = "${words}"\n${base}`);

  await host.run(own);
  instruct(users, 'From the user.');
  assert.match(sent((await host.run(own)).request), /From the user\./);
  instruct(agents, 'From the operator.');
  instruct(users, 'Changed again.');
  assert.match(sent((await host.run(own)).request), /From the operator\./);

  assert.deepEqual([statSync(host.agentHome).mode & 0o777, statSync(agents).mode & 0o777], [0o700, 0o600]);
  assert.deepEqual(readdirSync(host.home.codexHome), ['config.toml']);
});

test('what the built-in left in a home is cleared', async () => {
  await using host = await startHost();
  const config = read(join(host.home.codexHome, 'config.toml'));
  const block = '# BEGIN PAPERCLIP MANAGED MCP\n# an old run token\n# END PAPERCLIP MANAGED MCP\n';
  write(join(host.agentHome, 'config.toml'), `${config}\n${block}`);
  write(join(host.agentHome, 'auth.json'), { OPENAI_API_KEY: 'a key that the agent no longer has' });

  assert.equal((await host.run({ env: { CODEX_HOME: host.agentHome } })).summary, 'Done.');

  assert.equal(read(join(host.agentHome, 'config.toml')), config);
  assert.ok(!readdirSync(host.agentHome).includes('auth.json'));
});

test("the operator's own CODEX_HOME is not seeded, and takes a gateway all the same", async () => {
  await using host = await startHost();
  await using gateway = await startGateway([[say('Done.')]]);
  const own = join(host.home.root, 'own');
  const config = `# Mine.\n${read(join(host.home.codexHome, 'config.toml'))}`;
  write(join(own, 'config.toml'), config);
  write(join(host.home.codexHome, 'auth.json'), { OPENAI_API_KEY: 'the-users' });

  await host.run({ env: { CODEX_HOME: own, ...gatewayEnv(gateway, 'key') } });

  assert.equal(gateway.requests.length, 1);
  assert.equal(read(join(own, 'config.toml')), config);
  assert.ok(readdirSync(own).includes('sessions') && !readdirSync(own).includes('auth.json'));
});

test("a token that Codex refreshes lands in the user's own file, where the next agent finds it", async (t) => {
  await using host = await startHost(undefined, onOpenAi);
  const users = join(host.home.codexHome, 'auth.json');
  write(users, login('user', { expiresIn: -60, refreshed: new Date(0) }));
  const spent = [];
  const issuer = createServer(async (request, response) => {
    spent.push((await json(request)).refresh_token);
    response.end(JSON.stringify(login('user', { refreshToken: 'refresh-2' }).tokens));
  });
  await once(issuer.listen(0, '127.0.0.1'), 'listening');
  t.after(() => issuer.close());
  process.env.CODEX_REFRESH_TOKEN_URL_OVERRIDE = `http://127.0.0.1:${issuer.address().port}`;

  const first = await host.run();
  const second = await host.run({}, { agent: { id: 'bob', companyId: 'acme' } });

  const { tokens } = JSON.parse(read(users));
  assert.deepEqual([spent, tokens.refresh_token], [['refresh-1'], 'refresh-2']);
  assert.ok(lstatSync(join(host.companyHome, 'auth.json')).isSymbolicLink());
  for (const run of [first, second]) {
    assert.equal(run.request.headers.authorization, `Bearer ${tokens.access_token}`);
    assert.partialDeepStrictEqual(run, { biller: 'chatgpt', billingType: 'subscription' });
  }
});

test("a company's own login wins over the user's, an outdated copy does not, and an agent's own is kept", async () => {
  await using host = await startHost();
  const homes = [host.home.codexHome, join(host.companyFolder, 'codex-home'), host.agentHome];
  const [users, companys, agents] = homes.map((home) => join(home, 'auth.json'));
  const linked = async () => (await host.run({ env: { CODEX_HOME: host.agentHome } })) && realpathSync(agents);
  write(users, login('user'));

  write(companys, login('company'));
  assert.equal(await linked(), companys);
  write(companys, login('user', { refreshed: new Date(0) }));
  assert.equal(await linked(), users);
  rmSync(agents);
  write(agents, login('agent'));
  assert.equal(await linked(), agents);
  write(agents, login('user', { refreshed: new Date(0) }));
  assert.equal(await linked(), users);
});

test("a home that Paperclip keeps for a signed-in account is never given the user's login", async () => {
  await using host = await startHost();
  const account = join(host.companyFolder, 'codex-auth-cache/account');
  write(join(host.home.codexHome, 'auth.json'), login('user'));

  assert.equal((await host.run({ env: { CODEX_HOME: account } })).summary, 'Done.');

  assert.ok(!readdirSync(account).includes('auth.json'));
});

test("the company's config.toml applies, but not the gateway that a killed run of the built-in left in it", async () => {
  await using host = await startHost();
  await using others = await startGateway([[say('The wrong gateway.')]]);
  const path = join(host.companyHome, 'config.toml');
  const config = `developer_instructions = "From the company."\n${read(join(host.home.codexHome, 'config.toml'))}`;
  write(path, config);
  await prepareCodexRuntimeConfig({ env: gatewayEnv(others, 'key'), codexHome: host.companyHome });

  const run = await host.run({ env: { GW_PASS: 'this-agents-key' } });

  assert.match(sent(run.request), /From the company\./);
  assert.deepEqual([others.requests, read(path)], [[], config]);
});

test('a session on a gateway passes from the built-in to codex-host and back, under one id', async () => {
  await using host = await startHost();
  await using gateway = await startGateway((_, index) => [say(`Answer ${index}.`)]);
  write(join(host.home.codexHome, 'auth.json'), { OPENAI_API_KEY: 'the-users' });
  const config = { engine: 'cli', extraArgs: ['--skip-git-repo-check'], env: gatewayEnv(gateway, 'key') };

  const before = await host.run(config, { execute: builtIn.execute });
  const during = await host.run(config, resuming(before));
  const after = await host.run(config, { execute: builtIn.execute, ...resuming(during) });

  assert.deepEqual([during.sessionId, after.sessionId], [before.sessionId, before.sessionId], after.log);
  assert.match(sent(gateway.requests[2]), /Answer 0\..*Answer 1\./);
});

test('the built-in sends nothing anywhere for an agent whose gateway it would ignore', async () => {
  await using host = await startHost();
  write(join(host.home.codexHome, 'auth.json'), { OPENAI_API_KEY: 'the-users' });
  const config = { extraArgs: ['--skip-git-repo-check'], env: formEnv(host.gateway) };

  for (const engine of ['auto', 'cli', 'acp']) {
    const run = host.run({ ...config, engine }, { execute: builtIn.execute });
    const { errorMessage } = await run.catch((error) => ({ errorMessage: error.message }));
    assert.match(errorMessage, /\/dev\/null/, engine);
  }

  assert.deepEqual(host.gateway.requests, []);
});

test("an agent that is given a gateway in its form keeps its history, in its own home or its company's", async () => {
  await using host = await startHost();
  await using gateway = await startGateway([[say('From the gateway.')]]);

  for (const env of [{}, { CODEX_HOME: host.agentHome }]) {
    const before = await host.run({ env });
    const after = await host.run({ env: { ...formEnv(gateway), OPENAI_API_KEY: 'for-openai' } }, resuming(before));
    assert.deepEqual(remembered(gateway.requests.at(-1)), ['Done.'], after.log);
  }

  assert.doesNotMatch(JSON.stringify(gateway.requests.map(({ headers }) => headers)), /for-openai/);
});

test('a gateway gets nothing of a provider in config.toml that has its id', async () => {
  await using host = await startHost(undefined, (config) => `${config}http_headers = { X-Old = "old-secret" }\n`);
  await using gateway = await startGateway([[say('Done.')]]);

  await host.run({ env: gatewayEnv(gateway, 'key', 'gw') });

  assert.doesNotMatch(JSON.stringify(gateway.requests[0].headers), /old-secret/);
});

test('a kept Codex is replaced when the login changes', async () => {
  await using host = await startHost(undefined, onOpenAi);
  for (const key of ['first-login', 'second-login']) {
    write(join(host.home.codexHome, 'auth.json'), { OPENAI_API_KEY: key });
    assert.equal((await host.run()).request.headers.authorization, `Bearer ${key}`);
  }
});

test("an agent's OpenAI key wins over the login, is billed as API use and is written to no file", async () => {
  await using host = await startHost([[shell('env')], [say('Done.')]], onOpenAi);
  write(join(host.home.codexHome, 'auth.json'), login('user'));

  const run = await host.run({ env: { OPENAI_API_KEY: 'agents-key' } });

  assert.equal(run.request.headers.authorization, 'Bearer agents-key');
  assert.partialDeepStrictEqual(run, { biller: new URL(host.gateway.url).host, billingType: 'api' });
  assert.doesNotMatch(sent(run.request) + run.log, /agents-key/);
  assert.equal(spawnSync('grep', ['-rq', 'agents-key', host.home.root]).status, 1);
});

test("a gateway's key is not made Codex's login, though it is named OPENAI_API_KEY", async () => {
  await using host = await startHost(undefined, onOpenAi);
  await using gateway = await startGateway([[say('Done.')]]);
  process.env.CODEX_HOST_LOG = join(host.home.root, 'wire.log');

  await host.run({ env: gatewayEnv(gateway, 'the-gateways-key', 'team', 'OPENAI_API_KEY') });

  assert.equal(gateway.requests[0].headers.authorization, 'Bearer the-gateways-key');
  assert.match(read(process.env.CODEX_HOST_LOG), /turn\/start/);
  assert.doesNotMatch(read(process.env.CODEX_HOST_LOG), /account\/login/);
  assert.doesNotMatch(read(`/proc/${codexProcesses(host.companyHome)[0]}/environ`), /the-gateways-key/);
});

test('OpenAI does not get the key of a gateway that was defined but not selected', async () => {
  await using host = await startHost(undefined, onOpenAi);
  write(join(host.home.codexHome, 'auth.json'), { OPENAI_API_KEY: 'the-users' });
  const providers = { team: { base_url: 'http://127.0.0.1:1/v1', env_key: 'OPENAI_API_KEY' } };
  const env = { PAPERCLIP_CODEX_PROVIDERS: JSON.stringify({ providers }), OPENAI_API_KEY: 'the-gateways-key' };

  const { request } = await host.run({ env });

  assert.equal(request.headers.authorization, 'Bearer the-users');
});

test("a gateway that is named openai is billed by its address, and not to the user's subscription", async () => {
  await using host = await startHost();
  write(join(host.home.codexHome, 'auth.json'), login('user'));

  const run = await host.run({ env: gatewayEnv(host.gateway, 'key', 'openai') });

  assert.partialDeepStrictEqual(run, { exitCode: 0, biller: new URL(host.gateway.url).host, billingType: 'api' });
});

test("a key is billed by OpenAI only at OpenAI's own addresses", () => {
  const billerAt = (baseUrl) =>
    billing(undefined, { credential: 'api_key', provider: baseUrl && { id: 'openai', baseUrl } }).biller;
  const addresses = [
    undefined,
    'https://eu.api.openai.com/v1',
    'https://openrouter.ai/api/v1',
    'https://llm.example/v1',
  ];

  assert.deepEqual(addresses.map(billerAt), ['openai', 'openai', 'openrouter', 'llm.example']);
});

test("a gateway without a key of its own is sent neither the user's login nor the agent's OpenAI key", async () => {
  await using host = await startHost();
  write(join(host.home.codexHome, 'auth.json'), login('user'));
  const providers = { providers: { open: { base_url: host.gateway.baseUrl } }, model_provider: 'open' };
  const env = { PAPERCLIP_CODEX_PROVIDERS: JSON.stringify(providers) };

  for (const key of ['', 'agents-key']) {
    const run = await host.run({ env: { ...env, OPENAI_API_KEY: key } });
    assert.deepEqual([run.request.headers.authorization, run.biller], [undefined, 'open']);
  }
});

test("the model is offered the skills that the agent has now, and no others in its company's home", async () => {
  await using host = await startHost();
  function skill(name, version = 'v1') {
    const source = join(host.companyFolder, 'skills', version, name);
    write(join(source, 'SKILL.md'), `---\nname: ${name}\ndescription: Of ${name}.\n---\n${version}`);
    return { key: name, runtimeName: name, source };
  }
  async function offered(paperclipRuntimeSkills, desired) {
    const { request } = await host.run({ paperclipRuntimeSkills, paperclipSkillSync: { desiredSkills: [desired] } });
    return sent(request).match(/(?<=- )(juggling|knitting)/g);
  }

  assert.deepEqual(await offered([skill('juggling'), skill('knitting')], 'juggling'), ['juggling']);
  assert.deepEqual(await offered([skill('juggling', 'v2')], 'juggling'), ['juggling']);
  assert.match(read(join(host.companyHome, 'skills/juggling/SKILL.md')), /v2$/);
  assert.deepEqual(await offered([skill('juggling'), skill('knitting')], 'knitting'), ['knitting']);
  assert.deepEqual(await offered([skill('juggling')], 'juggling'), ['juggling'], 'knitting has left the company');
});
