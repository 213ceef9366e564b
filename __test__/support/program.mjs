// A real server program on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { startGateway } from 'codex-host/testing';

const START_PATIENCE_MS = 300_000;

async function freePort() {
  const placeholder = await startGateway([]);
  await placeholder.close();
  return new URL(placeholder.url).port;
}

/** Runs `command` with `argsFor(port)` in a folder that holds `files`, and resolves once `health` answers. */
export async function startProgram({ command, argsFor, health, files = {}, env = {} }) {
  const folder = mkdtempSync(join(tmpdir(), 'server-'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const port = await freePort();
  const child = spawn(command, argsFor(port), { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, ...env } });
  const exited = once(child, 'exit');
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (log += chunk));

  async function close() {
    child.kill('SIGKILL');
    await exited;
    rmSync(folder, { recursive: true });
  }

  const url = `http://127.0.0.1:${port}`;
  const deadline = Date.now() + START_PATIENCE_MS;
  while (child.exitCode === null && Date.now() < deadline) {
    const reply = await fetch(url + health).catch(() => undefined);
    if (reply?.ok) return { url, baseUrl: `${url}/v1`, pid: child.pid, close };
    await sleep(250);
  }
  await close();
  throw new Error(`${command} did not start:\n${log}`);
}
