// Listing many threads beside Codex's own time.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { startCodexServer } from 'codex-host';

import { interleave, SCALE } from '../measure.mjs';
import { bareServer } from '../turns/floor.mjs';
import { codexPath, createStage, MODEL } from '../turns/stage.mjs';

const THREADS = 1000 * SCALE;
const FIRST_PAGE = 25;

const serverOn = (home) => startCodexServer({ codexPath, model: MODEL, ...home.options });

/** A home with copies of one real thread, a minute apart. Codex indexes them when it first starts there. */
async function crowdedHome(stage) {
  const server = await serverOn(await stage.home());
  const { threadId } = await server.runTurn({ prompt: 'Go.' });
  const { thread } = await server.request('thread/read', { threadId });
  await server.close();
  const rollout = readFileSync(thread.path, 'utf8');

  const home = await stage.home();
  for (let index = 0; index < THREADS; index++) {
    const [id, time] = [randomUUID(), new Date(Date.now() - index * 60_000).toISOString()];
    const folder = join(home.codexHome, 'sessions', ...time.slice(0, 10).split('-'));
    mkdirSync(folder, { recursive: true });
    const copy = rollout.replaceAll(threadId, id).replaceAll(/(?<="timestamp":")[^"]+/g, time);
    writeFileSync(join(folder, `rollout-${time.slice(0, 19).replaceAll(':', '-')}-${id}.jsonl`), copy);
  }
  return home;
}

async function listingRow(stage) {
  const home = await crowdedHome(stage);
  const bare = await bareServer(home);
  const server = await serverOn(home);
  const sourceKinds = ['cli', 'vscode', 'exec', 'appServer', 'unknown'];
  const params = { limit: FIRST_PAGE, sortKey: 'updated_at', modelProviders: [], sourceKinds };
  try {
    const { ours, floor } = await interleave({
      async ours() {
        const page = [];
        for await (const thread of server.listThreads()) if (page.push(thread) === FIRST_PAGE) break;
        assert.equal(page.length, FIRST_PAGE);
      },
      floor: async () => assert.equal((await bare.request('thread/list', params)).data.length, FIRST_PAGE),
    });
    const ids = new Set();
    for await (const { id } of server.listThreads()) ids.add(id);
    assert.equal(ids.size, THREADS);
    const work = `The first page of ${THREADS} threads (floor: a bare thread/list)`;
    return { work, unit: 'ms', ours: ours.wall, floor: floor.wall, target: { overFloor: 0.2 } };
  } finally {
    await Promise.all([server.close(), bare.close()]);
  }
}

export default async function* () {
  const stage = await createStage();
  try {
    yield await listingRow(stage);
  } finally {
    await stage.close();
  }
}
