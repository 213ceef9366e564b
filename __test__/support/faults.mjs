// Runs turns on a stand-in, and scripts in a host process of their own.
import { execFile, spawn } from 'node:child_process';
import { promisify } from 'node:util';

import { runCodexTurn } from 'codex-host';
import { onTestFinished } from 'vitest';

import { createStandIn } from './stand-in.mjs';
import { observe } from './world.mjs';

/** The options of a turn on a stand-in that is removed when the test ends. */
export function standInServer(main, data) {
  const { options, remove } = createStandIn(main, data);
  onTestFinished(remove);
  return options;
}

/** The same for one that plays `codex exec`. */
export function standIn(main, data) {
  return { ...standInServer(main, data), transport: 'exec' };
}

/** Gives `{ result, error, events }`. */
export function attemptOn(options, onEvent) {
  return observe((listen) => runCodexTurn(options, listen), onEvent);
}

/** CommonJS that runs `main(codexHost, data)` and prints what it returns. `main` is copied as text. */
export function hostSource(main, data) {
  const revived = `JSON.parse(${JSON.stringify(JSON.stringify(data))})`;
  return `(${main})(require('codex-host'), ${revived}).then((value) => console.log(JSON.stringify(value ?? null)))`;
}

/** Runs `main` in a new host process, which must exit by itself, and gives what it returned. */
export async function inHost(main, data, variables) {
  const env = { ...process.env, ...variables };
  const { stdout } = await promisify(execFile)(process.execPath, ['-e', hostSource(main, data)], { env });
  return JSON.parse(stdout);
}

/** Starts `main` in a new host process, for the test to kill. The source stays out of its argv. */
export function startHost(main, data) {
  const host = spawn(process.execPath, { stdio: ['pipe', 'ignore', 'inherit'] });
  host.stdin.end(hostSource(main, data));
  onTestFinished(() => host.kill('SIGKILL'));
  return host;
}
