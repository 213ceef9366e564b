// What an agent's settings do to the real Codex, and which are refused.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { say, shell, startGateway } from 'codex-host/testing';

import { adapter, resuming, startHost } from './harness/adapter.mjs';
import { SERVER_FOLDER } from './harness/install.mjs';
import { callThenAnswer, CODEX_BINARY, formEnv, gatewayEnv, sent } from './harness/world.mjs';

const running = (command) =>
  callThenAnswer(
    () => [shell(command(), { yield_time_ms: 30_000 })],
    () => [say('Done.')],
  );
const outputOf = ({ request }) => request.body.input.at(-1).output;
const liveSearch = ({ request }) => request.body.tools.some((tool) => tool.external_web_access);

test('the model, effort, search and fast mode reach the gateway', async () => {
  await using host = await startHost();

  const plain = await host.run();
  const tuned = await host.run({ modelReasoningEffort: 'xhigh', search: true, fastMode: true });
  const former = await host.run({ model: 'gpt-5.6', reasoningEffort: 'low' });

  assert.deepEqual([liveSearch(plain), plain.request.body.service_tier], [false, undefined]);
  assert.ok(liveSearch(tuned));
  assert.partialDeepStrictEqual(tuned.request.body, { reasoning: { effort: 'xhigh' }, service_tier: 'priority' });
  assert.partialDeepStrictEqual(former.request.body, { model: 'gpt-5.6-sol', reasoning: { effort: 'low' } });
});

test('fast mode is left out for a model that does not have it', async () => {
  await using host = await startHost();
  const { request } = await host.run({ model: 'gpt-5-mini', fastMode: true });
  assert.equal(request.body.service_tier, undefined);
});

test('extraArgs win over the settings, in any of their spellings', async () => {
  await using host = await startHost();
  const extraArgs = ['-c', 'model_reasoning_effort="low"', '--config=developer_instructions=Be brief.', '--search'];

  const run = await host.run({ modelReasoningEffort: 'high', extraArgs: [...extraArgs, '--skip-git-repo-check'] });
  const other = await host.run({ extraArgs: ['-mother-model', '--ephemeral'] });

  assert.equal(run.request.body.reasoning.effort, 'low');
  assert.match(sent(run.request), /Be brief\./);
  assert.ok(liveSearch(run));
  assert.deepEqual([other.request.body.model, other.sessionId], ['other-model', undefined]);
});

test('commands write to the workspace alone, unless the settings say otherwise', async () => {
  await using host = await startHost(running(() => `touch inside-${serial} ../extra/outside-${serial}`));
  const extra = join(host.home.root, 'extra');
  mkdirSync(extra);
  let serial = 0;
  async function writes(config) {
    serial++;
    assert.equal((await host.run(config)).errorMessage, undefined);
    return [join(host.home.cwd, `inside-${serial}`), join(extra, `outside-${serial}`)].map(existsSync);
  }

  assert.deepEqual(await writes({}), [true, false]);
  assert.deepEqual(await writes({ dangerouslyBypassApprovalsAndSandbox: true }), [true, true]);
  assert.deepEqual(await writes({ extraArgs: ['--add-dir', '../extra'] }), [true, true]);
  assert.deepEqual(await writes({ extraArgs: ['--yolo', '--add-dir', '../extra'] }), [true, true]);
  assert.deepEqual(await writes({ extraArgs: ['-s', 'read-only'] }), [false, false]);
  assert.deepEqual(await writes({ extraArgs: ['-c', 'sandbox_mode="read-only"'] }), [false, false]);
});

test('a sandboxed agent commits, and writes to its own folder', async () => {
  const commit = 'git -c user.name=Ada -c user.email=ada@example.com commit --allow-empty -m Oiled';
  await using host = await startHost(running(() => `${commit} && echo noted > "$AGENT_HOME/MEMORY.md"`));
  const git = (...args) => execFileSync('git', args, { cwd: host.home.cwd, encoding: 'utf8' });
  git('init', '-q');
  const agentHome = join(host.home.root, 'ada');
  mkdirSync(agentHome);

  await host.run({}, { context: { paperclipWorkspace: { agentHome } } });

  assert.deepEqual(
    [git('log', '--format=%s'), readFileSync(join(agentHome, 'MEMORY.md'), 'utf8')],
    ['Oiled\n', 'noted\n'],
  );
});

test("commands reach the network, but not against Paperclip's ruling", async () => {
  await using host = await startHost(running(() => `curl -s -w 'status %{http_code}' ${host.gateway.url}`));
  const extraArgs = ['-c', 'sandbox_workspace_write.network_access=true'];

  assert.match(outputOf(await host.run()), /status 404/);
  const denied = await host.run({ extraArgs, env: { PAPERCLIP_RUNNER_NETWORK_ACCESS: 'disabled' } });
  assert.match(outputOf(denied), /status 000/);
  const declined = await host.run({ extraArgs: ['-c', 'sandbox_workspace_write.network_access=false'] });
  assert.match(outputOf(declined), /status 000/);
});

