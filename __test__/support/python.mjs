// Python packages for tests and benchmarks, each set in a virtual environment of its own under .cache.
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const cached = (name) => fileURLToPath(new URL(`../../.cache/${name}`, import.meta.url));

/** Installs `requirements` once, and gives a function from a program's name to its path. */
export function installPython(name, requirements) {
  const venv = cached(name);
  const program = (file) => join(venv, process.platform === 'win32' ? 'Scripts' : 'bin', file);
  const installed = join(venv, 'installed');
  if (!existsSync(installed)) {
    console.error(`Installing ${requirements.join(' ')} into ${venv}`);
    execFileSync(process.env.PYTHON ?? 'python3', ['-m', 'venv', '--clear', venv], { stdio: 'inherit' });
    const install = ['install', '--quiet', '--disable-pip-version-check', ...requirements];
    execFileSync(program('pip'), install, { stdio: 'inherit' });
    writeFileSync(installed, '');
  }
  return program;
}
