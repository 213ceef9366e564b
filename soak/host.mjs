// One run of the soak: plays rounds of turns, then waits for every resource to come back.
import { mkdirSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { startCodexServer, stripManagedCodexProviderBlocks } from 'codex-host';

import { createStandIn } from '../__test__/support/stand-in.mjs';
import { createDisk } from './disk.mjs';
import { createExecutor } from './executor.mjs';
import { diceOf, faultsOf, planTurn } from './faults.mjs';
import { codexProcesses, descriptorsOf, memoryOf, resourcesOf } from './resources.mjs';
import { playServer } from './stand-in.mjs';
import { stormsOf } from './storms.mjs';
import { play } from './turn.mjs';

/** What takes longer than this is taken to last for ever. */
const PATIENCE_MS = 180_000;

/** How far the later samples may all lie above the earlier ones. */
const SLACK = {
  // Memory in use, which only a leak keeps raising.
  'heap KiB': 1024,
  'external KiB': 1024,
  'malloc KiB': 1024,
  // Resident memory, which also has what allocators keep of the freed, and so rises for a long while.
  'host MiB': 24,
  'Codex MiB': 48,
  'host descriptors': 4,
  'Codex descriptors': 24,
};

/** A starved server is replaced as one that hangs. A short run, which must not depend on speed, only counts that. */
const REPLACED = /stopped answering|SIGTERM|SIGKILL/;

const job = JSON.parse(process.argv[2]);
const report = { turns: 0, endings: {}, samples: [], problems: [] };
const inFlight = new Set();
const mallocBytes = createRequire(import.meta.url)(join(job.root, 'malloc.node'));

function createRig() {
  const { root, options: home, isReal, transport } = job;
  const temp = join(root, 'temp');
  mkdirSync(temp);
  process.env.TMPDIR = temp;
  const env = { ...home.env, TMPDIR: temp, SOAK_SERVER: createStandIn(playServer).options.codexPath };
  const program = isReal ? '../node_modules/@openai/codex/bin/codex.js' : 'stand-in.sh';
  const codexPath = realpathSync(fileURLToPath(new URL(program, import.meta.url)));

  // Codex keeps the first temp folder, so that all in this one is ours.
  const disk = createDisk(join(root, 'disk'), job.canMount);
  process.env.TMPDIR = join(disk.folder, 'temp');
  mkdirSync(process.env.TMPDIR);
  const executor = job.isFar ? createExecutor({ env, cwd: home.cwd }) : undefined;
  const options = { ...home, env, codexPath, transport, model: 'gpt-5.5', executor: executor?.open };
  const isWarm = transport === 'server' && !job.isAlone;
  const rig = { options, isWarm, executor, disk, logs: join(disk.folder, 'logs'), isReal, transport };
  if (!isReal) return { ...rig, spanMs: 60 };
  return { ...rig, spanMs: 1500, baseUrls: job.baseUrls, claim: (claim) => process.send({ claim }) };
}

function count(fault, ending, turns = 1) {
  const counts = (report.endings[fault] ??= {});
  counts[ending] = (counts[ending] ?? 0) + 1;
  report.turns += turns;
}

async function playAll(plans) {
  const played = plans.map(async (plan) => {
    inFlight.add(plan);
    const ending = await play(plan, rig).catch((error) => {
      if (job.isShort && rig.server && REPLACED.test(error.message)) return 'replaced';
      report.problems.push(`${error.message.slice(0, 500)}\n    in ${JSON.stringify(plan)}`);
      return 'WRONG';
    });
    inFlight.delete(plan);
    count(plan.fault, ending, rig.server && plan.isOnThread && plan.isFollowedUp ? 2 : 1);
  });
  await Promise.all(played);
}

/** Every other round is a storm at first, so that a short run meets them all, and one in ten later. */
async function playRound(round) {
  const dice = diceOf(`${job.seed} ${job.name} ${round}`);
  const plans = Array.from({ length: job.width }, (_, index) => ({
    id: `${job.name}-${round}-${index}`,
    ...planTurn(dice, rig),
  }));
  const isStormy = !job.isSteady && round % (round < 2 * storms.length ? 2 : 5) === 1;
  if (isStormy) {
    const [fault, storm] = next(storms);
    const named = plans.map((plan) => ({ ...plan, fault }));
    return storm({ plans: named, playAll, count: (ending) => count(fault, ending), dice, rig });
  }
  const faulted = plans.map((plan) => {
    const [fault, vary] = next(faults);
    return { ...plan, fault, isFollowedUp: true, ...vary(dice) };
  });
  return playAll(faulted);
}

function next(queue) {
  queue.push(queue.shift());
  return queue.at(-1);
}

function clearLogs() {
  mkdirSync(rig.logs, { recursive: true });
  const logs = readdirSync(rig.logs).filter((name) => name.endsWith('.jsonl'));
  logs.forEach((name) => rmSync(join(rig.logs, name)));
}

async function sample() {
  // The addon's objects are freed a turn of the event loop after their collection.
  globalThis.gc();
  await sleep(10);
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  const inUse = { 'heap KiB': heapUsed >> 10, 'external KiB': external >> 10, 'malloc KiB': mallocBytes() >> 10 };
  const host = { ...inUse, 'host MiB': memoryOf('self') };
  if (!job.isSteady) return host;
  const [codex] = codexProcesses(rig.options);
  const ofCodex = codex && { 'Codex MiB': memoryOf(codex), 'Codex descriptors': descriptorsOf(codex).length };
  return { ...host, 'host descriptors': descriptorsOf('self').length, ...ofCodex };
}

/** A leak lifts even the lowest of the last samples over the highest of the first. A passing peak does not. */
function checkFlat(samples) {
  for (const gauge of Object.keys(samples[0])) {
    const values = samples.map((one) => one[gauge]);
    const growth = Math.min(...values.slice(-3)) - Math.max(...values.slice(0, 3));
    if (growth > SLACK[gauge]) report.problems.push(`${gauge} grew by ${growth}.`);
  }
}

/** Idle threads end after ten seconds. */
async function checkReturned() {
  const leaks = () => Object.keys(report.before).filter((key) => report.after[key].length > report.before[key].length);
  const deadline = Date.now() + PATIENCE_MS;
  do {
    await sleep(500);
    report.after = resourcesOf(rig.options);
    report.after.files.push(...readdirSync(rig.logs).filter((name) => !name.endsWith('.jsonl')));
  } while (leaks().length > 0 && Date.now() < deadline);
  for (const key of leaks()) report.problems.push(`These ${key} are left: ${report.after[key].join(', ')}`);
}

function giveUp() {
  report.problems.push(`A round never ended. In flight: ${JSON.stringify([...inFlight])}`);
  process.send(report, () => process.exit(1));
}

const rig = createRig();
const faults = Object.entries(faultsOf(rig));
const storms = Object.entries(stormsOf(rig));
const began = Date.now();
// Loads the addon, which starts the threads that it keeps.
stripManagedCodexProviderBlocks('');
report.before = resourcesOf(rig.options);

if (rig.isWarm) rig.server = await startCodexServer(rig.options);
for (let round = 0; report.turns < job.turns; round++) {
  const stuck = setTimeout(giveUp, PATIENCE_MS);
  await playRound(round);
  clearTimeout(stuck);
  clearLogs();
  if (report.turns * 10 >= (report.samples.length + 1) * job.turns) report.samples.push(await sample());
}
await rig.server?.close();
report.seconds = Math.round((Date.now() - began) / 1000);

checkFlat(report.samples);
await checkReturned();
// The host now exits by itself, or something idle is keeping it alive.
setTimeout(() => process.exit(2), PATIENCE_MS).unref();
process.send(report, () => process.disconnect());