test("commands get the run's variables and the agent's, but no secret of the server or the gateway", async () => {
  await using host = await startHost();
  await using gateway = await startGateway(running(() => 'env'));
  for (const name of ['PAPERCLIP_AGENT_JWT_SECRET', 'BETTER_AUTH_SECRET', 'DATABASE_URL', 'DEFAULT_PASS']) {
    process.env[name] = 'server-secret';
  }
  const fallback = { base_url: host.gateway.baseUrl, env_key: 'DEFAULT_PASS' };
  process.env.PAPERCLIP_CODEX_PROVIDERS = JSON.stringify({ providers: { fallback }, model_provider: 'fallback' });
  const env = { ...gatewayEnv(gateway, 'gateway-secret'), COLOUR: 'teal', PAPERCLIP_RUN_ID: 'forged' };

  const run = await host.run({ env }, { runId: 'run-7', authToken: 'run-token', context: { issueId: 'issue-3' } });

  const { output } = gateway.requests[1].body.input.at(-1);
  for (const line of ['COLOUR=teal', 'RUN_ID=run-7', 'API_KEY=run-token', 'TASK_ID=issue-3', 'AGENT_ID=ada']) {
    assert.ok(output.includes(`${line}\n`), line);
  }
  assert.doesNotMatch(output + run.log, /server-secret|gateway-secret/);
  assert.doesNotMatch(JSON.stringify(run.invocations), /gateway-secret|run-token/);
});

test("the server's own gateways are every agent's default", async () => {
  await using host = await startHost();
  await using gateway = await startGateway([[say('Done.')]]);
  Object.assign(process.env, gatewayEnv(gateway, 'shared-key'));

  await host.run();

  assert.equal(gateway.requests[0].headers.authorization, 'Bearer shared-key');
});

test('`command` is found on the PATH of the agent', async () => {
  await using host = await startHost();
  symlinkSync(CODEX_BINARY, join(host.home.root, 'my-codex'));

  const run = await host.run({ command: 'my-codex', env: { PATH: host.home.root } });

  assert.deepEqual([run.summary, run.invocations[0].command], ['Done.', join(host.home.root, 'my-codex')]);
});

test("without a Codex that is new enough, the built-in's ACP engine runs the agent on its own gateway", async () => {
  await using host = await startHost();
  await using gateway = await startGateway([[say('Done.')]]);
  const bundled = join(SERVER_FOLDER, 'node_modules/.bin/codex');

  for (const [command, reason] of [
    ['absent-codex', /absent-codex/],
    [bundled, /needs Codex 0\.169/],
  ]) {
    const run = await host.run({ command, env: formEnv(gateway, 'own-key') });
    assert.match(run.log.split('\n')[0], reason);
    assert.equal(run.summary, 'Done.', run.log);
  }

  assert.ok(gateway.requests.every(({ headers }) => headers.authorization === 'Bearer own-key'));
  assert.deepEqual(host.gateway.requests, []);
});

test("Paperclip's workspace wins over `cwd`, which wins over the agent's fallback folder", async () => {
  await using host = await startHost(running(() => 'pwd'));
  const [project, configured] = ['project', 'configured'].map((name) => join(host.home.root, name));
  const within = (source) => ({ context: { paperclipWorkspace: { source, cwd: project } } });

  assert.ok(outputOf(await host.run({ cwd: configured }, within('project_primary'))).includes(project));
  assert.ok(outputOf(await host.run({ cwd: configured }, within('agent_home'))).includes(configured));
});

test('a new session gets the instructions and both templates; a woken one gets only the news', async () => {
  await using host = await startHost();
  const instructionsFilePath = join(host.home.root, 'AGENTS.md');
  writeFileSync(instructionsFilePath, 'Mind the gap.');
  const config = { instructionsFilePath, bootstrapPromptTemplate: 'Welcome.', promptTemplate: 'Go, {{agent.name}}.' };
  const paperclipWake = { reason: 'issue_commented', issue: { id: '1', identifier: 'ACM-1', title: 'Leaky tap' } };
  const promptOf = ({ request }) => request.body.input.at(-1).content[0].text;

  const first = await host.run(config);
  const woken = await host.run(config, { ...resuming(first), context: { paperclipWake } });

  assert.match(promptOf(first), /^Mind the gap\.\n\n.*AGENTS\.md.*\n\nWelcome\.\n\nGo, Ada\.$/);
  assert.match(promptOf(woken), /Leaky tap/);
  assert.doesNotMatch(promptOf(woken), /Mind the gap|Welcome|Go, Ada/);
});

const NOWHERE = 'http://127.0.0.1:1/v1';
const somewhere = gatewayEnv({ baseUrl: NOWHERE }, 'hunter2');
const inForm = { CODEX_GATEWAY_URL: NOWHERE, CODEX_HOME: '/dev/null' };
const onBuiltIn = { extraArgs: ['--profile', 'hunter2'] };

