// Commands behind a real sshd that is 50 ms away, beside a bare client whose Codex runs ssh itself. It needs root.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { startCodexServer } from 'codex-host';
import { createQuietHome, say, shell, startGateway } from 'codex-host/testing';

import { startFarSide } from '../../__test__/support/far.mjs';
import { interleave, times } from '../measure.mjs';
import { bareServer } from '../turns/floor.mjs';
import { codexPath, MODEL, rowOf } from '../turns/stage.mjs';

const TAP = fileURLToPath(new URL('../executor/tap.mjs', import.meta.url));
const TRIPS = { key: 'trips', unit: 'round trips' };
const ROUNDS = { rounds: 3, warmups: 1 };
const THREADS = 24;

function reply({ input }) {
  const { content, output } = input.at(-1);
  if (content?.[0].text === 'Run.') return [shell('echo $FAR_VARIABLE')];
  return [say(output && !output.includes('far') ? 'The command failed.' : 'sixteen letters ')];
}

/** A way to the far side, and `counted(work)`, which gives the round trips that `work` takes on it. */
function tapped(far, home) {
  const file = join(home.root, 'trips');
  writeFileSync(file, '0');
  const read = () => Number(readFileSync(file, 'utf8'));
  return {
    executor: { command: process.execPath, args: [TAP, file, far.executor.command, ...far.executor.args] },
    counted: (work) => async () => {
      const before = read();
      await work();
      return { trips: read() - before };
    },
  };
}

async function memoryOfThread(server) {
  const used = () => (globalThis.gc(), process.memoryUsage.rss());
  const threads = [];
  async function open() {
    const thread = await server.openThread({ sandbox: 'workspace-write' });
    threads.push(thread);
    await thread.runTurn({ prompt: 'Go.' });
  }
  await times(4, open);
  const before = used();
  for (let opened = 0; opened < THREADS; opened += 4) await times(4, open);
  const kilobytes = (used() - before) / 1024 / THREADS;
  await Promise.all(threads.map((thread) => thread.close()));
  return kilobytes;
}

export default async function* () {
  if (process.platform !== 'linux' || process.getuid() !== 0) return;
  const far = await startFarSide({ delayMs: 50 });
  far.sh('git init -q; echo Work well. >AGENTS.md');
  const gateway = await startGateway((body) => ((gateway.requests.length = 0), reply(body)));
  const homes = { ours: await createQuietHome(gateway), floor: await createQuietHome(gateway) };
  const links = { ours: tapped(far, homes.ours), floor: tapped(far, homes.floor) };

  const { command, args } = links.floor.executor;
  const environment = `id = "far"\nprogram = ${JSON.stringify(command)}\nargs = ${JSON.stringify(args)}\n`;
  const environments = `default = "far"\ninclude_local = false\n[[environments]]\n${environment}`;
  writeFileSync(join(homes.floor.codexHome, 'environments.toml'), environments);
  const options = { ...homes.ours.options, codexPath, model: MODEL, cwd: far.cwd, executor: links.ours.executor };
  const server = await startCodexServer(options);
  const bare = await bareServer({ ...homes.floor, cwd: far.cwd });
  // With any hidden path, Codex looks for skills again in each turn.
  const profile = { extends: ':workspace', filesystem: { [`${far.cwd}/.env`]: 'deny' } };
  const open = {
    ours: () => server.openThread({ sandbox: 'development', protectedPaths: ['plans/PLAN.md'], hiddenPaths: ['.env'] }),
    floor: () => bare.openThread({ config: { default_permissions: 'bare', permissions: { bare: profile } } }),
  };
  const both = (work) => ({
    ours: links.ours.counted(() => work('ours')),
    floor: links.floor.counted(() => work('floor')),
  });

  const threads = { ours: await open.ours(), floor: await open.floor() };
  for (const [work, prompt] of Object.entries({ 'a follow-up turn': 'Go.', 'one with a command': 'Run.' })) {
    // Two in a row, so that what a turn leaves running counts if it holds the next one up.
    const twice = both(async (name) => {
      for (let turn = 0; turn < 2; turn++) await threads[name].runTurn({ prompt });
    });
    const figures = await interleave(twice, { ...ROUNDS, pauseMs: 300 });
    for (const figure of Object.values(figures)) figure.trips /= 2;
    yield rowOf(`50 ms away: ${work}`, figures, undefined, { under: figures.floor.trips + 0.5 }, TRIPS);
  }

  const firstTurn = both(async (name) => (await open[name]()).runTurn({ prompt: 'Go.' }));
  const figures = await interleave(firstTurn, ROUNDS);
  const target = { under: figures.floor.trips + 3.5 };
  yield rowOf("50 ms away: a new 'development' thread's first turn", figures, undefined, target, TRIPS);
  await bare.close();

  yield { work: "The host's memory for each open remote thread", unit: 'kB', ours: await memoryOfThread(server) };
  await server.close();
  await Promise.all([far.close(), gateway.close(), homes.ours.remove(), homes.floor.remove()]);
}
