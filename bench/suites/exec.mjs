// Whole turns that each start the real Codex: the default call, and `codex exec` in awkward circumstances too.
import { readdirSync, statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { runCodexTurn, startCodexServer } from 'codex-host';

import { interleave, times } from '../measure.mjs';
import { bareExec } from '../turns/floor.mjs';
import { answered, codexPath, createStage, MODEL, rowOf, SDK, sdkOn } from '../turns/stage.mjs';

const AT_THE_FLOOR = { overFloor: 0.05 };

const optionsOf = (home) => ({ ...home.options, codexPath, model: MODEL });

function race(home, { transport = 'exec', prompt = 'Go.', threadId, rounds = 21, atOnce = 1 } = {}) {
  const openSdk = sdkOn(home);
  const contenders = {
    ours: async () => answered((await runCodexTurn({ ...optionsOf(home), transport, prompt, threadId })).text),
    peer: async () => answered((await openSdk(threadId).run(prompt)).finalResponse),
    floor: () => bareExec(home, { prompt, threadId }),
  };
  const together = Object.entries(contenders).map(([name, turn]) => [name, () => times(atOnce, turn)]);
  return interleave(Object.fromEntries(together), { rounds, warmups: 1, pauseMs: 30 });
}

function rolloutOf(home, threadId) {
  const sessions = join(home.codexHome, 'sessions');
  return join(
    sessions,
    readdirSync(sessions, { recursive: true }).find((name) => name.endsWith(`${threadId}.jsonl`)),
  );
}

/** Real turns with long answers, until the thread's file has this size. */
async function growThread(home, bytes) {
  const server = await startCodexServer(optionsOf(home));
  const thread = await server.openThread(optionsOf(home));
  do await thread.runTurn({ prompt: `whole ${bytes / 160}` });
  while (statSync(rolloutOf(home, thread.id)).size < bytes);
  await server.close();
  return thread.id;
}

async function fillHome(home, count) {
  const header = '{"type":"session_meta","payload":{}}\n';
  for (let number = 0; number < count; number++) {
    const day = join(home.codexHome, 'sessions', '2026', '01', `${10 + (number % 20)}`);
    await mkdir(day, { recursive: true });
    await writeFile(join(day, `rollout-2026-01-10T00-00-00-${crypto.randomUUID()}.jsonl`), header);
  }
}

export default async function* () {
  const stage = await createStage();
  const home = await stage.home();
  const { floor: _, ...byDefault } = await race(home, { transport: 'server', rounds: 60 });
  yield rowOf('runCodexTurn: a whole turn', byDefault, SDK, { ratio: 1 });
  yield rowOf('runCodexTurn: a whole turn, main-thread CPU', byDefault, SDK, { ratio: 2 }, { key: 'cpu' });

  const plain = await race(home, { rounds: 60 });
  yield rowOf('exec: a whole turn', plain, SDK, { ratio: 1, ...AT_THE_FLOOR });
  yield rowOf('exec: a whole turn, main-thread CPU', { ...plain, floor: undefined }, SDK, { ratio: 2 }, { key: 'cpu' });
  for (const [atOnce, rounds] of [
    [16, 9],
    [64, 3],
  ]) {
    const { floor, ...figures } = await race(home, { atOnce, rounds });
    yield rowOf(`exec: ${atOnce} turns at once`, { ...figures, floor }, SDK, AT_THE_FLOOR);
    yield rowOf(`exec: ${atOnce} turns at once, main-thread CPU`, figures, SDK, { ratio: 2 }, { key: 'cpu' });
  }
  // Codex refuses a prompt over 1 Mi characters.
  for (const [name, size] of [
    ['100 kB', 1e5],
    ['1 MB', 1e6],
  ]) {
    yield rowOf(`exec: a ${name} prompt`, await race(home, { prompt: 'word '.repeat(size / 5) }), SDK, AT_THE_FLOOR);
  }

  for (const megabytes of [10, 100]) {
    const own = await stage.home();
    const threadId = await growThread(own, megabytes * 1e6);
    yield rowOf(`exec: resume a ${megabytes} MB rollout`, await race(own, { threadId }), SDK, AT_THE_FLOOR);
  }
  for (const count of [1000, 10_000]) {
    const own = await stage.home();
    const { threadId } = await runCodexTurn({ ...optionsOf(own), transport: 'exec', prompt: 'Go.' });
    await fillHome(own, count);
    yield rowOf(
      `exec: resume among ${count.toLocaleString('en')} sessions`,
      await race(own, { threadId }),
      SDK,
      AT_THE_FLOOR,
    );
  }

  const heap = [];
  for (const megabytes of [200, 2000]) {
    while (heap.length < megabytes) heap.push(Array.from({ length: 125_000 }).fill(heap.length + 0.5));
    const figures = await race(home);
    yield rowOf(`exec: a host with a ${megabytes} MB heap`, figures, SDK, { ratio: 1, ...AT_THE_FLOOR });
    yield rowOf(
      `exec: a host with a ${megabytes} MB heap, main-thread CPU`,
      { ...figures, floor: undefined },
      SDK,
      { ratio: 2 },
      { key: 'cpu' },
    );
  }
  await stage.close();
}
