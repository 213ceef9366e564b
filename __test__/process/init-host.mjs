// A host that is PID 1. It aborts a turn that runs a command, and prints what became of its children.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { runCodexTurn } from 'codex-host';

const options = JSON.parse(process.argv[2]);

function zombies() {
  const lines = execFileSync('ps', ['--ppid', '1', '-o', 'stat=,comm='], { encoding: 'utf8' }).split('\n');
  return lines.filter((line) => line.startsWith('Z')).map((line) => line.split(/\s+/)[1]);
}

const stop = new AbortController();
const turn = runCodexTurn({ ...options, signal: stop.signal });
while (!existsSync(join(options.cwd, 'started'))) await sleep(20);
stop.abort();
const { stopReason } = await turn;

// The event loop does not turn from here on, so the host's own child stays a zombie for Node to reap.
const own = spawn('false');
const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const deadline = Date.now() + 10_000;
do pause(300);
while (zombies().join() !== 'false' && Date.now() < deadline);
const left = zombies();

const [ownExitCode] = left.includes('false') ? await once(own, 'exit') : [];
console.log(JSON.stringify({ pid: process.pid, stopReason, left, ownExitCode }));
process.exit();
