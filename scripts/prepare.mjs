// Builds the package when npm packs it or installs it from git, but not for `npm install` in a checkout.
import { realpathSync } from 'node:fs';

import { root } from './run.mjs';

const { npm_command: command, INIT_CWD: origin = root } = process.env;
const installsTools = ['install', 'ci'].includes(command) && realpathSync(origin) === root;
if (!installsTools) await import('./build.mjs');
