// Measuring: contenders take turns in one run, and medians are compared.
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const SCHEDSTAT = '/proc/thread-self/schedstat';
const hasSchedstat = existsSync(SCHEDSTAT);

/** `BENCH_SCALE=10` makes each row's input ten times as large. */
export const SCALE = Number(process.env.BENCH_SCALE ?? 1);

/** The target of a row that has a peer and a floor. */
export const TWICE_OR_FLOOR = { ratio: 2, overFloor: 0.05, either: true };

/** The CPU time of this thread alone; off Linux, the event loop's busy time. */
export function mainThreadMs() {
  if (!hasSchedstat) return performance.eventLoopUtilization().active;
  process.cpuUsage(); // Makes the kernel bring the figure up to date.
  return Number.parseInt(readFileSync(SCHEDSTAT, 'latin1')) / 1e6;
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs `work` that many times at once. */
export const times = async (count, work) => void (await Promise.all(Array.from({ length: count }, work)));

/** Times `work`. Figures that it returns in an object are kept too, and win over `wall` and `cpu`. */
export async function timed(work) {
  const cpu = mainThreadMs();
  const start = performance.now();
  const figures = await work();
  return { wall: performance.now() - start, cpu: mainThreadMs() - cpu, ...figures };
}

/**
 * Runs each contender `rounds` times, in rotating order, and gives `{ name: { wall, cpu, … } }` as medians.
 * `pauseMs` lets one's background work, such as closing a thread, end before the next is timed.
 */
export async function interleave(contenders, { rounds = 15, warmups = 2, pauseMs = 0 } = {}) {
  const names = Object.keys(contenders);
  const samples = new Map(names.map((name) => [name, []]));
  for (let round = 0; round < warmups + rounds; round++) {
    for (let place = 0; place < names.length; place++) {
      const name = names[(round + place) % names.length];
      if (pauseMs) await sleep(pauseMs);
      const sample = await timed(contenders[name]);
      if (round >= warmups) samples.get(name).push(sample);
    }
  }
  const medians = (list) => Object.keys(list[0]).map((key) => [key, median(list.map((sample) => sample[key]))]);
  return Object.fromEntries([...samples].map(([name, list]) => [name, Object.fromEntries(medians(list))]));
}
