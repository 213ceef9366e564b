// The codex_host adapter inside the real Paperclip server.
import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';

import { call, refuse, say, shell, startGateway } from 'codex-host/testing';

import { startPaperclip } from './harness/paperclip.mjs';
import { callThenAnswer, CLOSE_ISSUE, gatewayEnv, processesOfRun, sent, until } from './harness/world.mjs';

const paperclip = await startPaperclip();
const { api, company, hire } = paperclip;
after(paperclip.stop);
afterEach(() => assert.deepEqual(paperclip.stray.requests, []));

const done = () => [say('Done.')];

test('two agents woken together reach their own gateways with their own keys, in 10 of 10 rounds', async (t) => {
  // No reply is sent until both have asked, so the runs of a round always overlap.
  let arrived = 0;
  async function together(_, round) {
    arrived++;
    await until('the other agent', () => arrived >= 2 * (round + 1));
    return done();
  }
  const teams = [];
  for (const name of ['east', 'west']) {
    const gateway = await startGateway(together);
    t.after(gateway.close);
    const instructionsBundle = { files: { 'AGENTS.md': `Orders for ${name}.` } };
    const agent = await hire(name, { env: gatewayEnv(gateway, `${name}-key`) }, { instructionsBundle });
    teams.push({ name, gateway, agent });
  }

  for (let round = 1; round <= 10; round++) {
    const runs = await Promise.all(teams.map(({ agent }) => paperclip.run(agent)));
    for (const [index, { name, gateway }] of teams.entries()) {
      assert.equal(runs[index].status, 'succeeded', runs[index].error);
      assert.equal(gateway.requests.length, round);
      const request = gateway.requests.at(-1);
      assert.equal(request.headers.authorization, `Bearer ${name}-key`);
      assert.ok(sent(request).includes(`Orders for ${name}.`));
      assert.doesNotMatch(JSON.stringify(request), new RegExp(`${teams[1 - index].name}(-key|\\.)`));
    }
  }
});

test('an agent takes an issue and closes it, from inside the sandbox', async () => {
  const checkOut = String.raw`curl -fsS -X POST "$PAPERCLIP_API_URL/api/issues/$PAPERCLIP_TASK_ID/checkout" \
    -H "Authorization: Bearer $PAPERCLIP_API_KEY" -H "X-Paperclip-Run-Id: $PAPERCLIP_RUN_ID" \
    --json "{\"agentId\":\"$PAPERCLIP_AGENT_ID\",\"expectedStatuses\":[\"todo\",\"in_progress\"]}"`;
  const work = () => [shell(`${checkOut} && ${CLOSE_ISSUE}`, { yield_time_ms: 30_000 })];
  await using gateway = await startGateway(callThenAnswer(work, done));
  const agent = await hire('Closer', { env: gatewayEnv(gateway, 'key') });

  const { issue, run } = await paperclip.assign(agent, 'Oil the hinges');

  assert.equal((await paperclip.finished(run)).status, 'succeeded');
  assert.equal((await api('GET', `/issues/${issue.id}`)).status, 'done', sent(gateway.requests[1]).slice(-1500));
  const comments = await api('GET', `/issues/${issue.id}/comments`);
  assert.ok(comments.some(({ body, authorAgentId }) => body === 'Finished.' && authorAgentId === agent.id));
  assert.match(sent(gateway.requests[0]), /Oil the hinges/);
  assert.match(sent(gateway.requests[0]), /- paperclip: /, "Paperclip's own skill is offered");
});

