// Runs on the Paperclip host: their tools, their tokens, and how they end.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { call, refuse, shell, startGateway } from 'codex-host/testing';

import {
  callThenAnswer,
  CLOSE_ISSUE,
  codexProcesses,
  formEnv,
  gatewayEnv,
  processesOfRun,
  sent,
  until,
} from '../harness/world.mjs';
import { api, company, done, hire, paperclip, statusOf } from './paperclip.mjs';

test("Paperclip's own MCP tools reach the model, and answer", async () => {
  const namespace = 'mcp__paperclip_connections';
  const search = () => [call('connections_search', { query: 'github' }, { namespace })];
  const finish = () => [shell(CLOSE_ISSUE, { yield_time_ms: 30_000 })];
  await using gateway = await startGateway([search(), finish(), done()]);
  const agent = await hire('Searcher', { env: formEnv(gateway) });

  const run = await paperclip.finished((await paperclip.assign(agent, 'Find a connection')).run);

  assert.equal(run.status, 'succeeded', run.error);
  const offered = gateway.requests[0].body.tools.map(({ name }) => name);
  assert.ok(offered.includes(namespace) && offered.includes('mcp__paperclip_projects'), String(offered));
  assert.match(sent(gateway.requests[0]), /- paperclip: /, "Paperclip's own skill is offered");
  assert.match(JSON.stringify(gateway.requests[1].body.input.at(-1).output), /"results.*github/is);
});

test('three runs of one session book exactly what the gateway served, to that gateway', async () => {
  await using gateway = await startGateway(callThenAnswer(() => [shell('true')], done));
  const agent = await hire('Counter', { env: gatewayEnv(gateway, 'gateway-secret', 'metered', 'OPENAI_API_KEY') });

  const codexes = () => codexProcesses(join(paperclip.companyFolder, 'agents', agent.id, 'codex-home'));

  const runs = [await paperclip.run(agent)];
  const kept = codexes();
  runs.push(await paperclip.run(agent), await paperclip.run(agent));

  assert.deepEqual([codexes(), kept.length], [kept, 1], 'one Codex has served them');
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
  const records = [runs, await paperclip.eventsOf(runs[0]), await paperclip.logOf(runs[0])];
  assert.doesNotMatch(JSON.stringify(records), /gateway-secret/);
});

test('a usage limit schedules a retry for when it ends', async () => {
  const resetsAt = Math.floor(Date.now() / 1000) + 2 * 3600;
  await using gateway = await startGateway((_body, _index, response) =>
    refuse(response, 429, { type: 'usage_limit_reached', resets_at: resetsAt }),
  );
  const agent = await hire('Limited', { env: formEnv(gateway) });

  const run = await paperclip.finished((await paperclip.assign(agent, 'Wait your turn')).run);

  assert.partialDeepStrictEqual(run, { status: 'failed', errorCode: 'provider_quota' });
  const isRetry = ({ status }) => status === 'scheduled_retry';
  const { id } = await until('a retry', async () => (await paperclip.runsOf(agent)).find(isRetry));
  const retry = await api('GET', `/heartbeat-runs/${id}`);
  assert.equal(retry.retryOfRunId, run.id);
  // Codex tells the time to the minute.
  assert.ok(Math.abs(Date.parse(retry.scheduledRetryAt) / 1000 - resetsAt) < 120, retry.scheduledRetryAt);
});

test('a request that the gateway will never take is not retried, and its issue waits for an operator', async () => {
  await using gateway = await startGateway((_body, _index, response) => refuse(response, 400));
  const agent = await hire('Refused', { env: formEnv(gateway) });

  const { issue, run } = await paperclip.assign(agent, 'Ask the impossible');

  assert.equal((await paperclip.finished(run)).resultJson.codexErrorCode, 'invalid_request');
  await until('the issue to be blocked', async () => (await statusOf(issue)) === 'blocked', 20_000);
  assert.deepEqual([(await paperclip.runsOf(agent)).length, gateway.requests.length], [1, 1]);
});

test('the environment test passes for a gateway key alone, and names a missing key', async () => {
  await using gateway = await startGateway([done()]);
  const check = (env) =>
    api('POST', `/companies/${company.id}/adapters/codex_local/test-environment`, { adapterConfig: { env } });

  const ready = await check(formEnv(gateway));
  const keyless = await check({ PAPERCLIP_CODEX_PROVIDERS: gatewayEnv(gateway).PAPERCLIP_CODEX_PROVIDERS });

  assert.equal(ready.status, 'pass', JSON.stringify(ready.checks));
  assert.ok(ready.checks.some(({ code }) => code === 'codex_hello_probe_passed'));
  assert.equal(keyless.status, 'fail');
  assert.match(JSON.stringify(keyless.checks.filter(({ level }) => level === 'error')), /GW_PASS/);
});

/** An agent whose run is in the middle of a long command. */
async function busyAgent(t, name) {
  const gateway = await startGateway([[shell('sleep 600', { yield_time_ms: 30_000 })]]);
  t.after(gateway.close);
  const agent = await hire(name, { env: formEnv(gateway) });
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

test('pausing an agent stops its Codex', async (t) => {
  const { agent, run } = await busyAgent(t, 'Paused');

  await api('POST', `/agents/${agent.id}/pause`, {});

  assert.equal((await paperclip.finished(run)).status, 'cancelled');
  await allGone(run);
});
