// Costs in dollars, and the budgets that count them.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { sendEvent, shell, startGateway } from 'codex-host/testing';

import { formEnv, until } from '../harness/world.mjs';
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

test('under a budget, a model without a price is refused until it has one', async () => {
  await using gateway = await startGateway([done()]);
  const config = { model: 'home-made', env: formEnv(gateway) };
  const agent = await hireWithDollar('Priceless', config);

  const run = await paperclip.run(agent);

  assert.deepEqual([run.errorCode, gateway.requests.length], ['adapter_engine_unavailable', 0]);
  assert.match(run.error, /Set CODEX_GATEWAY_PRICE/);
  config.env.CODEX_GATEWAY_PRICE = '0,0';
  await api('PATCH', `/agents/${agent.id}`, { adapterConfig: config });
  assert.equal((await paperclip.run(agent)).status, 'succeeded');
});

test('under a budget, a run stops on a gateway that reports no usage', async () => {
  await using gateway = await startGateway((_, index, response) => {
    sendEvent(response, 'response.output_item.done', { item: index === 0 ? shell('true') : done()[0] });
    sendEvent(response, 'response.completed', { response: { id: 'reply' } });
    response.end();
  });
  const agent = await hireWithDollar('Uncounted', { env: formEnv(gateway) });

  const run = await paperclip.run(agent);

  assert.deepEqual([run.status, gateway.requests.length], ['failed', 1]);
  assert.match(run.error, /gateway that reports usage/);
});
