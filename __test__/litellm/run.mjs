// `npm run test:litellm`: installs LiteLLM once, then runs real Codex through it.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { installLiteLlm } from './proxy.mjs';

installLiteLlm();
const suite = fileURLToPath(new URL('suite.mjs', import.meta.url));
process.exitCode = spawnSync(process.execPath, ['--test-reporter=spec', suite], { stdio: 'inherit' }).status ?? 1;
