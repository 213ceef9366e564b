// An option of a server, a thread or a turn is applied or refused wherever it is given.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { runCodexTurn, startCodexServer } from 'codex-host';
import { call, say, shell } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { callsOf, createWorld, observe } from '../support/world.mjs';

const prompt = 'Go.';
const model = 'gpt-5.5';
const toolThat = (execute) => ({
  name: 'note',
  description: 'Takes a note.',
  inputSchema: { type: 'object' },
  execute,
});
const refusal = (message) => expect.objectContaining({ name: 'TypeError', message: expect.stringMatching(message) });

test('an option that cannot hold where it is given names its place', async () => {
  const { options, server, gateway, home } = await createWorld('server', [[say('Wrong.')]]);
  const thread = await server.openThread({ guard() {}, tools: [toolThat(() => 'One.')] });
  const cases = [
    [() => startCodexServer({ ...options, timeouts: { hardMs: 1 } }), /`timeouts` belongs to a turn/],
    [() => startCodexServer({ ...options, prompt }), /`prompt` belongs to a turn/],
    [() => startCodexServer({ ...options, threadId: thread.id }), /`threadId` belongs to the thread/],
    [() => startCodexServer({ ...options, transport: 'exec' }), /does not take `transport: 'exec'`/],
    [() => startCodexServer({ ...options, sandbox: 'open' }), /`sandbox`/],
    [() => server.runTurn({ prompt, codexHome: home.root }), /`codexHome` belongs to the server/],
    [() => server.runTurn({ prompt, transport: 'exec' }), /`transport` can only be 'server'/],
    [() => server.openThread({ codexPath: 'codex' }), /`codexPath` belongs to the server/],
    [() => server.openThread({ signal: AbortSignal.abort() }), /`signal` belongs to a turn/],
    [() => thread.runTurn({ prompt, codexHome: home.root }), /`codexHome` belongs to the server/],
    [() => thread.runTurn({ prompt, cwd: home.root }), /`cwd` belongs to the thread/],
    [() => thread.runTurn({ prompt, sandbox: 'danger-full-access' }), /`sandbox` belongs to the thread/],
    [() => thread.runTurn({ prompt, env: { A: '1' } }), /`env` belongs to the thread/],
    [() => thread.runTurn({ prompt, threadId: crypto.randomUUID() }), /`threadId` belongs to the thread/],
    [() => thread.runTurn({ prompt, guard() {} }), /`guard` belongs to the thread/],
    [() => thread.runTurn({ prompt, tools: [toolThat(() => 'Two.')] }), /`tools` belongs to the thread/],
    [() => thread.runTurn({ prompt, tools: [] }), /`tools` belongs to the thread/],
  ];
  for (const [attempt, message] of cases) await expect(attempt()).rejects.toEqual(refusal(message));
  expect(gateway.requests).toEqual([]);
});

test("a turn may repeat its server's and its thread's options", async () => {
  const { options, server } = await createWorld('server', () => [say('Done.')]);
  const execute = () => 'Noted.';
  const shared = { model, guard() {}, protectedPaths: [] };
  const own = () => ({ ...shared, tools: [toolThat(execute)] });
  expect(await server.runTurn({ ...options, transport: 'server', model, prompt })).toMatchObject({ text: 'Done.' });

  const thread = await server.openThread({ ...own(), config: { hide_agent_reasoning: true, model_verbosity: 'low' } });
  const config = { model_verbosity: 'low', hide_agent_reasoning: true };
  const repeated = { ...options, ...own(), config, writableRoots: [], prompt };
  expect(await thread.runTurn({ ...repeated, threadId: thread.id })).toMatchObject({ text: 'Done.' });

  const fork = await thread.fork();
  await expect(fork.runTurn({ ...repeated, threadId: thread.id })).rejects.toEqual(refusal(/`threadId`/));
  expect(await fork.runTurn(repeated)).toMatchObject({ text: 'Done.', threadId: fork.id });
});

test("a server's functions are defaults, each by itself", async () => {
  const asked = [];
  const guardNamed = (who) => (action) => void asked.push(`${who} ${action.name}`);
  const replies = [1, 2].flatMap(() => [[call('note', {}, { namespace: 'mcp__host_tools' })], [say('Done.')]]);
  const world = await createWorld('server', replies, {
    guard: guardNamed('server'),
    tools: [toolThat(() => 'Server.')],
  });

  expect(callsOf((await world.run({ tools: [toolThat(() => 'Turn.')] })).events)).toMatchObject([{ text: 'Turn.' }]);
  expect(callsOf((await world.run({ guard: guardNamed('turn') })).events)).toMatchObject([{ text: 'Server.' }]);
  expect(asked).toEqual(['server note', 'turn note']);
});

test('options and tools may be instances of a class', async () => {
  const replies = [[shell('touch written')], [call('note', {}, { namespace: 'mcp__host_tools' })], [say('Done.')]];
  const { options, home } = await createWorld('exec', replies);
  class Note {
    name = 'note';
    description = 'Takes a note.';
    inputSchema = { type: 'object' };
    answer = 'Noted.';
    execute() {
      return this.answer;
    }
  }
  class Turn {
    get sandbox() {
      return 'workspace-write';
    }
    guard({ kind }) {
      return { block: kind === 'command' };
    }
  }
  const turn = Object.assign(new Turn(), options, { prompt, model, tools: [new Note()] });
  const { events } = await observe((listen) => runCodexTurn(turn, listen));
  expect(callsOf(events)).toMatchObject([{ result: { isError: true } }, { text: 'Noted.' }]);
  expect(existsSync(join(home.cwd, 'written'))).toBe(false);
});
