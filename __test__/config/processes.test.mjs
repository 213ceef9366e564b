// Processes that are killed in the middle of their work, or that race for one home.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';

import { createHome, USER_CONFIG, values } from './home.mjs';
import { heavyTest } from '../support/world.mjs';

const KILLS = Number(process.env.CODEX_HOST_KILLS ?? 40);

function churn(home, id, rounds) {
  const script = fileURLToPath(new URL('churn.mjs', import.meta.url));
  const child = spawn(process.execPath, [script, home.path, id, rounds], { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => child.kill('SIGKILL'));
  return { child, exit: once(child, 'exit') };
}

heavyTest(
  `${KILLS} kills at random moments, some followed by edits, lose nothing`,
  { timeout: KILLS * 5000 },
  async () => {
    const home = createHome(USER_CONFIG);
    chmodSync(home.config, 0o640);
    const mode = home.mode();
    let expected = USER_CONFIG;

    const plan = fc.record({ delay: fc.noBias(fc.nat(40)), edit: fc.boolean(), heal: fc.boolean() });
    for (const [index, { delay, edit, heal }] of fc.sample(plan, { seed: 1, numRuns: KILLS }).entries()) {
      const { child, exit } = churn(home, `run${index}`, 'Infinity');
      await once(child.stdout, 'data');
      await sleep(delay);
      child.kill('SIGKILL');
      expect(await exit).toEqual([null, 'SIGKILL']);
      expect(values(home.read()).tui).toEqual({ notifications: true });

      if (edit) {
        const table = `\n[projects.p${index}]\ntrust_level = "trusted"\n`;
        home.append(table);
        expected += table;
      }
      if (heal || index === KILLS - 1) {
        await home.heal();
        expect([home.read(), home.mode(), home.files()]).toEqual([expected, mode, ['config.toml']]);
      }
    }
  },
);

test('eight racing processes never show a broken file, and leave the original', async () => {
  const home = createHome(USER_CONFIG);
  const exits = Promise.all(Array.from({ length: 8 }, (_, index) => churn(home, `p${index}`, `${KILLS / 4}`).exit));
  do {
    const seen = values(home.read());
    expect(seen.tui).toEqual({ notifications: true });
    expect([...Object.keys(seen.model_providers), 'old']).toContain(seen.model_provider);
  } while (!(await Promise.race([exits, sleep(2)])));

  expect((await exits).map(([code]) => code)).toEqual(Array(8).fill(0));
  expect([home.read(), home.files()]).toEqual([USER_CONFIG, ['config.toml']]);
});
