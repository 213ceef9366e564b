// The warm server beside both peers, with a bare JSON-RPC client as the floor.
import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { readFileSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';

import { startCodexServer } from 'codex-host';

import { processesOf } from '../../__test__/support/processes.mjs';
import { interleave, timed, times } from '../measure.mjs';
import { bareServer } from '../turns/floor.mjs';
import { AI_SDK, aiSdkOn } from '../turns/provider.mjs';
import { answered, codexPath, createStage, MODEL, rowOf, SDK, sdkOn } from '../turns/stage.mjs';

const prompt = 'Go.';

// The provider adds a listener for each running turn.
EventEmitter.defaultMaxListeners = 100;

const race = (contenders, rounds = 40) => interleave(contenders, { rounds, warmups: 1, pauseMs: 60 });

/** The peak proportional set size, in MB, of the Codex processes of `home` during `work`. */
async function peakMemory(home, work) {
  const sizeOf = ({ pid }) => {
    try {
      return Number(readFileSync(`/proc/${pid}/smaps_rollup`, 'latin1').match(/^Pss: +(\d+)/m)[1]) / 1000;
    } catch {
      return 0; // It has just exited.
    }
  };
  let memory = 0;
  const sampler = setInterval(
    () =>
      (memory = Math.max(
        memory,
        processesOf(home).reduce((sum, each) => sum + sizeOf(each), 0),
      )),
    100,
  );
  await work();
  clearInterval(sampler);
  return { memory };
}

async function* againstTheSdk({ ours, bare, turn, homes }) {
  const openSdk = sdkOn(homes.sdk);
  const sdkTurn = async (thread = openSdk()) => answered((await thread.run(prompt)).finalResponse);
  const threads = [await ours.openThread({ cwd: homes.ours.cwd, model: MODEL }), openSdk(), await bare.openThread()];
  const followUp = await race({
    ours: async () => answered((await threads[0].runTurn({ prompt })).text),
    peer: () => sdkTurn(threads[1]),
    floor: () => threads[2].runTurn({ prompt }),
  });
  yield rowOf('Server: a follow-up turn (peer: exec)', followUp, SDK, { ratio: 3, overFloor: 0.05 });

  for (const [count, rounds] of [
    [1, 40],
    [16, 11],
    [64, 7],
  ]) {
    const contenders = {
      ours: () => times(count, () => turn()),
      peer: () => times(count, () => sdkTurn()),
      floor: () => times(count, () => bare.runTurn({ prompt })),
    };
    const work = count === 1 ? 'a new persistent thread' : `${count} turns at once`;
    yield rowOf(`Server: ${work} (peer: exec)`, await race(contenders, rounds), SDK, { ratio: 2, overFloor: 0.05 });
    if (count !== 16 || process.platform !== 'linux') continue;
    const sizes = {
      ours: () => peakMemory(homes.ours, contenders.ours),
      peer: () => peakMemory(homes.sdk, contenders.peer),
    };
    yield rowOf(
      `Server: ${work}, Codex's memory (peer: exec)`,
      await race(sizes, 3),
      SDK,
      { ratio: 2 },
      { key: 'memory', unit: 'MB' },
    );
  }
}

async function* againstTheProvider({ ours, bare, turn, homes }) {
  const peer = aiSdkOn(homes.aiSdk);
  for (const [kind, ephemeral, threadMode] of [
    ['persistent', false, 'persistent'],
    ['ephemeral', true, 'stateless'],
  ]) {
    const fresh = await race({
      ours: () => turn({ ephemeral }),
      peer: async () => void (await peer.run(threadMode)),
      floor: () => bare.runTurn({ prompt, ephemeral }),
    });
    yield rowOf(`Server: a new ${kind} thread, like for like`, fresh, AI_SDK, { ratio: 1, overFloor: 0.05 });

    const openedBefore = (server) => async () => {
      const thread = await server.openThread({ cwd: homes.ours.cwd, model: MODEL, ephemeral });
      await sleep(200);
      const figures = await timed(async () => void (await thread.runTurn({ prompt })));
      await thread.close();
      return figures;
    };
    const opened = await race(
      { ours: openedBefore(ours), peer: async () => void (await peer.run(threadMode)), floor: openedBefore(bare) },
      25,
    );
    yield rowOf(`Server: an opened ${kind} thread (peer: a new one)`, opened, AI_SDK, { ratio: 2, overFloor: 0.05 });
  }

  for (const count of [500, 5000]) {
    const text = `deltas ${count}`;
    const streamed = async () => {
      let deltas = 0;
      for await (const { type } of ours.streamTurn({
        cwd: homes.ours.cwd,
        model: MODEL,
        prompt: text,
        ephemeral: true,
      }))
        deltas += type === 'text_delta';
      assert.equal(deltas, count);
    };
    const figures = await race(
      { ours: streamed, peer: async () => assert.equal(await peer.run('stateless', text), count * 16) },
      11,
    );
    yield rowOf(
      `Server: ${count.toLocaleString('en')} deltas, main-thread CPU`,
      figures,
      AI_SDK,
      { ratio: 4 },
      { key: 'cpu' },
    );
  }

  const delayDuring = (work) => async () => {
    const histogram = monitorEventLoopDelay({ resolution: 1 });
    histogram.enable();
    await times(64, work);
    histogram.disable();
    return { delay: histogram.percentile(99) / 1e6 };
  };
  const paced = 'paced 300';
  const delays = await race(
    {
      ours: delayDuring(() => turn({ prompt: paced, ephemeral: true })),
      peer: delayDuring(() => peer.run('stateless', paced)),
    },
    3,
  );
  yield rowOf(
    'Server: event-loop delay at p99 under 64 streaming turns',
    delays,
    AI_SDK,
    { under: 10 },
    { key: 'delay' },
  );
  await peer.close();
}

export default async function* () {
  const stage = await createStage();
  const homes = {
    ours: await stage.home(),
    sdk: await stage.home(),
    aiSdk: await stage.home(),
    bare: await stage.home(),
  };
  const [ours, bare] = [await startCodexServer({ ...homes.ours.options, codexPath }), await bareServer(homes.bare)];
  const turn = async (options) =>
    answered((await ours.runTurn({ cwd: homes.ours.cwd, model: MODEL, prompt, ...options }, () => {})).text);
  yield* againstTheProvider({ ours, bare, turn, homes });
  yield* againstTheSdk({ ours, bare, turn, homes });
  await Promise.all([ours.close(), bare.close()]);
  await stage.close();
}
