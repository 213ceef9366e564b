// The faults that hit all turns in flight. Each gets their plans, and `playAll(plans)` to play them.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';

import { startCodexServer } from 'codex-host';

import { codexProcesses } from './resources.mjs';

/** The first turn cannot end by itself, so that the fault always finds one. */
function exposed(plans, endings) {
  return plans.map((plan, index) => ({ ...plan, work: index === 0 ? 'hang' : plan.work, endings }));
}

function kill(pid) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has just exited.
  }
}

/** Calls `strike` again and again, at most `gapMs` apart, until all turns have ended. */
async function keepStriking({ plans, playAll, dice }, gapMs, strike) {
  const endings = ['stop', 'crash'];
  const played = playAll(exposed(plans, endings)).then(() => true);
  while (!(await Promise.race([played, sleep(1 + dice.below(gapMs))]))) strike();
  // The last strike may not have been noticed yet. After this turn it has.
  await playAll([{ ...plans[0], id: `${plans[0].id}-after`, endings }]);
}

function killedCodex(round) {
  const { spanMs, options } = round.rig;
  return keepStriking(round, spanMs, () => codexProcesses(options).forEach(kill));
}

function cutLink(round) {
  const { spanMs, executor } = round.rig;
  return keepStriking(round, 2 * spanMs, executor.cut);
}

async function terminatedWorker({ plans, count, dice, rig: { options, logs, isWarm, spanMs, baseUrls } }) {
  const workerData = { plans: exposed(plans, ['stop']), options, logs, isWarm, baseUrls };
  const worker = new Worker(new URL('worker.mjs', import.meta.url), { workerData });
  await once(worker, 'message');
  const failed = once(worker, 'exit');
  await Promise.race([sleep(dice.below(3 * spanMs)), failed]);
  await worker.terminate();
  plans.forEach(() => count('terminated'));
}

async function fullDisk({ plans, playAll, rig }) {
  // A log is given up. A schema's file, or a slow listener's backlog, cannot be.
  const endings = ['stop', 'crash'];
  const slow = { work: 'flood', listener: 'dawdle', listenerAt: 0 };
  const free = rig.disk.fill();
  await playAll(plans.map((plan, index) => ({ ...plan, ...(index % 8 === 0 && slow), isLogged: true, endings })));
  free();
}

async function closedServer({ plans, playAll, dice, rig }) {
  const played = playAll(exposed(plans, ['stop', 'cancel', 'session']));
  await sleep(dice.below(rig.spanMs));
  await Promise.all([rig.server.close(), played]);
  rig.server = await startCodexServer(rig.options);
}

export function stormsOf({ isWarm, executor }) {
  if (executor) return { 'cut link': cutLink, 'killed Codex': killedCodex, 'closed server': closedServer };
  const storms = { 'killed Codex': killedCodex, 'terminated worker': terminatedWorker, 'full disk': fullDisk };
  return isWarm ? { ...storms, 'closed server': closedServer } : storms;
}
