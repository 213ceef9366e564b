// Threads that version 0.1.0 began, on each of its transports, resumed with the real Codex.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { say } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { createWorld, gatewayFor, providersOf, transports } from '../support/world.mjs';
import { jsonLines, readFixture } from './fixtures.mjs';

/** Puts a thread where Codex keeps it, and gives its id. */
function storeThread(home, name) {
  const rollout = readFixture(`threads/${name}.jsonl`, { root: home.root });
  const { id, timestamp } = jsonLines(rollout)[0].payload;
  const folder = join(home.codexHome, 'sessions', ...timestamp.slice(0, 10).split('-'));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `rollout-${timestamp.slice(0, 19).replaceAll(':', '-')}-${id}.jsonl`), rollout);
  return id;
}

/** What was said and done, without the context that Codex adds. */
function conversationOf(request) {
  const textOf = (item) => item.arguments ?? item.output ?? (item.summary ?? item.content)[0].text;
  const texts = request.body.input.filter((item) => item.role !== 'developer').map(textOf);
  return texts.filter((text) => !text.startsWith('<'));
}

// Without the reasoning: 0.1.0 did not record which gateway made it, so none is sent it.
const HISTORY = [
  'Remember the bird.',
  '{"cmd":"echo heron"}',
  expect.stringMatching(/Output:\nheron\n$/),
  'I will remember the heron.',
];

async function expectResumes(world, gateway, turn) {
  const result = await world.run({ ...turn, prompt: 'Which bird?' });
  expect(result).toMatchObject({ threadId: turn.threadId, text: 'A heron.' });
  // The 200 input tokens of the stored turn are not this turn's.
  expect(result.usage.inputTokens).toBe(100);
  expect(gateway.requests.map(conversationOf)).toEqual([[...HISTORY, 'Which bird?']]);
}

describe.each(transports)('%s', (transport) => {
  describe.each(['exec', 'server'])('a thread begun on %s', (begunOn) => {
    test('with `providers` goes on under its id, and only at that gateway', async () => {
      const world = await createWorld(transport, [[say('The wrong gateway.')]]);
      const named = await gatewayFor([[say('A heron.')]]);
      const threadId = storeThread(world.home, `${begunOn}-providers`);
      await expectResumes(world, named, { threadId, providers: providersOf(named, {}, 'eu') });
      expect(world.gateway.requests).toEqual([]);
    });

    test('with the gateway of config.toml goes on under its id', async () => {
      const world = await createWorld(transport, [[say('A heron.')]]);
      await expectResumes(world, world.gateway, { threadId: storeThread(world.home, `${begunOn}-config`) });
    });
  });
});
