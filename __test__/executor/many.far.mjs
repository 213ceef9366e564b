import { existsSync } from 'node:fs';

import { patch, say, shell } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { startFarSide } from '../support/far.mjs';
import { createWorld } from '../support/world.mjs';

const EIGHT = [...Array(8).keys()];

test('64 turns at once over 8 executors: each file lands on its own machine only', { timeout: 300_000 }, async () => {
  let waiting = 0;
  let releaseAll;
  const allHaveBegun = new Promise((resolve) => (releaseAll = resolve));
  async function reply({ input }) {
    const name = input.at(-1).content?.[0].text;
    if (!name) return [say('Done.')];
    if (++waiting === 64) releaseAll();
    await allHaveBegun;
    return [/[0246]$/.test(name) ? shell(`echo >${name}`) : patch(`*** Add File: ${name}\n+`)];
  }

  const machines = [];
  for (const index of EIGHT) {
    const far = await startFarSide();
    onTestFinished(() => far.close());
    const world = await createWorld('server', reply, { executor: far.executor });
    machines.push({ far, world, names: EIGHT.map((turn) => `machine-${index}-turn-${turn}`) });
  }
  const turns = machines.flatMap(({ far, world, names }) =>
    names.map((prompt) => world.run({ prompt, cwd: far.cwd, sandbox: 'workspace-write' })),
  );
  await Promise.all(turns);

  for (const { far, world, names } of machines) {
    await world.server.close();
    expect(far.sh('ls').trim().split('\n')).toEqual(names);
    expect(existsSync(far.cwd)).toBe(false);
    await expect.poll(far.processes).toEqual([]);
  }
});
