import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';

import { cutReply, refuse, say, sendEvent, shell, think } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { listen } from '../check/setting.mjs';
import { createWorld, wires } from '../support/world.mjs';
import { runFlakyTurns } from './flaky.mjs';
import { apis, chainOf, gatewayOn, keyOf, messagesOf, noticesOf, refuseFor } from './gateways.mjs';

const pairs = apis.flatMap((first) => apis.map((second) => [first, second]));
const everything = (gateway) => JSON.stringify(gateway.requests);

/** The sealed reasoning that a gateway was sent back, which is what it had issued. */
const sealsOf = (gateway) =>
  [...everything(gateway).matchAll(/"(?:signature|encrypted_content)":"([^"]+)"/g)].map(([, seal]) => seal);

/** The first gateway serves one request and fails the next, the second ends that turn, and the first a later one. */
async function failOver({ run, home }, [firstApi, secondApi], fail) {
  const log = `${firstApi}-${secondApi}.log`;
  const work = (name) => [
    { ...think(`Thoughts of ${name}.`), encrypted_content: `sealed-by-${name}` },
    shell(`echo ${name} >> ${log}`),
  ];
  const first = await gatewayOn(firstApi, (_, index, response) => {
    if (index === 1) return fail(response, [say('Half an answer'), shell(`echo cut >> ${log}`)]);
    return index === 0 ? work('first') : [say('Back.')];
  });
  const second = await gatewayOn(secondApi, [work('second'), [say('Done.')]]);
  const options = { providers: chainOf({ first, second }), sandbox: 'danger-full-access' };
  const result = await run(options);

  expect(result).toMatchObject({ text: 'Done.', model: 'second-model', provider: { id: 'second' } });
  expect(readFileSync(join(home.cwd, log), 'utf8')).toBe('first\nsecond\n');
  expect(noticesOf(result.events, 'retry')).toEqual([expect.stringMatching(/"first".*Switching to provider "second"/)]);
  expect(second.requests.map(({ body }) => body.model)).toEqual(['second-model', 'second-model']);

  const later = async () => (await run({ ...options, threadId: result.threadId })).text;
  await expect.poll(later, { interval: 3000, timeout: 60_000 }).toBe('Back.');
  expect([...first.refusals, ...second.refusals]).toEqual([]);
  for (const [own, other, id] of [
    [first, second, 'first'],
    [second, first, 'second'],
  ]) {
    expect(everything(own)).toContain(keyOf(id));
    expect(sealsOf(own).length > 0 || own.api === 'chat').toBe(true);
    expect([keyOf(id), ...sealsOf(own)].filter((secret) => everything(other).includes(secret))).toEqual([]);
  }
  return result;
}

test.each(pairs)('%s fails over to %s before the first byte, and back on a later turn', async (...pair) => {
  const world = await createWorld('server', [[]]);
  const { events } = await failOver(world, pair, (response) => refuseFor(response, 503, 0));
  expect(messagesOf(events)).toEqual(['Done.']);
});

// Together, because each waits out its first gateway's rest.
test('each pair of dialects fails over in mid-stream, and back on a later turn', async () => {
  const world = await createWorld('server', [[]]);
  for (const { events } of await Promise.all(pairs.map((pair) => failOver(world, pair, cutReply)))) {
    expect(messagesOf(events)).toEqual([expect.stringMatching(/Half an answer$/), 'Done.']);
  }
});

