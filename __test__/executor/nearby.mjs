// A real exec-server on this machine, with a home of its own. It needs no root, and shares this machine's files.
import { spawn } from 'node:child_process';
import { Duplex } from 'node:stream';

import { createQuietHome } from 'codex-host/testing';
import { onTestFinished } from 'vitest';

import { codexPath } from '../support/codex.mjs';

export const ON_STDIO = ['exec-server', '--listen', 'stdio'];

export async function nearbyMachine() {
  const home = await createQuietHome({ url: 'http://127.0.0.1:9' });
  onTestFinished(() => home.remove());
  const env = { PATH: process.env.PATH, HOME: home.env.HOME, PLACE: 'there' };

  function start(args) {
    const child = spawn(codexPath, args, { env });
    onTestFinished(() => void child.kill());
    return child;
  }

  const variables = Object.entries(env).map((pair) => pair.join('='));
  return {
    home,
    start,
    command: { command: 'env', args: ['-i', ...variables, codexPath, ...ON_STDIO] },
    stream() {
      const { stdin, stdout } = start(ON_STDIO);
      return Duplex.from({ readable: stdout, writable: stdin });
    },
  };
}
