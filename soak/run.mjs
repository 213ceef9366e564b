// `npm run soak [-- --short] [-- --seed N] [-- --only NAME]`: many turns under seeded faults, and what they leave behind.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

import { createQuietHome } from 'codex-host/testing';

import { startModel } from './model.mjs';
import { print } from './report.mjs';

/**
 * `width` turns run at once. With `isAlone` each turn starts its own server, as `runCodexTurn` does by default.
 * With `isFar` commands go through an executor. The last keeps one server for all its turns, so that Codex's own memory can be judged.
 */
const RUNS = [
  { name: 'stand-in-exec', transport: 'exec', full: 3000, short: 240, width: 24 },
  { name: 'stand-in-server', transport: 'server', full: 5600, short: 400, width: 24 },
  { name: 'codex-exec', transport: 'exec', isReal: true, full: 200, short: 36, width: 3 },
  { name: 'codex-alone', transport: 'server', isAlone: true, isReal: true, full: 200, short: 36, width: 3 },
  { name: 'codex-server', transport: 'server', isReal: true, full: 200, short: 48, width: 4 },
  { name: 'codex-far', transport: 'server', isReal: true, isFar: true, full: 200, short: 36, width: 3 },
  { name: 'codex-steady', transport: 'server', isReal: true, isSteady: true, full: 1000, short: 40, width: 8 },
];

const { values } = parseArgs({
  options: { short: { type: 'boolean' }, seed: { type: 'string', default: '1' }, only: { type: 'string' } },
});
const runs = RUNS.filter(({ name }) => name.includes(values.only ?? ''));
const triesLimits = values.only === 'limits' || (values.only === undefined && !values.short);
if (runs.length === 0 && !triesLimits) {
  throw new Error(`--only takes "limits", or a part of one of: ${RUNS.map(({ name }) => name).join(', ')}`);
}
if (process.platform !== 'linux') throw new Error('The soak reads /proc, so it runs on Linux alone.');

// A mount in a namespace of its own goes away with the host, however that ends.
const canMount = spawnSync('unshare', ['--mount', 'true']).status === 0;

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));

// What a thread's cache holds counts as in use, and fills over thousands of turns as if it leaked.
const env = { ...process.env, GLIBC_TUNABLES: 'glibc.malloc.tcache_count=0' };

/** Each run has a host process to itself, so that all that it holds is the run's. */
async function inHost(run, model) {
  const { remove, root, options } = await createQuietHome(model);
  execFileSync('cc', ['-shared', '-fPIC', '-o', join(root, 'malloc.node'), beside('malloc.c')]);
  const { short: isShort, seed } = values;
  const { baseUrls } = model;
  const job = { ...run, turns: isShort ? run.short : run.full, isShort, seed, root, options, canMount, baseUrls };
  const node = [process.execPath, '--expose-gc', beside('host.mjs')];
  const [program, ...args] = [...(canMount ? ['unshare', '--mount'] : []), ...node, JSON.stringify(job)];
  const host = spawn(program, args, { env, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  let report = { problems: [] };
  const untrue = [];
  let claims = 0;
  host.on('message', ({ claim, ...message }) => {
    if (!claim) return void (report = message);
    claims++;
    try {
      model.check(claim);
    } catch (error) {
      untrue.push(`${error.message}\n    in ${JSON.stringify(claim)}`);
    }
  });
  const [code, signal] = await once(host, 'close');
  report.problems.push(...untrue);
  if (code !== 0) report.problems.push(`The host ended with ${signal ?? `code ${code}`}.`);
  await remove();
  print(run.name, { ...report, claims });
  return report;
}

/** After the turns, because time limits need a machine that is not starved. */
function tryLimits() {
  const args = [beside('../node_modules/vitest/vitest.mjs'), 'run', '--config', beside('limits/vitest.config.mjs')];
  const { status } = spawnSync(process.execPath, args, {
    stdio: 'inherit',
    env: { ...process.env, CODEX_HOST_TESTS: 'full' },
  });
  return { problems: status === 0 ? [] : ['A limit does not hold.'] };
}

const model = await startModel();
const reports = await Promise.all(runs.map((run) => inHost(run, model)));
await model.close();
if (triesLimits) reports.push(tryLimits());

const turns = reports.reduce((sum, report) => sum + (report.turns ?? 0), 0);
const problems = reports.flatMap((report) => report.problems).length;
console.log(`\n${turns} turns with seed ${values.seed}: ${problems} problems`);
process.exitCode = problems > 0 ? 1 : 0;
