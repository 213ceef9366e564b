// `npm run test:litellm`: installs LiteLLM once, then runs real Codex through it.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { program, venv, VERSION } from './proxy.mjs';

const installed = join(venv, 'installed');
if (!existsSync(installed)) {
  console.log(`Installing LiteLLM ${VERSION} into ${venv}`);
  execFileSync(process.env.PYTHON ?? 'python3', ['-m', 'venv', '--clear', venv], { stdio: 'inherit' });
  const install = ['install', '--quiet', '--disable-pip-version-check', `litellm[proxy]==${VERSION}`];
  execFileSync(program('pip'), install, { stdio: 'inherit' });
  writeFileSync(installed, '');
}

const suite = fileURLToPath(new URL('suite.mjs', import.meta.url));
process.exitCode = spawnSync(process.execPath, ['--test-reporter=spec', suite], { stdio: 'inherit' }).status ?? 1;
