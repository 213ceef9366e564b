// Installs the development dependencies, unless each is already there at its pinned version.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { npm, readJson, root, run } from './run.mjs';

function isInstalled([name, version]) {
  const manifest = join(root, 'node_modules', name, 'package.json');
  return existsSync(manifest) && readJson(manifest).version === version;
}

if (!Object.entries(readJson('package.json').devDependencies).every(isInstalled)) {
  // An outer npm command hands its own flags down.
  run(...npm('ci', '--ignore-scripts', '--include=dev', '--include=optional', '--no-dry-run', '--no-global'));
}
