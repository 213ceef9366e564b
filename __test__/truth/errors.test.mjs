import { readFileSync } from 'node:fs';

import { refuse, say, sendEvent } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { createWorld, models, wires } from '../support/world.mjs';
import { onLogin } from './login.mjs';

const REGION = { code: 'unsupported_country_region_territory', message: 'Country, region, or territory not supported' };
const NO_MODEL = { code: 'model_not_found', message: "The requested model 'gpt-0' does not exist." };

/** The gateway's status and error, then `code`, `category` and `retryable`. */
const REFUSALS = [
  [502, { message: 'upstream returned status 403' }, 'server_error', 'gateway', true],
  [429, { code: 'flex_unavailable', message: 'Flex capacity unavailable.' }, 'flex_unavailable', 'rate_limit', true],
  [400, NO_MODEL, 'model_not_found', 'config', false],
  [403, REGION, 'region_blocked', 'gateway', false],
  [403, { message: 'This project may not do that.' }, 'forbidden', 'auth', false],
  [401, { message: 'No quota for this key.' }, 'unauthorized', 'auth', false],
  [400, { message: 'Unknown parameter: store.' }, 'invalid_request', 'gateway', false],
  [
    429,
    { type: 'insufficient_quota', code: 'insufficient_quota', message: 'No.' },
    'quota_exceeded',
    'rate_limit',
    false,
  ],
  [429, { message: 'Slow down.' }, 'rate_limited', 'rate_limit', true],
  [503, { code: 'server_is_overloaded', message: 'Busy.' }, 'overloaded', 'gateway', true],
  [500, { message: 'Oops.' }, 'server_error', 'gateway', true],
];

// Where Codex asks the provider itself, it puts a sentence of its own in the place of the status for these.
const WITHOUT_STATUS = ['flex_unavailable', 'model_not_found', 'quota_exceeded', 'overloaded'];

describe.each(wires)('%s', (transport) => {
  // The relay reads a gateway's refusal alike for both wires.
  const routes = transport === 'exec' ? ["Codex's login"] : ['a gateway', "Codex's login"];

  test.each(routes)('each refusal by %s has its code and its status', async (route) => {
    let answer;
    const direct = { editConfig: onLogin, env: { CODEX_API_KEY: 'sk-for-a-test' } };
    const script = (_body, _index, response) => answer(response);
    const { attempt } = await createWorld(transport, script, route === 'a gateway' ? {} : direct);

    for (const [status, body, code, category, retryable] of REFUSALS) {
      answer = (response) => refuse(response, status, body);
      const { error, events } = await attempt();
      const expected = { code, category, retryable };
      if (route === 'a gateway' || !WITHOUT_STATUS.includes(code)) expected.httpStatus = status;
      expect(error, error.message).toMatchObject(expected);
      expect(events.at(-1)).toMatchObject({ type: 'error', message: error.message, ...expected });
      if (code !== 'unauthorized') expect(error.message).not.toMatch(/log ?in/i);
    }
  });

  test.each(models)('a failure on $name carries what the model had said', async ({ model, command }) => {
    const { attempt } = await createWorld(transport, (_, index, response) => {
      if (index === 0) return [say('Half of it is done.', 'final_answer'), command('true')];
      sendEvent(response, 'response.created', { response: { id: 'cut' } });
      response.end();
    });
    const { error, events } = await attempt({ model });

    const expected = { code: 'stream_cut', retryable: true, text: 'Half of it is done.' };
    expect([error, events.at(-1)]).toMatchObject([expected, expected]);
  });

  test.each([
    [{ prompt: ' ' }, 'invalid_input'],
    [{ threadId: '01a2d53c-0000-7000-8000-000000000000' }, 'thread_not_found'],
    [{ config: { sandbox_mode: 'nonsense' } }, 'invalid_config'],
    [{ timeouts: { hardMs: 1 } }, 'hard_timeout'],
  ])('%j is %s, which no retry cures', async (turn, code) => {
    const { fail } = await createWorld(transport, () => new Promise(() => {}));
    expect(await fail(turn)).toMatchObject({ code, retryable: false });
  });
});

test('the docs give every code', () => {
  const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
  const variants = /pub enum ErrorCode \{([^}]*)\}/.exec(read('src/event/code.rs'))[1].match(/^ +\w+(?=,)/gm);
  const codes = variants.map((name) =>
    name
      .trim()
      .replace(/\B[A-Z]/g, '_$&')
      .toLowerCase(),
  );
  const docs = read('docs/events.md');
  expect(codes.length).toBeGreaterThan(30);
  expect(codes.filter((code) => !docs.includes(`\n| \`${code}\` |`))).toEqual([]);
});
