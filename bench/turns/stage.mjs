// What the turn benchmarks share: one Codex binary, one gateway, and a quiet home for each contender.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

import { Codex } from '@openai/codex-sdk';
import { createQuietHome } from 'codex-host/testing';

export const MODEL = 'gpt-5.5';
export const SDK = 'codex-sdk';

const platformPackage = createRequire(import.meta.url).resolve(
  `@openai/codex-${process.platform}-${process.arch}/package.json`,
);
const vendor = join(dirname(platformPackage), 'vendor');

/** The native binary, so that no contender pays for npm's wrapper. */
export const codexPath = join(vendor, readdirSync(vendor)[0], 'bin', 'codex');

export async function createStage() {
  const gateway = fork(new URL('gateway.mjs', import.meta.url), { execArgv: [] });
  const [url] = await once(gateway, 'message');
  const homes = [];
  return {
    async home() {
      const home = await createQuietHome({ url });
      homes.push(home);
      return home;
    },
    async close() {
      gateway.disconnect();
      await Promise.all(homes.map((home) => home.remove()));
    },
  };
}

export function wholeEnv({ env }) {
  return Object.fromEntries(Object.entries({ ...process.env, ...env }).filter(([, value]) => value !== undefined));
}

/** Opens threads of `@openai/codex-sdk`. */
export function sdkOn(home) {
  const codex = new Codex({ codexPathOverride: codexPath, env: wholeEnv(home) });
  const options = { model: MODEL, workingDirectory: home.cwd, skipGitRepoCheck: true };
  return (id) => (id ? codex.resumeThread(id, options) : codex.startThread(options));
}

/** Keeps a contender honest: it must have got the gateway's answer. */
export function answered(text) {
  assert.match(text, /^sixteen letters/);
}

/** One row, from what `interleave` gave for `ours`, `peer` and maybe `floor`. */
export function rowOf(work, figures, peerName, target, { key = 'wall', unit = 'ms' } = {}) {
  const peer = figures.peer && { name: peerName, value: figures.peer[key] };
  return { work, unit, ours: figures.ours[key], peer, floor: figures.floor?.[key], target };
}
