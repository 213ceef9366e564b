// The host's functions run in the async context of whoever asked for the turn.
import { AsyncLocalStorage } from 'node:async_hooks';

import { call, say, shell } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { tool } from '../bridge/client.mjs';
import { createStage } from '../person/support.mjs';
import { createWorld } from '../support/world.mjs';

const storage = new AsyncLocalStorage();
const whose = tool('whose', () => String(storage.getStore()));
const askWhose = () => call('whose', {}, { namespace: 'mcp__host_tools' });
const QUESTION = { id: 'colour', header: 'Colour', question: 'Which?', options: [{ label: 'teal', description: 'A' }] };

test("a server's tools, guard and handlers get each turn's context, also on an opened thread and its fork", async () => {
  const seen = [];
  const noting = (name, answer) => () => (seen.push(`${storage.getStore()} ${name}`), answer);
  const defaults = {
    tools: [tool('whose', noting('tool', 'Yours.'))],
    guard: noting('guard'),
    onApproval: noting('onApproval', 'decline'),
    onQuestion: noting('onQuestion', {}),
  };
  const { server, open, plan } = await storage.run('starter', () => createStage(defaults));
  const thread = await storage.run('opener', open);
  const fork = await storage.run('forker', () => thread.fork());
  const turn = () => ({
    prompt: plan(
      askWhose(),
      shell('true', { sandbox_permissions: 'require_escalated', justification: 'Why.' }),
      call('request_user_input', { questions: [QUESTION] }),
    ),
  });

  const stream = storage.run('b', () => fork.streamTurn(turn()));
  await Promise.all([
    storage.run('a', () => thread.runTurn(turn(), noting('onEvent'))),
    storage.run('reader', () => stream.result),
    storage.run('c', () => server.runTurn({ ...turn(), model: 'gpt-5.5', sandbox: 'workspace-write' })),
  ]);
  await thread.runTurn(turn());

  const names = ['guard', 'onApproval', 'onQuestion', 'tool'];
  const expected = ['a', 'b', 'c', 'undefined'].flatMap((caller) => names.map((name) => `${caller} ${name}`));
  expect(new Set(seen)).toEqual(new Set([...expected, 'a onEvent']));
});

test('so does a tool on exec', async () => {
  const { run, gateway } = await createWorld('exec', [[askWhose()], [say('Done.')]]);
  await storage.run('the-caller', () => run({ tools: [whose] }));
  expect(JSON.stringify(gateway.requests[1].body.input)).toContain('the-caller');
});