test("Paperclip's own MCP tools reach the model, and answer", async () => {
  const namespace = 'mcp__paperclip_connections';
  const search = () => [call('connections_search', { query: 'github' }, { namespace })];
  const finish = () => [shell(CLOSE_ISSUE, { yield_time_ms: 30_000 })];
  await using gateway = await startGateway([search(), finish(), done()]);
  const agent = await hire('Searcher', { env: gatewayEnv(gateway, 'key') });

  const run = await paperclip.finished((await paperclip.assign(agent, 'Find a connection')).run);

  assert.equal(run.status, 'succeeded', run.error);
  const offered = gateway.requests[0].body.tools.map(({ name }) => name);
  assert.ok(offered.includes(namespace) && offered.includes('mcp__paperclip_projects'), String(offered));
  assert.match(JSON.stringify(gateway.requests[1].body.input.at(-1).output), /"results.*github/is);
});

test('three runs of one session book exactly what the gateway served, to that gateway', async () => {
  await using gateway = await startGateway(callThenAnswer(() => [shell('true')], done));
  const agent = await hire('Counter', { env: gatewayEnv(gateway, 'key', 'metered') });

  const runs = [await paperclip.run(agent), await paperclip.run(agent), await paperclip.run(agent)];

  assert.equal(new Set(runs.map(({ sessionIdAfter }) => sessionIdAfter)).size, 1);
  assert.equal(sent(gateway.requests[4]).match(/"Done\."/g).length, 2, 'the third run has the history of both others');
  // Each of a run's two replies reports 100 input tokens, 40 of them cached, and 7 output tokens.
  assert.equal(gateway.requests.length, 6);
  for (const { usageJson } of runs) {
    assert.partialDeepStrictEqual(usageJson, { inputTokens: 120, cachedInputTokens: 80, outputTokens: 14 });
  }
  const ledger = await api('GET', `/companies/${company.id}/costs/by-agent-model`);
  const [row, ...others] = ledger.filter(({ agentId }) => agentId === agent.id);
  assert.deepEqual(others, []);
  assert.partialDeepStrictEqual(row, { biller: 'metered', billingType: 'metered_api', model: 'gpt-5.5' });
  assert.equal(row.inputTokens + row.cachedInputTokens + row.outputTokens, 6 * 107);
});

test('a key that openai_base_url sends to a gateway is booked to that gateway', async () => {
  await using gateway = await startGateway([done()]);
  const settings = [
    'model_provider="openai"',
    `openai_base_url="${gateway.baseUrl}"`,
    'features.enable_request_compression=false',
  ];
  const extraArgs = settings.flatMap((setting) => ['-c', setting]);
  const agent = await hire('Keyed', { extraArgs, env: { OPENAI_API_KEY: 'gateway-key' } });

  const run = await paperclip.run(agent);

  assert.equal(run.status, 'succeeded', run.error);
  assert.equal(gateway.requests[0].headers.authorization, 'Bearer gateway-key');
  const ledger = await api('GET', `/companies/${company.id}/costs/by-agent-model`);
  const row = ledger.find(({ agentId }) => agentId === agent.id);
  assert.partialDeepStrictEqual(row, { biller: new URL(gateway.url).host, billingType: 'metered_api' });
});

test('an agent moved over from codex_local keeps its gateway, in the home that the server gave it', async () => {
  await using gateway = await startGateway([done()]);
  const env = { ...gatewayEnv(gateway, 'gateway-secret'), OPENAI_API_KEY: 'openai-secret' };
  const { id } = await hire('Mover', { modelReasoningEffort: 'high', env }, { adapterType: 'codex_local' });
  const { adapterConfig } = await api('GET', `/agents/${id}`);
  assert.ok(adapterConfig.env.CODEX_HOME);

  const agent = await api('PATCH', `/agents/${id}`, { adapterType: 'codex_host', adapterConfig });
  const run = await paperclip.run(agent);

  assert.equal(run.status, 'succeeded', run.error);
  assert.partialDeepStrictEqual(gateway.requests[0], {
    headers: { authorization: 'Bearer gateway-secret' },
    body: { model: 'gpt-5.5', reasoning: { effort: 'high' } },
  });
  const [events, log] = [await paperclip.eventsOf(run), await paperclip.logOf(run)];
  const { commandNotes } = events.find(({ eventType }) => eventType === 'adapter.invoke').payload;
  for (const notes of [commandNotes.join(), log]) assert.match(notes, /Applying PAPERCLIP_CODEX_PROVIDERS/);
  assert.doesNotMatch(JSON.stringify([run, events, log]), /gateway-secret|openai-secret/);
});

test('a usage limit schedules a retry for when it ends', async () => {
  const resetsAt = Math.floor(Date.now() / 1000) + 2 * 3600;
  await using gateway = await startGateway((_body, _index, response) =>
    refuse(response, 429, { type: 'usage_limit_reached', resets_at: resetsAt }),
  );
  const agent = await hire('Limited', { env: gatewayEnv(gateway, 'key') });

  const run = await paperclip.finished((await paperclip.assign(agent, 'Wait your turn')).run);

  assert.partialDeepStrictEqual(run, { status: 'failed', errorCode: 'provider_quota' });
  const isRetry = ({ status }) => status === 'scheduled_retry';
  const { id } = await until('a retry', async () => (await paperclip.runsOf(agent)).find(isRetry));
  const retry = await api('GET', `/heartbeat-runs/${id}`);
  assert.equal(retry.retryOfRunId, run.id);
  // Codex tells the time to the minute.
  assert.ok(Math.abs(Date.parse(retry.scheduledRetryAt) / 1000 - resetsAt) < 120, retry.scheduledRetryAt);
});

test('the environment test passes for a gateway key alone, and names a missing key', async () => {
  await using gateway = await startGateway([done()]);
  const check = (env) =>
    api('POST', `/companies/${company.id}/adapters/codex_host/test-environment`, { adapterConfig: { env } });

  const ready = await check(gatewayEnv(gateway, 'key'));
  const keyless = await check({ PAPERCLIP_CODEX_PROVIDERS: gatewayEnv(gateway).PAPERCLIP_CODEX_PROVIDERS });

  assert.equal(ready.status, 'pass', JSON.stringify(ready.checks));
  assert.equal(keyless.status, 'fail');
  assert.match(JSON.stringify(keyless.checks.filter(({ level }) => level === 'error')), /GW_PASS/);
});

/** An agent whose run is in the middle of a long command. */
async function busyAgent(t, name) {
  const gateway = await startGateway([[shell('sleep 600', { yield_time_ms: 30_000 })]]);
  t.after(gateway.close);
  const agent = await hire(name, { env: gatewayEnv(gateway, 'key') });
  const { issue, run } = await paperclip.assign(agent, `Take your time, ${name}`);
  await until('the command', () => processesOfRun(run.id).includes('sleep 600 '));
  return { agent, issue, run };
}

const allGone = (run) => until('its processes to end', () => processesOfRun(run.id).length === 0, 20_000);

test('a cancelled run leaves no process, and books what it had used', async (t) => {
  const { run } = await busyAgent(t, 'Cancelled');

  const cancelled = await api('POST', `/heartbeat-runs/${run.id}/cancel`, {});

  assert.partialDeepStrictEqual(cancelled, {
    status: 'cancelled',
    usageJson: { inputTokens: 60, outputTokens: 7 },
    resultJson: { executionCancellation: { state: 'acknowledged' } },
  });
  await allGone(run);
});

test('the inactivity timeout ends a run whose model waits on a hung command, and the command with it', async () => {
  await using gateway = await startGateway(({ input }, index) => {
    if (index === 0) return [shell('sleep 600', { yield_time_ms: 250 })];
    const session_id = Number(/session ID (\d+)/.exec(JSON.stringify(input))[1]);
    return [call('write_stdin', { session_id, chars: '', yield_time_ms: 5000 })];
  });
  const agent = await hire('Stuck', { env: gatewayEnv(gateway, 'key'), outputInactivityTimeoutMs: 12_000 });

  const run = await paperclip.run(agent);

  assert.partialDeepStrictEqual(run, {
    status: 'failed',
    errorCode: 'codex_output_inactivity_monitor',
  });
  assert.ok(run.usageJson.inputTokens >= 60);
  assert.match(await paperclip.logOf(run), /command 1: .*sleep 600[^]*raise this agent's outputInactivityTimeoutMs/);
  await allGone(run);
});

test('pausing an agent stops its Codex', async (t) => {
  const { agent, run } = await busyAgent(t, 'Paused');

  await api('POST', `/agents/${agent.id}/pause`, {});

  assert.equal((await paperclip.finished(run)).status, 'cancelled');
  await allGone(run);
});

test('shutting the server down stops Codex, and the issue can go on after a restart', async (t) => {
  const { agent, issue, run } = await busyAgent(t, 'Interrupted');

  assert.equal(await paperclip.shutDown(), 0);
  await allGone(run);

  await paperclip.boot();
  assert.equal((await paperclip.finished(run)).errorCode, 'server_shutdown_interrupted');
  // Paperclip holds the issue, unless the adapter's own report of the stop happened to be recorded first.
  await until('the next run', async () => {
    const { executionBlocker: hold } = await api('GET', `/issues/${issue.id}`);
    if (hold) await release(issue, hold);
    return (await paperclip.runsOf(agent)).length > 1;
  });
});

/** As docs/paperclip.md tells an operator to. */
function release(issue, { recoveryActionId, runId }) {
  const outcomeEvidence = 'Codex stopped with the server.';
  return api('POST', `/issues/${issue.id}/recovery-actions/resolve`, {
    actionId: recoveryActionId,
    outcome: 'restored',
    sourceIssueStatus: 'todo',
    executionReconciliation: { runId, providerStopped: true, actionOutcome: 'mixed', outcomeEvidence },
  });
}
