// `npm run test:codex -- [VERSION] [vitest arguments]`: runs the core tests on another Codex release.
// Without a version, that is the oldest supported one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { npm, root, run } from './run.mjs';

const oldest = () =>
  /OLDEST_VERSION: &str = "(.+)"/.exec(readFileSync(join(root, 'src/codex/readiness/version.rs'), 'utf8'))[1];

const args = process.argv.slice(2);
const version = /^(\d+\.\d+\.\d+|latest$)/.test(args[0]) ? args.shift() : oldest();
const prefix = join(root, '.cache', 'codex', version);
run(...npm('install', '--prefix', prefix, '--ignore-scripts', '--no-save', `@openai/codex@${version}`));

const suites = args.length > 0 ? args : ['__test__/turn', '__test__/server', '__test__/bridge'];
run(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', '--project', 'core', ...suites], {
  stdio: 'inherit',
  env: { ...process.env, CODEX_UNDER_TEST: join(prefix, 'node_modules/@openai/codex/bin/codex.js') },
});
