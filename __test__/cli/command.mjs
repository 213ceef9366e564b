// Starts the built `codex-host` command in a quiet home.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

import { onTestFinished } from 'vitest';

import { codexPath, createWorld } from '../support/world.mjs';

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));
const ON_A_TERMINAL = [
  'python3',
  '-c',
  'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))',
];
const COLOUR_VARIABLES = { TERM: 'xterm-256color', CI: undefined, NO_COLOR: undefined, FORCE_COLOR: undefined };

export const ESCAPE = '\x1b';

export async function createShell(replies, codex) {
  const world = await createWorld('exec', replies, codex);

  /** `output` fills as it runs, and `ended` adds the status. Stdin stays open unless there is `input`. */
  function start([command, ...args], { input, env, terminal = false } = {}) {
    const line = [process.execPath, CLI, command, '--codex-path', codexPath, ...args];
    const [program, ...rest] = terminal ? [...ON_A_TERMINAL, ...line] : line;
    const whole = { ...process.env, ...world.home.env, ...COLOUR_VARIABLES, ...env };
    const child = spawn(program, rest, { cwd: world.home.cwd, env: whole });
    onTestFinished(() => void child.kill('SIGKILL'));
    if (input !== undefined) child.stdin.end(input);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    return { child, output, ended: once(child, 'close').then(([status]) => ({ ...output, status })) };
  }

  return { ...world, start, cli: (args, how) => start(args, how).ended };
}
