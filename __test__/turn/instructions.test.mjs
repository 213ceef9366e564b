// Long instructions that change a little: the model is sent the change alone.
import { say, shell, streamReply } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { createStage } from '../person/support.mjs';
import { createWorld, wires } from '../support/world.mjs';

const RULES = Array.from({ length: 300 }, (_, number) => `Rule ${number}.`).join('\n');
const ending = (fruit) => `${RULES}\nEat ${fruit}.`;

/** The first rule, and each mention of a fruit, as the model last read them. */
const toldTo = ({ requests }) => JSON.stringify(requests.at(-1).body.input).match(/Rule 0\.|[+-]?Eat \w+/g);
const CHANGES = ['Rule 0.', 'Eat apples', '-Eat apples', '+Eat pears', '-Eat pears', '+Eat plums'];

test.each(wires)('%s: a resumed thread gets each change once', async (transport) => {
  const { run, gateway } = await createWorld(transport, [[say('Done.')]]);
  const { threadId } = await run({ instructions: ending('apples') });
  for (const fruit of ['pears', 'pears', 'plums']) await run({ threadId, instructions: ending(fruit) });
  expect(toldTo(gateway)).toEqual(CHANGES);
});

test.each([false, true])('a turn changes those of an open thread (ephemeral: %s)', async (ephemeral) => {
  const { open, gateway } = await createStage();
  const thread = await open({ instructions: ending('apples'), ephemeral });
  for (const fruit of ['pears', 'pears', 'plums']) await thread.runTurn({ prompt: 'Go.', instructions: ending(fruit) });
  expect(toldTo(gateway)).toEqual(CHANGES);
});

const GUARDED = { guard() {} };

test.each([{}, { ephemeral: true }, GUARDED])("a turn's instructions hold after a compaction (%o)", async (options) => {
  const { open, gateway } = await createStage();
  const thread = await open({ instructions: ending('apples'), ...options });
  await thread.runTurn({ prompt: 'Go.', instructions: ending('pears') });
  await thread.compact();
  await thread.runTurn({ prompt: 'Go.' });
  await thread.runTurn({ prompt: 'Go.' });
  expect(toldTo(gateway)).toEqual(CHANGES.slice(0, 4));
});

test.each([{}, GUARDED])("a turn's instructions come back after a compaction in it (%o)", async ({ guard }) => {
  const full = { input_tokens: 265_000, output_tokens: 1, total_tokens: 265_001 };
  const replies = [shell('true'), say('The gist.'), shell('true')];
  const { server, gateway } = await createWorld('server', (_, index, response) =>
    index === 0 ? streamReply(response, [replies[0]], full) : [replies[index] ?? say('Done.')],
  );
  const thread = await server.openThread({ model: 'gpt-5.5', instructions: ending('apples'), guard });
  await thread.runTurn({ prompt: 'Go.', instructions: ending('pears') });
  expect(JSON.stringify(gateway.requests.at(-1).body.input)).toContain('The gist.');
  // Only a hook is in time for the very next request.
  if (guard) expect(toldTo({ requests: gateway.requests.slice(0, 3) })).toEqual(CHANGES.slice(0, 4));
  expect(toldTo(gateway)).toEqual(CHANGES.slice(0, 4));
  await thread.runTurn({ prompt: 'Go.', instructions: ending('plums') });
  expect(toldTo(gateway)).toEqual(CHANGES);
});

test('the changes still add up after a revert', async () => {
  const { open, gateway } = await createStage();
  const thread = await open({ instructions: ending('apples') });
  await thread.runTurn({ prompt: 'Go.', instructions: ending('pears') });
  const { turnId } = await thread.runTurn({ prompt: 'Go.', instructions: ending('plums') });
  await thread.revert(turnId);
  await thread.runTurn({ prompt: 'Go.' });
  // A change is stored ahead of its turn, so it outlasts the revert.
  expect(toldTo(gateway)).toEqual([...CHANGES, '-Eat plums', '+Eat apples', '-Eat apples', '+Eat plums']);
});