describe.each(wires)('%s', (transport) => {
  test('text of an abandoned attempt is marked, and is neither the answer nor history', async () => {
    const { run } = await createWorld(transport, [[]]);
    const first = await gatewayOn('chat', (_, __, response) => cutReply(response, [say('Half an answer')]));
    const second = await gatewayOn('anthropic', [[say('Checking.'), shell('true')], [say('Done.')]]);
    const { text, events } = await run({ providers: chainOf({ first, second }) });

    // Exec shows only whole messages.
    const abandoned = transport === 'server' ? ['abandoned: Half an answer'] : [];
    expect([text, messagesOf(events)]).toEqual(['Done.', [...abandoned, 'Checking.', 'Done.']]);
    expect(everything(second)).not.toContain('Half an answer');
  });

  test("a gateway of config.toml can have fallbacks, which get nothing of that provider's", async () => {
    const secrets =
      'env_key = "OWN_KEY"\nhttp_headers = { X-Team = "own-header" }\nquery_params = { a = "own-query" }\n';
    const { run, gateway } = await createWorld(transport, (_, __, response) => refuse(response, 500), {
      editConfig: (config) => config + secrets,
      env: { OWN_KEY: 'own-key' },
    });
    const spare = await gatewayOn('responses', [[say('Done.')]]);
    const providers = { providers: { spare: { base_url: spare.baseUrl } }, fallbacks: [{ provider: 'spare' }] };
    const { text, events } = await run({ providers });

    expect([text, spare.requests[0].body.model, noticesOf(events, 'warning')]).toEqual(['Done.', 'gpt-5.5', []]);
    expect(
      everything(gateway)
        .match(/own-\w+/g)
        .toSorted(),
    ).toEqual(['own-header', 'own-key', 'own-query']);
    expect(everything(spare)).not.toMatch(/own-|x-relay-token/);
  });

  test("retries are the relay's alone, and the error has the gateway's status, words and Retry-After", async () => {
    const { attempt } = await createWorld(transport, [[]]);
    const only = await gatewayOn('responses', (_, index, response) =>
      refuseFor(response, 429, index < 2 ? 0 : 17, 'Slow down, please.'),
    );
    const providers = chainOf({ only }, { request_max_retries: 2, stream_max_retries: 2 });
    const { error, events } = await attempt({ providers });

    expect(error).toMatchObject({ category: 'rate_limit', httpStatus: 429, retryAfterMs: 17_000, retryable: true });
    expect(error.message).toContain('Slow down, please.');
    expect([only.requests.length, noticesOf(events, 'retry').length]).toEqual([3, 2]);
  });
});

test.each([
  ['a rate limit', (response) => refuse(response, 429)],
  ['a spent quota', (response) => refuse(response, 429, { code: 'insufficient_quota' })],
  ['no credit', (response) => refuse(response, 402)],
  ['a dropped connection', (response) => void response.destroy()],
  ['an error in the stream', (response) => sendEvent(response, 'error', { error: { type: 'overloaded_error' } })],
  ['silence', () => {}],
  ['silence in mid-stream', (response) => sendEvent(response, 'response.created', { response: {} })],
])('after %s the next gateway answers, and the first rests in the next turn', async (_, fail) => {
  const { run } = await createWorld('server', [[]]);
  const first = await gatewayOn('responses', (_body, _index, response) => fail(response));
  const second = await gatewayOn('chat', [[say('Done.')]]);
  const providers = chainOf({ first, second });
  providers.providers.first.stream_idle_timeout_ms = 1000;
  await run({ providers });
  const { events } = await run({ providers });

  expect([first.requests.length, second.requests.length]).toEqual([1, 2]);
  expect(noticesOf(events, 'retry')).toEqual([expect.stringMatching(/"first" is resting.*"second"/)]);
});

test('a gateway that never completes a connection is waited for once', async () => {
  const { run } = await createWorld('server', [[]]);
  let connections = 0;
  const silent = createServer((socket) => {
    connections++;
    socket.resume().on('error', () => {});
  });
  silent.closeAllConnections = () => {};
  const dead = { baseUrl: `https://${await listen(silent)}/v1` };
  const providers = chainOf({ dead, live: await gatewayOn('chat', [[say('Done.')]]) });

  expect(noticesOf((await run({ providers })).events, 'retry')).toEqual([expect.stringContaining('timed out')]);
  expect(noticesOf((await run({ providers })).events, 'retry')).toEqual([expect.stringContaining('is resting')]);
  expect(connections).toBeGreaterThan(0);
});

