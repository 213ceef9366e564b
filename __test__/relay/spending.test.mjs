import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { runCodexTurn } from 'codex-host';
import { call, cutReply, refuse, say, sendEvent, shell, streamReply } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { createWorld, wires } from '../support/world.mjs';
import { chainOf, gatewayOn, spawnAgent } from './gateways.mjs';

const price = { input: 1000, cacheRead: 100, output: 10_000 };
/** Of a scripted reply at that price: 60 tokens in, 40 cached and 7 out. */
const REPLY_COST = 0.134;
const near = (cost) => expect.closeTo(cost, 9);
const idle = () => call('nothing', {});
const usageOf = (more) => ({ input_tokens: 100, output_tokens: 10, total_tokens: 110, ...more });

describe.each(wires)('%s', (transport) => {
  test('the model and the cost are on the result, the last event and the log', async () => {
    const { run, home } = await createWorld(transport, [[shell('true')], [say('Done.')]]);
    const result = await run({ models: { 'gpt-5.5': { price } }, activityLog: { dir: home.root, name: 'log' } });

    const spent = { model: 'gpt-5.5', costUsd: near(2 * REPLY_COST), usage: { inputTokens: 200 } };
    const logged = JSON.parse(readFileSync(result.activityLogPath, 'utf8').trim().split('\n').at(-1));
    expect([result, result.events.at(-1), logged]).toMatchObject([spent, spent, spent]);
  });

  test("a reply's usage and cost come while its command still runs", async () => {
    const waits = shell('until [ -e counted ]; do sleep 0.05; done', { yield_time_ms: 30_000 });
    const { home } = await createWorld(transport, [[waits], [say('Done.')]]);
    const replies = [];
    const options = { ...home.options, model: 'gpt-5.5', models: { 'gpt-5.5': { price } }, transport };
    const { text } = await runCodexTurn({ ...options, prompt: 'Go.', replyEvents: true }, (event) => {
      if (event.type === 'reply_end') replies.push(event);
      if (event.type === 'tool_result') replies.push(event.result.details);
      if (replies.length === 1) writeFileSync(join(home.cwd, 'counted'), '');
    });

    const reply = { model: 'gpt-5.5', costUsd: near(REPLY_COST), usage: { inputTokens: 100 }, isSubagent: false };
    expect(text).toBe('Done.');
    expect(replies.filter(({ type }) => type)).toMatchObject([reply, reply]);
    expect(replies).toContainEqual({ exitCode: 0 });
  });

  test('a failed turn has what it spent, with the reply that hit the output limit', async () => {
    const { attempt, home } = await createWorld(transport, (_, index, response) => {
      if (index === 0) return [idle()];
      const incomplete = { incomplete_details: { reason: 'max_output_tokens' }, usage: usageOf() };
      sendEvent(response, 'response.incomplete', { response: incomplete });
      response.end();
    });
    const options = { models: { 'gpt-5.5': { price } }, activityLog: { dir: home.root, name: 'log' } };
    const { error, events } = await attempt(options);

    const spent = { model: 'gpt-5.5', costUsd: near(REPLY_COST + 0.2), usage: { inputTokens: 200, outputTokens: 17 } };
    const logged = JSON.parse(readFileSync(error.activityLogPath, 'utf8').trim().split('\n').at(-1));
    expect([error, events.at(-1), logged]).toMatchObject([{ ...spent, code: 'incomplete_reply' }, spent, spent]);
  });

  test.each([
    [{ requests: 3 }, 3],
    [{ tokens: 200 }, 2],
    [{ usd: 0.4 }, 3],
    [{ usd: 2 * REPLY_COST }, 2],
  ])('an endless turn stops at the budget %j, and its thread goes on', async (budget, requests) => {
    const { run, fail, gateway } = await createWorld(transport, (body) =>
      JSON.stringify(body).includes('Finish.') ? [say('Done.')] : [idle()],
    );
    const models = { 'gpt-5.5': { price } };
    const error = await fail({ budget, models, prompt: 'Remember the albatross.' });

    expect(error).toMatchObject({ category: 'budget', retryable: false, costUsd: near(requests * REPLY_COST) });
    expect([gateway.requests.length, error.usage.inputTokens]).toEqual([requests, requests * 100]);
    const { threadId } = error;
    expect(await run({ threadId, prompt: 'Finish.', models, budget: { requests: 1 } })).toMatchObject({ threadId });
    expect(JSON.stringify(gateway.requests.at(-1).body)).toContain('albatross');
  });

  test('an endless turn with parallel sub-agents overshoots by no more than the requests in flight', async () => {
    const AGENTS = 4;
    const threads = new Set();
    const { fail, gateway } = await createWorld(transport, (body, index) => {
      threads.add(body.client_metadata.thread_id);
      if (index === 0) return Array.from({ length: AGENTS - 1 }, spawnAgent);
      return [idle()];
    });
    const error = await fail({ budget: { usd: 40 * REPLY_COST }, models: { 'gpt-5.5': { price } } });

    expect([error.category, threads.size]).toEqual(['budget', AGENTS]);
    expect(gateway.requests.length).toBeGreaterThanOrEqual(40);
    expect(gateway.requests.length).toBeLessThan(40 + AGENTS);
    expect(error.costUsd).toEqual(near(gateway.requests.length * REPLY_COST));
  });

  test('a dollar budget that cannot be priced is refused before any request', async () => {
    const { fail, gateway } = await createWorld(transport, [[say('Wrong.')]]);
    const [first, spare] = [gateway, gateway];
    for (const [options, model] of [
      [{ model: 'my-own-model' }, 'my-own-model'],
      [{ providers: chainOf({ first, spare }) }, 'spare-model'],
    ]) {
      const error = await fail({ ...options, budget: { usd: 1 } });
      expect(error).toMatchObject({ category: 'config', message: expect.stringContaining(`models["${model}"].price`) });
    }
    expect(gateway.requests).toEqual([]);
  });
});

