// A folder whose disk can be filled: a small tmpfs where this process may mount one, else a limit on file size.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';

const limitFiles = (size) => execFileSync('prlimit', ['--pid', String(process.pid), `--fsize=${size}:`]);

/** `fill()` gives the function that frees the disk again. */
export function createDisk(folder, canMount) {
  mkdirSync(folder);
  if (canMount) execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=128m', 'soak', folder]);

  function fill() {
    if (!canMount) {
      limitFiles(0);
      return () => limitFiles('unlimited');
    }
    const ballast = join(folder, 'ballast');
    const { bavail, bsize } = statfsSync(folder);
    execFileSync('fallocate', ['--length', String(bavail * bsize), ballast]);
    return () => rmSync(ballast);
  }
  return { folder, fill };
}
