// Runs the tools that the scripts need, at the repository's root.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

export const root = resolve(import.meta.dirname, '..');

export const readJson = (...path) => JSON.parse(readFileSync(resolve(root, ...path), 'utf8'));

export function fail(message) {
  console.error(message);
  process.exit(1);
}

/** Ends this process if the program fails. Output goes to stderr, as callers of `npm pack` read its stdout. */
export function run(program, args, options) {
  const { status, error, stdout } = spawnSync(program, args, {
    cwd: root,
    stdio: ['ignore', 2, 2],
    encoding: 'utf8',
    maxBuffer: Infinity,
    ...options,
  });
  if (error?.code === 'ENOENT') fail(`${program} was not found. Install it and put it on PATH.`);
  if (status !== 0) fail(`"${[program, ...args].join(' ')}" failed. ${error?.message ?? ''}`);
  return stdout;
}

export const output = (program, args, options) => run(program, args, { stdio: ['ignore', 'pipe', 2], ...options });

/** The arguments for `run` or `output`. On Windows `npm` is a batch file, so its script is run instead. */
export function npm(...args) {
  const script = process.env.npm_execpath;
  return script?.endsWith('npm-cli.js') ? [process.execPath, [script, ...args]] : ['npm', args];
}
