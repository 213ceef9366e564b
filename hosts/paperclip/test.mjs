// `npm run test:paperclip`: installs, builds and tests the package. Arguments go to `node --test`.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';

import { installDependencies, installPaperclip, npm } from './__test__/harness/install.mjs';

const cwd = import.meta.dirname;
if (Number.parseInt(process.versions.node) < 24) throw new Error(`Paperclip needs Node 24, not ${process.version}.`);

installDependencies(cwd);
rmSync(join(cwd, 'dist'), { recursive: true, force: true });
npm(cwd, 'run', 'build');
installPaperclip();

const files = process.argv.length > 2 ? process.argv.slice(2) : ['__test__/*.test.mjs'];
const options = ['--test', '--test-concurrency=1', '--test-reporter=spec', '--test-timeout=1800000'];
try {
  execFileSync(process.execPath, [...options, ...files], { cwd, stdio: 'inherit' });
} catch {
  process.exitCode = 1;
}
