// Costs in dollars, and the budgets that count them.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { sendEvent, shell, startGateway } from 'codex-host/testing';

import { callThenAnswer, formEnv, sent, until } from '../harness/world.mjs';
import { api, done, hire, paperclip } from './paperclip.mjs';

async function hireWithDollar(name, adapterConfig) {
  const agent = await hire(name, adapterConfig);
  await api('PATCH', `/agents/${agent.id}/budgets`, { budgetMonthlyCents: 100 });
  return agent;
}

test('a run stops at what is left of its budget, and the agent is paused', async () => {
  await using gateway = await startGateway((_, index) => (index === 0 ? done() : [shell('true')]));
  // Each reply reports 100 input tokens, which makes 30 cents.
  const agent = await hireWithDollar('Spender', { env: { ...formEnv(gateway), CODEX_GATEWAY_PRICE: '3000,0' } });

  const [first, second] = [await paperclip.run(agent), await paperclip.run(agent)];

  assert.deepEqual([first.status, second.errorCode], ['succeeded', 'budget_exhausted']);
  assert.equal(gateway.requests.length, 4);
  const paused = await until('the pause', async () => {
    const now = await api('GET', `/agents/${agent.id}`);
    return now.status === 'paused' && now;
  });
  assert.partialDeepStrictEqual(paused, { pauseReason: 'budget', spentMonthlyCents: 120 });
});

test('a model without a price still runs, and the log says that no budget counts it', async () => {
  await using gateway = await startGateway(callThenAnswer(() => [shell('true')], done));
  const agent = await hireWithDollar('Priceless', { model: 'home-made', env: formEnv(gateway) });

  const run = await paperclip.run(agent);

  assert.deepEqual([run.status, gateway.requests.length], ['succeeded', 2], run.error);
  const log = await paperclip.logOf(run);
  assert.match(log, /counts toward no budget\. Set CODEX_GATEWAY_PRICE/);
  assert.doesNotMatch(log, /turn\.failed|cannot resume/);
});

test('on a gateway that reports no usage, the run goes on in its session without a budget', async () => {
  await using gateway = await startGateway((_, index, response) => {
    sendEvent(response, 'response.output_item.done', { item: index === 0 ? shell('echo first step') : done()[0] });
    sendEvent(response, 'response.completed', { response: { id: 'reply' } });
    response.end();
  });
  const agent = await hireWithDollar('Uncounted', { env: formEnv(gateway) });

  const run = await paperclip.run(agent);

  assert.deepEqual([run.status, gateway.requests.length], ['succeeded', 2], run.error);
  assert.match(sent(gateway.requests[1]), /first step/);
});
