// `npm run soak [-- --short] [-- --seed N] [-- --only NAME]`: many turns under seeded faults, and what they leave behind.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

import { createQuietHome } from 'codex-host/testing';

import { startModel } from './model.mjs';
import { print } from './report.mjs';

/** `width` turns run at once. The last keeps one server for all its turns, so that Codex's own memory can be judged. */
const RUNS = [
  { name: 'stand-in-exec', transport: 'exec', full: 3000, short: 240, width: 24 },
  { name: 'stand-in-server', transport: 'server', full: 5600, short: 400, width: 24 },
  { name: 'codex-exec', transport: 'exec', isReal: true, full: 200, short: 36, width: 3 },
  { name: 'codex-server', transport: 'server', isReal: true, full: 200, short: 48, width: 4 },
  { name: 'codex-steady', transport: 'server', isReal: true, isSteady: true, full: 1000, short: 40, width: 8 },
];

const { values } = parseArgs({
  options: { short: { type: 'boolean' }, seed: { type: 'string', default: '1' }, only: { type: 'string' } },
});
const runs = RUNS.filter(({ name }) => name.includes(values.only ?? ''));
if (runs.length === 0) throw new Error(`--only takes a part of one of: ${RUNS.map(({ name }) => name).join(', ')}`);
if (process.platform !== 'linux') throw new Error('The soak reads /proc, so it runs on Linux alone.');

// A mount in a namespace of its own goes away with the host, however that ends.
const canMount = spawnSync('unshare', ['--mount', 'true']).status === 0;

/** Each run has a host process to itself, so that all that it holds is the run's. */
async function inHost(run, gateway) {
  const { remove, root, options } = await createQuietHome(gateway);
  const { short: isShort, seed } = values;
  const job = { ...run, turns: isShort ? run.short : run.full, isShort, seed, root, options, canMount };
  const node = [process.execPath, '--expose-gc', fileURLToPath(new URL('host.mjs', import.meta.url))];
  const [program, ...args] = [...(canMount ? ['unshare', '--mount'] : []), ...node, JSON.stringify(job)];
  const host = spawn(program, args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  let report = { problems: [] };
  host.on('message', (message) => (report = message));
  const [code, signal] = await once(host, 'close');
  if (code !== 0) report.problems.push(`The host ended with ${signal ?? `code ${code}`}.`);
  await remove();
  print(run.name, report);
  return report;
}

const gateway = await startModel();
const reports = await Promise.all(runs.map((run) => inHost(run, gateway)));
await gateway.close();

const turns = reports.reduce((sum, report) => sum + (report.turns ?? 0), 0);
const problems = reports.flatMap((report) => report.problems).length;
console.log(`\n${turns} turns with seed ${values.seed}: ${problems} problems`);
process.exitCode = problems > 0 ? 1 : 0;