test("the price is the host's, else the gateway's, else the table's, and an unknown one is no cost", async () => {
  let usage;
  const { run } = await createWorld('server', (_, __, response) => streamReply(response, [say('Done.')], usage));
  const costOf = async (options, reported) => {
    usage = usageOf(reported);
    return (await run(options)).costUsd;
  };
  expect(await costOf({ models: { 'gpt-5.5': { price } } }, { cost: 7 })).toEqual(near(0.2));
  expect(await costOf({}, { cost: 7 })).toBe(7);
  // $5 and $30 a million.
  expect(await costOf({})).toEqual(near(0.0008));
  expect(await run({ model: 'my-own-model' })).not.toHaveProperty('costUsd');
  expect(await costOf({ model: 'free', models: { free: { price: { input: 0, output: 0 } } } })).toBe(0);
});

test("a web search adds the table's fee, which is an estimate", async () => {
  const searched = { type: 'web_search_call', id: 'ws_1', action: { type: 'search', query: 'birds' } };
  const reply = (_, __, response) => streamReply(response, [searched, say('Done.')], usageOf());
  const { run } = await createWorld('server', reply);
  expect(await run()).toMatchObject({ costUsd: near(0.0108), isEstimate: true });
});

test('several models give a breakdown, and one without a price leaves the total unknown', async () => {
  const { run } = await createWorld('server', [[]]);
  const first = await gatewayOn('responses', (_, index, response) => (index < 2 ? [idle()] : refuse(response, 503)));
  const second = await gatewayOn('anthropic', [[say('Done.')]]);
  const result = await run({
    providers: chainOf({ first, second }),
    models: { 'gpt-5.5': { price } },
    usageEvents: true,
  });

  expect(result).not.toHaveProperty('costUsd');
  expect(result.usageByModel).toEqual([
    { model: 'gpt-5.5', provider: 'first', requests: 2, usage: expect.anything(), costUsd: near(2 * REPLY_COST) },
    { model: 'second-model', provider: 'second', requests: 1, usage: expect.objectContaining({ inputTokens: 100 }) },
  ]);
  expect(result.events.filter(({ type }) => type === 'usage').map(({ model, costUsd }) => [model, costUsd])).toEqual([
    ['gpt-5.5', near(REPLY_COST)],
    ['gpt-5.5', near(REPLY_COST)],
    ['second-model', undefined],
  ]);
});

test('a budget that the last reply spends is no failure, and one of nothing sends no request', async () => {
  const { run, fail, gateway } = await createWorld('server', [[say('Done.')]]);
  expect((await fail({ budget: { requests: 0 } })).category).toBe('budget');
  expect(gateway.requests).toEqual([]);
  expect((await run({ budget: { tokens: 1 } })).text).toBe('Done.');
});

test('a budget is not passed in silence on a gateway that reports no usage', async () => {
  const { fail, gateway } = await createWorld('server', (_, __, response) => {
    sendEvent(response, 'response.output_item.done', { item: idle() });
    sendEvent(response, 'response.completed', { response: { id: 'r' } });
    response.end();
  });
  const error = await fail({ budget: { tokens: 1000 } });
  expect(error).toMatchObject({ code: 'cost_unknown', message: expect.stringContaining('reports no usage') });
  expect([gateway.requests.length, error.costUsd]).toEqual([1, undefined]);
});

test.each([
  ['responses', (tokens) => tokens > 5000],
  ['chat', (tokens) => tokens > 5000],
  ['anthropic', (tokens) => tokens === 100],
])('%s: cut replies are estimated, say so, and spend the budget', async (api, isLikelyInput) => {
  const { run, fail } = await createWorld('server', [[]]);
  const cut = (_, __, response) => cutReply(response, [say('word '.repeat(800))]);
  const first = await gatewayOn(api, (...request) => (request[1] === 0 ? [say('Done.')] : cut(...request)));
  const options = { providers: chainOf({ first }, { stream_max_retries: 6 }), models: { 'gpt-5.5': { price } } };
  expect(await run(options)).not.toHaveProperty('isEstimate');

  const error = await fail({ ...options, budget: { usd: 10 } });
  expect(error).toMatchObject({ code: 'budget_spent', isEstimate: true, usage: { outputTokens: 1000 } });
  expect([first.requests.length, isLikelyInput(error.usage.inputTokens)]).toEqual([2, true]);
});

