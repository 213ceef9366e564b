// Whole turns on loopback beside the Codex SDK, with a bare JSON-RPC client as the floor.
import { readFileSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';

import { runCodexTurn, startCodexServer } from 'codex-host';

import { processesOf } from '../../__test__/support/processes.mjs';
import { interleave, SCALE, times } from '../measure.mjs';
import { bareServer } from '../turns/floor.mjs';
import { answered, codexPath, createStage, MODEL, rowOf, SDK, sdkOn } from '../turns/stage.mjs';

const prompt = 'Make the failing test pass. '.repeat(40 * SCALE);
const AT_ONCE = 16;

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
  const sample = () => {
    const total = processesOf(home).reduce((sum, each) => sum + sizeOf(each), 0);
    memory = Math.max(memory, total);
  };
  const sampler = setInterval(sample, 100);
  await work();
  clearInterval(sampler);
  return { memory };
}

async function delayDuring(work) {
  const histogram = monitorEventLoopDelay({ resolution: 1 });
  histogram.enable();
  await work();
  histogram.disable();
  return { delay: histogram.percentile(99) / 1e6 };
}

export default async function* () {
  const stage = await createStage();
  const homes = { cold: await stage.home(), warm: await stage.home(), sdk: await stage.home() };
  const optionsOf = (home) => ({ ...home.options, codexPath, model: MODEL });
  const server = await startCodexServer(optionsOf(homes.warm));
  const bare = await bareServer(await stage.home());
  const openSdk = sdkOn(homes.sdk);
  const fresh = {
    ours: async () => answered((await server.runTurn({ prompt })).text),
    peer: async () => answered((await openSdk().run(prompt)).finalResponse),
    floor: () => bare.runTurn({ prompt }),
  };

  const cold = async () => answered((await runCodexTurn({ ...optionsOf(homes.cold), prompt })).text);
  yield rowOf('runCodexTurn: a whole turn', await race({ ours: cold, peer: fresh.peer }), SDK, { ratio: 1 });
  yield rowOf('Warm server: a new thread', await race(fresh), SDK, { ratio: 2, overFloor: 0.05 });

  const threads = { ours: await server.openThread(), peer: openSdk(), floor: await bare.openThread() };
  const followUp = await race({
    ours: async () => answered((await threads.ours.runTurn({ prompt })).text),
    peer: async () => answered((await threads.peer.run(prompt)).finalResponse),
    floor: () => threads.floor.runTurn({ prompt }),
  });
  yield rowOf('Warm server: a follow-up turn', followUp, SDK, { ratio: 3, overFloor: 0.05 });

  const together = {
    ours: () => times(AT_ONCE, fresh.ours),
    peer: () => times(AT_ONCE, fresh.peer),
    floor: () => times(AT_ONCE, fresh.floor),
  };
  const work = `Warm server: ${AT_ONCE} turns at once`;
  yield rowOf(work, await race(together, 7), SDK, { ratio: 2, overFloor: 0.05 });
  if (process.platform === 'linux') {
    const sizes = {
      ours: () => peakMemory(homes.warm, together.ours),
      peer: () => peakMemory(homes.sdk, together.peer),
    };
    yield rowOf(`${work}, Codex's memory`, await race(sizes, 3), SDK, { ratio: 2 }, { key: 'memory', unit: 'MB' });
  }

  const streaming = () => server.runTurn({ prompt: `paced ${300 * SCALE}`, ephemeral: true }, () => {});
  const delays = await race({ ours: () => delayDuring(() => times(64, streaming)) }, 3);
  yield rowOf('Event-loop delay at p99 under 64 streaming turns', delays, undefined, { under: 10 }, { key: 'delay' });

  await Promise.all([server.close(), bare.close()]);
  await stage.close();
}
