// Any schema is sent in a form that OpenAI's strict mode takes, and the answer comes back in the host's.
import Ajv from 'ajv/dist/2020.js';
import { say, startGateway } from 'codex-host/testing';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';

import { createWorld } from '../support/world.mjs';
import { generated, together } from './cases.mjs';

const conforms = (schema, value) => new Ajv({ strict: false, code: { optimize: false } }).validate(schema, value);

test("a generated schema passes the strict rules, and a conforming answer has the host's shape", async () => {
  let answer;
  const { server, home, gateway } = await createWorld('server', () => [say(JSON.stringify(answer))]);
  const thread = await server.openThread({ cwd: home.cwd, model: 'gpt-5.5' });
  const cases = fc.sample(generated, { seed: 23, numRuns: 100 });
  const batches = [0, 50].map((start) => together(cases.slice(start, start + 50)));
  const roots = cases.slice(0, 10).map((one) => (one.isObject ? one : { ...one, answer: { value: one.answer } }));

  for (const one of [...batches, ...roots]) {
    answer = one.answer;
    const { output } = await thread.runTurn({ prompt: 'Go.', outputSchema: one.schema });
    const { strict, schema } = gateway.requests.at(-1).body.text.format;
    expect([strict, conforms(schema, answer)]).toEqual([true, true]);
    expect(output).toEqual(one.value);
  }
  expect(gateway.refusals).toEqual([]);
});

const closed = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

test.each([
  ['responses', '/responses', (format) => ({ input: [], text: { format } })],
  ['chat', '/chat/completions', (json_schema) => ({ messages: [], response_format: { json_schema } })],
])('the scripted gateway refuses a schema that is not strict, on %s', async (api, path, bodyOf) => {
  const gateway = await startGateway([[say('{}')]], { api });
  onTestFinished(() => gateway.close());
  async function send(schema, strict = true) {
    const body = JSON.stringify({ model: 'any', ...bodyOf({ name: 'out', strict, schema }) });
    const response = await fetch(gateway.baseUrl + path, { method: 'POST', body });
    return response.ok ? 'taken' : (await response.json()).error.message;
  }

  const text = { type: 'string' };
  expect(await send(closed({ a: text }))).toBe('taken');
  expect(await send({ type: 'object' }, false)).toBe('taken');
  expect(await send({ type: 'object' })).toContain('additionalProperties');
  expect(await send({ ...closed({ a: text }), required: [] })).toContain("lacks 'a'");
  expect(await send({ anyOf: [closed({})] })).toContain('the root');
  expect(await send(closed({ a: { oneOf: [text] } }))).toContain("'oneOf' is not permitted");
  expect(await send(closed({ a: { ...text, format: 'uri' } }))).toContain("'uri'");
  expect(await send(closed({ a: { ...text, enum: ['5"'] } }))).toContain('string literals');
  expect(await send(closed({ a: { ...text, const: 'a'.repeat(120_000) } }))).toContain('120000 characters');
  expect(await send(closed({ a: {} }))).toContain("'type'");
});
