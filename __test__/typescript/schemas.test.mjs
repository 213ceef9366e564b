// Standard Schemas check and transform the output and a tool's arguments.
import { readFileSync } from 'node:fs';

import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { runCodexTurn } from 'codex-host';
import { say } from 'codex-host/testing';
import * as v from 'valibot';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';

import { clientOf, tool } from '../bridge/client.mjs';
import { createWorld, observe } from '../support/world.mjs';

const staysInside = (path) => !path.includes('..');
const toDate = (text) => new Date(text);

const schemas = {
  Zod: z.object({
    path: z.string().refine(async (path) => staysInside(path)),
    at: z.string().transform(toDate),
    limit: z.number().default(10),
    note: z.string().optional(),
    verdict: z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('pass') }),
      z.object({ kind: z.literal('fail'), why: z.string().optional() }),
    ]),
  }),
  Valibot: toStandardJsonSchema(
    v.object({
      path: v.pipe(v.string(), v.check(staysInside)),
      at: v.pipe(v.string(), v.transform(toDate)),
      limit: v.optional(v.number(), 10),
      note: v.optional(v.string()),
      verdict: v.variant('kind', [
        v.object({ kind: v.literal('pass') }),
        v.object({ kind: v.literal('fail'), why: v.optional(v.string()) }),
      ]),
    }),
  ),
  ArkType: type({
    path: type('string').narrow(staysInside),
    at: type('string').pipe(toDate),
    limit: 'number = 10',
    'note?': 'string',
    verdict: type({ kind: "'pass'" }).or({ kind: "'fail'", 'why?': 'string' }),
  }),
};

const written = { path: 'a/b', at: '2026-01-02', verdict: { kind: 'fail' } };
const strictlyWritten = { ...written, limit: null, note: null, verdict: { kind: 'fail', why: null } };
const parsed = { ...written, at: new Date('2026-01-02'), limit: 10 };

test.each(Object.keys(schemas))("%s checks and transforms a tool's arguments", async (library) => {
  const execute = vi.fn(() => 'Read.');
  const client = await clientOf([tool('read', execute, schemas[library])]);
  const refused = await client.callTool({ name: 'read', arguments: { ...written, path: '../x' } });
  expect(refused).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('- arguments/path: ') }] });

  await client.callTool({ name: 'read', arguments: written });
  expect(execute.mock.calls.map(([args]) => args)).toEqual([parsed]);
});

test('each library checks and transforms the output, and a refusal ends the events and the log', async () => {
  let answer;
  const { server, home } = await createWorld('server', () => [say(answer)]);
  const thread = await server.openThread({ cwd: home.cwd, model: 'gpt-5.5' });
  const activityLog = { dir: home.root, name: 'turn' };
  const ask = (outputSchema) =>
    observe((listen) => thread.runTurn({ prompt: 'Go.', outputSchema, activityLog }, listen));

  for (const schema of Object.values(schemas)) {
    answer = `\`\`\`json\n${JSON.stringify(strictlyWritten)}\n\`\`\``;
    expect((await ask(schema)).result.output).toEqual(parsed);

    answer = JSON.stringify({ ...strictlyWritten, path: '../x' });
    const { error, events } = await ask(schema);
    expect(error).toMatchObject({ code: 'invalid_output', text: answer, message: expect.stringContaining('"/path"') });
    expect(events.at(-1)).toMatchObject({ type: 'error', code: 'invalid_output' });
    expect(readFileSync(error.activityLogPath, 'utf8')).toContain('does not match outputSchema');
  }

  // Its JSON Schema would refuse each of these.
  answer = '{"name":"Ada","code":" abc ","count":-1}';
  const lenient = {
    name: z.string().regex(/^[a-z]+$/i),
    code: z.string().trim().max(3),
    count: z.int().min(0).catch(0),
  };
  expect((await ask(z.object(lenient))).result.output).toEqual({ name: 'Ada', code: 'abc', count: 0 });

  answer = '{"link":"not a url"}';
  expect((await ask(z.object({ link: z.url() }))).error.code).toBe('invalid_output');
  const throwing = z.object({ link: z.string().transform((link) => new URL(link)) });
  expect((await ask(throwing)).error.message).toContain('Invalid URL');

  const aborter = new AbortController();
  const endless = z.object({}).refine(() => new Promise(() => aborter.abort()));
  const cancelled = await thread.runTurn({ prompt: 'Go.', outputSchema: endless, signal: aborter.signal });
  expect([cancelled.stopReason, cancelled.output]).toEqual(['cancel', undefined]);
});

test('a stream on exec gives the transformed output, for a root that is no object', async () => {
  const { stream } = await createWorld('exec', [[say('{"value":["2026-01-02"]}')]]);
  const { output } = await stream({ outputSchema: z.array(z.string().transform(toDate)) }).result;
  expect(output).toEqual([parsed.at]);
});

test.each([
  [v.object({}), 'Wrap it in toStandardJsonSchema()'],
  [z.object({ at: z.date() }), 'such as a string for a date'],
])('a schema that has no JSON Schema is refused with the cure', async (outputSchema, cure) => {
  await expect(runCodexTurn({ prompt: 'Go.', outputSchema, codexPath: '/nowhere' })).rejects.toThrow(cure);
});
