// What an agent's settings do to the real Codex, and which are refused.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { say, shell, startGateway } from 'codex-host/testing';

import { adapter, resuming, startHost } from './harness/adapter.mjs';
import { callThenAnswer, CODEX_BINARY, gatewayEnv, sent } from './harness/world.mjs';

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
  const fromForm = await host.run({ model: 'gpt-5.6', effort: 'low' });

  assert.deepEqual([liveSearch(plain), plain.request.body.service_tier], [false, undefined]);
  assert.ok(liveSearch(tuned));
  assert.partialDeepStrictEqual(tuned.request.body, { reasoning: { effort: 'xhigh' }, service_tier: 'priority' });
  assert.partialDeepStrictEqual(fromForm.request.body, { model: 'gpt-5.6-sol', reasoning: { effort: 'low' } });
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

test("commands reach the network, but not against Paperclip's ruling", async () => {
  await using host = await startHost(running(() => `curl -s -w 'status %{http_code}' ${host.gateway.url}`));
  const extraArgs = ['-c', 'sandbox_workspace_write.network_access=true'];

  assert.match(outputOf(await host.run()), /status 404/);
  const denied = await host.run({ extraArgs, env: { PAPERCLIP_RUNNER_NETWORK_ACCESS: 'disabled' } });
  assert.match(outputOf(denied), /status 000/);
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

test('`command` is found on the PATH of the agent, and a missing one is named', async () => {
  await using host = await startHost();
  symlinkSync(CODEX_BINARY, join(host.home.root, 'my-codex'));

  assert.equal((await host.run({ command: 'my-codex', env: { PATH: host.home.root } })).summary, 'Done.');
  const missing = await host.run({ command: 'my-codex' });
  assert.equal(missing.errorCode, 'codex_not_installed');
  assert.match(missing.errorMessage, /my-codex/);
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

const REFUSED = [
  [{ filesystemScope: 'workspace', networkScope: 'deny' }, /filesystemScope, networkScope/],
  [{ engine: 'acp' }, /honour engine/],
  [{ agentCommand: 'my-acp', mode: 'oneshot' }, /agentCommand, mode/],
  [{ extraArgs: ['--profile', 'hunter2'] }, /--profile cannot be honoured/],
  [{ extraArgs: ['--oss=hunter2'] }, /--oss cannot be honoured/],
  [{ extraArgs: ['--config token=hunter2'] }, /--config cannot be honoured as given/],
  [{ extraArgs: ['--search', 'hunter2'] }, /item 2 belongs to no flag/],
  [{ extraArgs: ['--yolo=false'] }, /--yolo takes no value/],
  [{ extraArgs: ['-c'] }, /-c needs a value/],
  [{ extraArgs: ['-s', 'open'] }, /--sandbox must be one of/],
  [{ extraArgs: '--search' }, /`extraArgs` must be a list of strings/],
  [{ timeoutSec: '60' }, /`timeoutSec` must be a number/],
  [{ dangerouslyBypassApprovalsAndSandbox: 'false' }, /must be true or false/],
  [{ extraArgs: ['-c', 'model_provider=eu'], env: { PAPERCLIP_CODEX_PROVIDERS: '{}' } }, /-c model_provider/],
  [{ cwd: 'relative/folder' }, /must be an absolute path/],
  [{ env: { PAPERCLIP_CODEX_PROVIDERS: '{"providers":' } }, /PAPERCLIP_CODEX_PROVIDERS.*JSON/],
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

test("the defaults that codex_local's form saves are accepted", async () => {
  await using host = await startHost();
  const saved = { engine: 'auto', mode: 'persistent', nonInteractivePermissions: 'deny', warmHandleIdleMs: 0 };
  assert.equal((await host.run({ ...saved, timeoutSec: 0, graceSec: 15, extraArgs: [] })).summary, 'Done.');
});

test('a remote target is refused, with the route that covers it', async () => {
  await using host = await startHost();
  const { errorMessage } = await host.run({}, { executionTarget: { kind: 'remote', transport: 'ssh' } });
  assert.match(errorMessage, /codex-host-paperclip\/register/);
});
