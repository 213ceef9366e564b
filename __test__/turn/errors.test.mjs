import { appendFileSync } from 'node:fs';
import { join } from 'node:path';

import { CodexError } from 'codex-host';
import { refuse, say, sendEvent, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { createWorld, gatewayFor, providersOf, transports } from '../support/world.mjs';

const HOUR = 3_600_000;

const status = (code, error) => (response) => refuse(response, code, error);

const failedReply = (error) => (response) => {
  sendEvent(response, 'response.failed', { response: { id: 'resp', error } });
  response.end();
};

describe.each(transports)('%s', (transport) => {
  test.each([
    ['401', status(401, { message: 'Incorrect API key' }), 'auth', /401.*Incorrect API key/],
    ['404', status(404, { message: 'Not Found' }), 'gateway', /404.*\/v1/],
    ['429', status(429), 'rate_limit', /429/],
    ['500', status(500, { message: 'Disk full' }), 'gateway', /500: Disk full/],
    ['400', status(400, { message: 'Invalid model name' }), 'config', /Invalid model name/],
    [
      'a full context',
      failedReply({ code: 'context_length_exceeded', message: 'Too long.' }),
      'context_window',
      /Too long/,
    ],
  ])('%s has its category and its cause', async (_, answer, category, cause) => {
    const { attempt } = await createWorld(transport, (_body, index, response) =>
      index === 0 ? [shell('true')] : answer(response),
    );
    const { error, events } = await attempt();

    expect(error).toBeInstanceOf(CodexError);
    expect(error).toMatchObject({ category, message: expect.stringMatching(cause), threadId: events[0].threadId });
    expect(error.usage.inputTokens).toBe(100);
    expect(events.at(-1)).toMatchObject({ type: 'error', category, message: error.message, code: error.code });
  });

  test.each([0.01, 50])("a usage limit that ends in %d hours says how long to wait, in Codex's zone", async (hours) => {
    const limit = () => ({
      type: 'usage_limit_reached',
      plan_type: 'plus',
      resets_at: Math.round((Date.now() + hours * HOUR) / 1000),
    });
    const { fail } = await createWorld(transport, (_, __, response) => refuse(response, 429, limit()), {
      env: { TZ: 'XYZ-5:30' },
    });
    const { category, retryAfterMs } = await fail();

    expect(category).toBe('rate_limit');
    expect(Math.abs(retryAfterMs - hours * HOUR)).toBeLessThan(61_000);
  });

  test('a rate limit that names a delay gives it', async () => {
    const answer = failedReply({
      code: 'rate_limit_exceeded',
      message: 'Rate limit reached. Please try again in 1.5s.',
    });
    const { fail } = await createWorld(transport, (_, __, response) => answer(response));
    expect(await fail()).toMatchObject({ category: 'rate_limit', retryAfterMs: 1500 });
  });

  test('a refused connection ends, after retries that are notices', async () => {
    const { attempt } = await createWorld(transport, [[]]);
    const down = await gatewayFor([[]]);
    await down.close();
    const { error, events } = await attempt({ providers: providersOf(down, { stream_max_retries: 2 }) });

    expect(error).toMatchObject({ category: 'gateway', message: expect.stringMatching(/unreachable.*base_url/) });
    expect(events.filter(({ kind }) => kind === 'retry').map(({ message }) => message)).toEqual([
      expect.stringMatching(/unreachable.*Trying again \(1\/2\)/),
      expect.stringMatching(/Trying again \(2\/2\)/),
    ]);
  });

  test('a stream that is cut is retried, and its half message is not in the result', async () => {
    const gateway = await gatewayFor((_, index, response) => {
      if (index > 0) return [say('A whole answer.')];
      sendEvent(response, 'response.output_item.added', { output_index: 0, item: { ...say(''), content: [] } });
      sendEvent(response, 'response.output_text.delta', { delta: 'A ha' });
      response.end();
    });
    const { run } = await createWorld(transport, [[]]);
    const { text, events } = await run({ providers: providersOf(gateway, { stream_max_retries: 1 }) });

    const half = transport !== 'exec' ? [{ text: 'A ha' }, { type: 'text_end', abandoned: true }] : [];
    expect(events.slice(1, -3)).toMatchObject([...half, { type: 'notice', kind: 'retry' }]);
    expect(text).toBe('A whole answer.');
  });

  test('an unset key variable is named, unless it looks like a key', async () => {
    const { fail, gateway } = await createWorld(transport, [[]]);
    const withKey = (env_key) => fail({ providers: providersOf(gateway, { env_key }) });
    expect(await withKey('NEVER_SET')).toMatchObject({
      category: 'auth',
      message: expect.stringContaining('NEVER_SET'),
    });
    expect((await withKey('sk-pasted-here')).message).not.toContain('sk-pasted-here');
    expect(gateway.requests).toEqual([]);
  });

  test('an invalid config names its fault, and quotes no line of the file', async () => {
    const { fail, home } = await createWorld(transport, [[]]);
    expect(await fail({ config: { sandbox_mode: 'nonsense' } })).toMatchObject({
      category: 'config',
      message: expect.stringContaining('nonsense'),
    });

    const mistyped = await fail({
      config: { 'model_providers.other': { name: 'other', http_headers: 'sk-mistyped' } },
    });
    expect(mistyped).toMatchObject({ category: 'config', message: expect.stringContaining('http_headers') });
    expect(JSON.stringify([mistyped, mistyped.message])).not.toContain('sk-mistyped');

    appendFileSync(join(home.codexHome, 'config.toml'), 'experimental_bearer_token = "sk-unclosed\n');
    const error = await fail();
    expect(error).toMatchObject({ category: 'config', message: expect.stringMatching(/config.toml.*line \d+/) });
    expect(JSON.stringify([error, error.message])).not.toContain('sk-unclosed');
  });

  test.each(['01a2d53c-0000-7000-8000-000000000000', '--last'])(
    'the thread id %s is a session error',
    async (threadId) => {
      const { fail, gateway } = await createWorld(transport, [[]]);
      expect(await fail({ threadId })).toMatchObject({
        category: 'session',
        message: expect.stringContaining(threadId),
      });
      expect(gateway.requests).toEqual([]);
    },
  );

  test('a thread that is running elsewhere is a session error', async () => {
    let release;
    const { run, fail, gateway } = await createWorld(transport, (_, index) =>
      index === 0 ? [say('One.')] : new Promise((resolve) => (release = resolve)),
    );
    const { threadId } = await run();
    const running = run({ threadId });
    await expect.poll(() => gateway.requests.length).toBe(2);

    expect((await fail({ threadId })).category).toBe('session');
    release([say('Two.')]);
    expect((await running).text).toBe('Two.');
  });
});