const REFUSED = [
  [{ env: { CODEX_GATEWAY_URI: NOWHERE, OPENAI_API_KEY: 'hunter2' } }, /CODEX_GATEWAY_URI is not a setting/],
  [{ env: { CODEX_GATEWAY_API: 'chat', OPENAI_API_KEY: 'hunter2' } }, /CODEX_GATEWAY_API needs CODEX_GATEWAY_URL/],
  [{ env: { CODEX_GATEWAY_URL: NOWHERE, CODEX_GATEWAY_KEY: 'hunter2' } }, /needs CODEX_HOME=\/dev\/null/],
  [{ env: { ...inForm, OPENAI_API_KEY: 'hunter2' } }, /Put the gateway's key in CODEX_GATEWAY_KEY/],
  [{ env: { ...inForm, CODEX_GATEWAY_PRICE: '0,5,1,5' } }, /Write decimals with a point/],
  [{ env: { CODEX_FALLBACK_URL: NOWHERE } }, /CODEX_FALLBACK_URL needs CODEX_GATEWAY_URL/],
  [{ env: { CODEX_GATEWAY_URL: 'hunter2.example' } }, /CODEX_GATEWAY_URL must be an address/],
  [{ env: { ...inForm, CODEX_GATEWAY_API: 'soap' } }, /CODEX_GATEWAY_API must be one of/],
  [{ env: { ...inForm, CODEX_GATEWAY_PRICE: '3' } }, /CODEX_GATEWAY_PRICE must be dollars/],
  [{ env: { ...inForm, ...somewhere } }, /both CODEX_GATEWAY_URL and PAPERCLIP_CODEX_PROVIDERS/],
  [{ extraArgs: ['-c', 'model_provider=gw'], env: somewhere }, /model_provider/],
  [{ cwd: 'relative/folder' }, /must be an absolute path/],
  [{ env: { PAPERCLIP_CODEX_PROVIDERS: '{"providers":' } }, /providers.*JSON/i],
  [{ ...onBuiltIn, env: { PAPERCLIP_CODEX_PROVIDERS: '{"providers":' } }, /gateway is unusable.*support --profile/],
  [{ ...onBuiltIn, env: { ...inForm, CODEX_GATEWAY_API: 'chat' } }, /only the Responses API/],
  [{ ...onBuiltIn, env: { ...inForm, CODEX_FALLBACK_URL: NOWHERE } }, /has no fallbacks/],
  [
    { extraArgs: ['-c', 'approval_policy=on-request', '-c', 'model_provider=gw'], env: somewhere },
    /of approval_policy/,
  ],
  [{ extraArgs: ['--oss'], env: somewhere }, /extraArgs select a provider/],
];

for (const [config, cause] of REFUSED) {
  test(`${JSON.stringify(config)} fails a run and the environment test, before any request`, async () => {
    await using host = await startHost();

    const run = await host.run(config);
    const { status, checks } = await adapter.testEnvironment({ companyId: 'acme', config });

    assert.equal(run.exitCode, 1);
    assert.equal(status, 'fail');
    for (const words of [run.errorMessage, run.log, JSON.stringify(checks)]) {
      assert.match(words, cause);
      assert.doesNotMatch(words, /hunter2/);
    }
    assert.deepEqual(host.gateway.requests, []);
  });
}

test("the defaults that Paperclip's form saves run on codex-host", async () => {
  await using host = await startHost();
  const saved = { engine: 'auto', mode: 'persistent', nonInteractivePermissions: 'deny', warmHandleIdleMs: 0 };
  assert.match(
    (await host.run({ ...saved, timeoutSec: 0, graceSec: 15, extraArgs: [] })).log,
    /codex-host runs[^]*Done/,
  );
});

test("what codex-host lacks runs on the built-in, on the agent's own gateway and in its session", async () => {
  await using host = await startHost();
  await using gateway = await startGateway((_, index) => [say(`Answer ${index}.`)]);
  const env = gatewayEnv(gateway, 'own-key');
  const extraArgs = ['--skip-git-repo-check', '--profile', 'terse'];
  const first = await host.run({ env });
  writeFileSync(
    join(host.companyHome, 'terse.config.toml'),
    'developer_instructions = "Terse."\nmodel_provider = "gw"\n',
  );

  const run = await host.run({ env, engine: 'cli', extraArgs: [...extraArgs, '-s', 'read-only'] }, resuming(first));
  const last = await host.run({ env }, resuming(run));
  // Without a sandbox of its own, Codex looks for the one that the session last had.
  const afresh = await host.run({ env, engine: 'cli', extraArgs }, resuming(last));

  assert.match(run.log, /built-in adapter serves this agent.*--profile/);
  assert.partialDeepStrictEqual(run, { summary: 'Answer 1.', sessionId: first.sessionId, biller: 'team' });
  assert.equal(gateway.requests[1].headers.authorization, 'Bearer own-key');
  assert.match(sent(gateway.requests[2]), /Answer 0\..*Answer 1\./, last.log);
  assert.equal(afresh.summary, 'Answer 3.');
  assert.doesNotMatch(JSON.stringify(run.invocations), /own-key/);
  assert.deepEqual(host.gateway.requests, []);
  assert.deepEqual(readdirSync(join(host.companyFolder, '../../codex-host/ada')), []);
});
