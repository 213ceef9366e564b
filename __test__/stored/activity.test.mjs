// Activity logs of version 0.1.0, beside today's logs of the same turns.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, patch, refuse, say, shell, think } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { createWorld, transports } from '../support/world.mjs';
import { jsonLines, readFixture } from './fixtures.mjs';

const FINISHED = '001-execute-task-M001-S01-T01.jsonl';
const FAILED = '002-execute-task-M001-S01-T02.jsonl';
const NEXT = '003-execute-task-M001-S01-T03.jsonl';

const add = { name: 'add', description: 'Adds.', inputSchema: { type: 'object' }, execute: ({ a, b }) => `${a + b}` };

/** Runs a turn in a folder that holds the stored logs, and gives each log's entries by its name. */
async function logBesideStored(world, turn) {
  const dir = join(world.home.root, 'activity');
  const stored = (name) => readFixture(`activity/${name}`, { root: world.home.root, gateway: world.gateway.url });
  mkdirSync(dir);
  for (const name of [FINISHED, FAILED]) writeFileSync(join(dir, name), stored(name));
  await world.attempt({ ...turn, activityLog: { dir, name: 'execute-task-M001/S01/T03' } });

  const read = (name) => readFileSync(join(dir, name), 'utf8');
  for (const name of [FINISHED, FAILED]) expect(read(name)).toBe(stored(name));
  return (name) => jsonLines(read(name));
}

/** `entries` as matchers, in which the fields that are `free` may be any string. */
function like(entries, free) {
  const loosen = (key, value) => {
    if (key === 'timestamp') return expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
    return free.includes(key) ? expect.any(String) : value;
  };
  return JSON.parse(JSON.stringify(entries), loosen);
}

describe.each(transports)('%s', (transport) => {
  test('a finished turn is logged as it was, under the next number', async () => {
    const world = await createWorld(transport, [
      [
        think('Adding.'),
        say('Let me add.', 'commentary'),
        call('add', { a: 1, b: 2 }, { namespace: 'mcp__host_tools' }),
      ],
      [shell('echo heron')],
      [patch('*** Add File: sum.txt\n+3')],
      [say('It is 3.')],
    ]);
    const entriesOf = await logBesideStored(world, { sandbox: 'workspace-write', tools: [add] });
    const stored = entriesOf(FINISHED);
    // Exec does not report a patch's diff.
    if (transport === 'exec') delete stored.at(-3).message.details.changes[0].diff;
    expect(entriesOf(NEXT)).toMatchObject(like(stored, ['threadId', 'id', 'toolCallId']));
  });

  test('a failed turn is logged as it was', async () => {
    const world = await createWorld(transport, (_body, _index, response) => {
      refuse(response, 401, { message: 'Bad key.' });
    });
    const entriesOf = await logBesideStored(world, {});
    expect(entriesOf(NEXT)).toMatchObject(like(entriesOf(FAILED), ['threadId', 'message']));
  });
});
