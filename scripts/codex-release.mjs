// Other Codex releases than the pinned one, for tests.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { npm, root, run } from './run.mjs';

const source = readFileSync(join(root, 'src/install/version.rs'), 'utf8');
const declared = (name) => new RegExp(`const ${name}: .+\\[(.+)\\]`).exec(source)[1].replaceAll(', ', '.');

export const OLDEST = declared('OLDEST');
export const OLDEST_WITH_GUARD = declared('OLDEST_WITH_GUARD');

/** Gives the path of its npm wrapper. */
export function installCodex(version) {
  const prefix = join(root, '.cache', 'codex', version);
  run(...npm('install', '--prefix', prefix, '--ignore-scripts', '--no-save', `@openai/codex@${version}`));
  return join(prefix, 'node_modules/@openai/codex/bin/codex.js');
}
