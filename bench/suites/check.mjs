// `checkCodex` beside the slowest of the Codex calls that it makes, and the probe against its limit.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { fileURLToPath } from 'node:url';

import { checkCodex } from 'codex-host';
import { createQuietHome, startGateway } from 'codex-host/testing';

import { interleave } from '../measure.mjs';

const wrapper = fileURLToPath(new URL('../../node_modules/@openai/codex/bin/codex.js', import.meta.url));
const EMPTY_COMMAND = process.platform === 'win32' ? ['cmd.exe', '/c', 'exit'] : ['/bin/sh', '-c', ':'];
const CALLS = { version: ['--version'], login: ['login', 'status'], sandbox: ['sandbox', '--', ...EMPTY_COMMAND] };

/** Codex's own provider needs a login, so the check makes all three calls. */
const configOf = (bytes) => (config) => {
  let text = config.replace('model_provider = "gw"\n', '');
  for (let index = 0; text.length < bytes; index++) {
    text += `\n[projects."/home/dev/src/project-${index}"]\ntrust_level = "trusted"\n`;
  }
  return text;
};

async function checkAndWatch(options) {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  const start = performance.now();
  const checking = checkCodex(options);
  const callMs = performance.now() - start;
  const { checks } = await checking;
  delay.disable();
  if (checks.at(-1).id !== 'sandbox') throw new Error(JSON.stringify(checks));
  return { stall: Math.max(callMs, delay.max / 1e6) };
}

async function* rowsFor(gateway, size, bytes, rounds) {
  const home = await createQuietHome(gateway, configOf(bytes));
  try {
    const options = { codexPath: wrapper, ...home.options };
    // The floor runs the native binary too, not npm's wrapper.
    const [, binary] = /^Codex is (.+)\.$/.exec((await checkCodex(options)).checks[0].message);
    const how = { cwd: home.cwd, env: { ...process.env, ...home.env }, stdio: 'ignore' };
    const bare = Object.entries(CALLS).map(([name, args]) => [name, () => once(spawn(binary, args, how), 'close')]);
    const contenders = { ours: () => checkAndWatch(options), ...Object.fromEntries(bare) };
    const { ours, ...calls } = await interleave(contenders, { rounds });
    const floor = Math.max(...Object.values(calls).map(({ wall }) => wall));
    const work = `checkCodex with a ${size} config.toml`;
    const target = { overFloor: 0.5 };
    yield { work: `${work} (floor: its slowest Codex call alone)`, unit: 'ms', ours: ours.wall, floor, target };
    yield { work: `${work}, longest stall of the event loop`, unit: 'ms', ours: ours.stall };
  } finally {
    await home.remove();
  }
}

async function silenceRow(gateway) {
  const home = await createQuietHome(gateway);
  try {
    const probe = async () => void (await checkCodex({ codexPath: wrapper, ...home.options, probe: true }));
    const { probe: figures } = await interleave({ probe }, { rounds: 3, warmups: 0 });
    const work = "checkCodex probing a gateway that never answers (floor: the probe's patience)";
    return { work, unit: 'ms', ours: figures.wall, floor: 2500, target: { overFloor: 0.2 } };
  } finally {
    await home.remove();
  }
}

export default async function* () {
  const gateway = await startGateway(() => {});
  try {
    yield* rowsFor(gateway, '1 kB', 1e3, 31);
    yield* rowsFor(gateway, '1 MB', 1e6, 5);
    yield await silenceRow(gateway);
  } finally {
    await gateway.close();
  }
}
