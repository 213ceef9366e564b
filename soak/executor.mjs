// An executor on this machine, whose links can be cut.
import { spawn } from 'node:child_process';
import { Duplex } from 'node:stream';

import { binaryOf } from '../__test__/support/far.mjs';

export function createExecutor({ env, cwd }) {
  const links = new Set();
  function open() {
    const options = { cwd, env: { ...process.env, ...env }, stdio: ['pipe', 'pipe', 'ignore'] };
    const { stdin, stdout } = spawn(binaryOf(), ['exec-server', '--listen', 'stdio'], options);
    const link = Duplex.from({ readable: stdout, writable: stdin });
    links.add(link);
    return link.on('error', () => {}).on('close', () => links.delete(link));
  }
  return { open, cut: () => links.forEach((link) => link.destroy()) };
}
