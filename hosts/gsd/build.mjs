// Installs this package's dependencies, if the lockfile is newer than they are, and compiles it.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const cwd = dirname(fileURLToPath(import.meta.url));
const changedAt = (file) => statSync(join(cwd, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (command) => execSync(command, { cwd, stdio: ['ignore', process.stderr, process.stderr] });

export function build() {
  // `codex-host` is a link to the repository's root, whose scripts must not run.
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    run('npm ci --ignore-scripts --no-audit --no-fund');
  }
  run('npm run --silent build');
}
