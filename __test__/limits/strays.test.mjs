import { readFileSync } from 'node:fs';

import { runCodexTurn } from 'codex-host';
import { expect, test } from 'vitest';

import { standIn } from '../support/faults.mjs';

function isRunning(pid) {
  try {
    return !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
  } catch {
    return false;
  }
}

// Inside exec a process shows no environment, and so no mark. One look misses this one about one time in eight.
test.skipIf(process.platform !== 'linux')('a stray that keeps calling exec ends with its turn', async () => {
  const options = standIn(async ({ require, say, end }) => {
    const script = '[ "$1" -gt 0 ] && exec sh -c "$0" "$0" $(($1 - 1))';
    const stray = require('node:child_process').spawn('sh', ['-c', script, script, '100000'], {
      stdio: 'ignore',
      detached: true,
    });
    stray.unref();
    await say(String(stray.pid));
    await end();
  });
  for (let count = 0; count < 16; count++) {
    const { text: pid } = await runCodexTurn(options);
    await expect.poll(() => isRunning(pid)).toBe(false);
  }
});
