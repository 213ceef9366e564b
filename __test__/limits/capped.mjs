// Runs a script in a host process that the system ends when it passes a cap on memory or on processor time.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

import { test } from 'vitest';

import { hostSource } from '../support/faults.mjs';
import { isFull } from '../support/mode.mjs';

export const MiB = 2 ** 20;

/** Only Linux counts mapped memory against the cap. The wall clock gets room, as the cap is not on it. */
export function cappedTest(name, body) {
  test.runIf(isFull && process.platform === 'linux')(name, body, 600_000);
}

/** Gives what `main(codexHost, data)` returned. `memoryMiB` includes what Node reserves for itself. */
export async function inCappedHost({ memoryMiB = 512, cpuSeconds = 60 }, main, data) {
  const script = `ulimit -d ${memoryMiB * 1024} && ulimit -t ${cpuSeconds} && exec "$0"`;
  const running = promisify(execFile)('/bin/sh', ['-c', script, process.execPath]);
  running.child.stdin.end(hostSource(main, data));
  return JSON.parse((await running).stdout);
}