test.each([
  [400, 'invalid_request'],
  [401, 'unauthorized'],
])('a request that the first gateway refuses with %i is not passed on', async (status, code) => {
  const { fail } = await createWorld('server', [[]]);
  const first = await gatewayOn('chat', (_, __, response) => refuse(response, status, { message: 'No.' }));
  const second = await gatewayOn('chat', [[say('Wrong.')]]);
  const error = await fail({ providers: chainOf({ first, second }, { request_max_retries: 3 }) });

  expect(error).toMatchObject({ code, httpStatus: status, retryable: false });
  expect([first.requests.length, second.requests.length]).toEqual([1, 0]);
});

test("a fallback's refused key is a warning while another gateway answers, and else the error", async () => {
  const { run, fail } = await createWorld('server', [[]]);
  const down = await gatewayOn('chat', (_, __, response) => refuseFor(response, 503, 0, 'Down.'));
  const locked = await gatewayOn('chat', (_, __, response) => refuse(response, 401, { message: 'Bad key.' }));
  const live = await gatewayOn('chat', [[say('Done.')]]);

  const { events } = await run({ providers: chainOf({ down, locked, live }) });
  expect(noticesOf(events, 'warning')).toEqual([expect.stringMatching(/"locked".*401: Bad key/)]);
  const error = await fail({ providers: chainOf({ down, locked }) });
  expect(error).toMatchObject({ category: 'auth', message: expect.stringMatching(/"locked".*Bad key.*"down".*Down/) });
});

test("a fallback's refusal goes to no further fallback, and leaves the first gateway its retries", async () => {
  const { run } = await createWorld('server', [[]]);
  const first = await gatewayOn('chat', (_, index, response) => (index ? [say('Done.')] : refuse(response, 500)));
  const picky = await gatewayOn('chat', (_, __, response) => refuse(response, 400, { message: 'No.' }));
  const last = await gatewayOn('chat', [[say('Wrong.')]]);
  const { text, events } = await run({ providers: chainOf({ first, picky, last }, { request_max_retries: 1 }) });
  expect([text, last.requests, noticesOf(events, 'warning')]).toEqual(['Done.', [], [expect.stringContaining('400')]]);
});

test('a cut stream has retries of its own, and its usage of zero does not spoil the cost', async () => {
  const { run } = await createWorld('server', [[]]);
  const zero = { input_tokens: 0, output_tokens: 0, total_tokens: 0 };
  const only = await gatewayOn('anthropic', (_, index, response) =>
    index ? [say('Done.')] : cutReply(response, [say('Half')], zero),
  );
  const providers = chainOf({ only }, { stream_max_retries: undefined });
  const { text, costUsd } = await run({ providers, model: 'claude-sonnet-4-6', budget: { usd: 1 } });
  expect([text, costUsd > 0]).toEqual(['Done.', true]);
});

test('only listed gateways are used, and one that cannot be is refused before any request', async () => {
  const { fail } = await createWorld('server', [[]]);
  const first = await gatewayOn('chat', (_, __, response) => refuse(response, 503));
  const unlisted = await gatewayOn('chat', [[say('Wrong.')]]);
  const providers = chainOf({ first, unlisted });

  for (const [change, cause] of [
    [{ fallbacks: [{ provider: 'typo' }] }, /"typo"/],
    [{ fallbacks: ['unlisted'] }, /write fallbacks as/],
    [{ providers: { ...providers.providers, unlisted: { base_url: unlisted.baseUrl, env_key: 'UNSET' } } }, /UNSET/],
    [{ providers: { ...providers.providers, first: { base_url: first.baseUrl, aws: {} } } }, /cannot have fallbacks/],
  ]) {
    expect((await fail({ providers: { ...providers, ...change } })).message).toMatch(cause);
  }
  expect(first.requests).toEqual([]);
  expect((await fail({ providers: { ...providers, fallbacks: [] } })).code).toBe('overloaded');
  expect(unlisted.requests).toEqual([]);
});

test('turns on three gateways that each fail a fifth of their requests all complete, once, at the right cost', async () => {
  const { server, home } = await createWorld('server', [[]]);
  const { problems, failures } = await runFlakyTurns({ server, cwd: home.cwd, turns: 16, seed: 1 });
  expect(problems).toEqual([]);
  expect(failures).toBeGreaterThan(5);
});