test("a cancelled reply is estimated, at the gateway's own rate if no other is known", async () => {
  const { run } = await createWorld('server', (_, index, response) => {
    if (index === 0) return streamReply(response, [idle()], usageOf({ cost: 1.1 }));
    sendEvent(response, 'response.output_text.delta', { delta: 'Half a reply' });
  });
  const stop = new AbortController();
  const onEvent = ({ type }) => type === 'text_delta' && stop.abort();
  const { usage, costUsd, isEstimate, events } = await run({ model: 'my-own-model', signal: stop.signal }, onEvent);
  expect([usage.outputTokens, isEstimate, events.at(-1).isEstimate]).toEqual([13, true, true]);
  expect(costUsd).toEqual(near((usage.inputTokens + usage.outputTokens) / 100));
});

describe('on a provider that only Codex can reach', () => {
  async function directWorld(transport, replies) {
    // A warm server would have read its login already.
    const editConfig = (config) =>
      `${config.replace('stream_max_retries = 0', 'stream_max_retries = 1')}requires_openai_auth = true\n`;
    const world = await createWorld(transport === 'server' ? 'default' : transport, replies, { editConfig });
    writeFileSync(join(world.home.codexHome, 'auth.json'), '{"OPENAI_API_KEY":"sk-login"}');
    return world;
  }
  const models = { 'gpt-5.5': { price } };

  test.each(wires)("%s gives the model and the cost from Codex's usage", async (transport) => {
    const { run, gateway } = await directWorld(transport, [[idle()], [say('Done.')]]);
    const { model, costUsd, isEstimate } = await run({ models });
    expect([model, costUsd, isEstimate]).toEqual(['gpt-5.5', near(2 * REPLY_COST), undefined]);
    expect(gateway.requests[0].headers.authorization).toBe('Bearer sk-login');
  });

  test.each(wires)('%s estimates each cut reply by the request before it', async (transport) => {
    const { fail } = await directWorld(transport, (_, index, response) =>
      index === 0 ? [idle()] : cutReply(response, [say('Half a')]),
    );
    const spent = { isEstimate: true, usage: { inputTokens: 100 + 2 * 107 } };
    const replies = [];
    const error = await fail(
      { models, replyEvents: true },
      (event) => event.type === 'reply_end' && replies.push(event),
    );
    expect(error).toMatchObject({ ...spent, costUsd: near(REPLY_COST + 2 * 0.071) });
    expect(replies.map(({ costUsd }) => costUsd)).toEqual([REPLY_COST, 0.071, 0.071].map(near));
  });

  test.each(wires)('%s books nothing for an error that comes in place of a reply', async (transport) => {
    const errors = [
      { code: 'rate_limit_exceeded', message: 'Rate limit reached for gpt-5.5. Please try again in 10ms.' },
      { code: 'context_length_exceeded', message: 'Your input exceeds the context window of this model.' },
    ];
    const { fail } = await directWorld(transport, (_, index, response) => {
      if (index === 0) return [idle()];
      sendEvent(response, 'response.failed', { response: { error: errors[index - 1] } });
      response.end();
    });
    const { code, usage, isEstimate } = await fail({ models });
    expect([code, usage.inputTokens, isEstimate]).toEqual(['context_window', 100, undefined]);
  });

  test('a budget stops the turn with at most one more request, and spares one that is done', async () => {
    // The one more request is never answered, as a real model takes longer than the interrupt.
    const { run, fail, gateway } = await directWorld('server', (body, index) => {
      if (JSON.stringify(body).includes('Finish.')) return [say('Done.')];
      return index < 3 ? [idle()] : undefined;
    });
    const error = await fail({ models, budget: { usd: 3 * REPLY_COST } });
    expect(error).toMatchObject({ category: 'budget', costUsd: near(3 * REPLY_COST) });
    expect(gateway.requests.length).toBeLessThanOrEqual(4);
    expect((await run({ threadId: error.threadId, prompt: 'Finish.', budget: { requests: 1 } })).text).toBe('Done.');
  });

  test('a budget is refused without a price, and on exec', async () => {
    const server = await directWorld('server', [[say('Wrong.')]]);
    expect((await server.fail({ model: 'my-own-model', budget: { usd: 1 } })).category).toBe('config');
    const exec = await directWorld('exec', [[say('Wrong.')]]);
    expect((await exec.fail({ budget: { tokens: 1 } })).message).toContain("transport: 'exec'");
    expect([...server.gateway.requests, ...exec.gateway.requests]).toEqual([]);
  });
});
