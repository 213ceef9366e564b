// `npm run test:gsd`: installs, builds and tests this package on the built core. Set GSD_BIN to test GSD as well as Pi.
import { spawnSync } from 'node:child_process';

import { build } from './build.mjs';

build();
// One file more than two cores can run, as a test spends part of its time waiting.
const { status } = spawnSync(
  process.execPath,
  ['--test', '--test-concurrency=3', '--test-timeout=900000', ...process.argv.slice(2), '__test__/*.test.mjs'],
  { cwd: import.meta.dirname, stdio: 'inherit' },
);
if (!process.env.GSD_BIN) {
  console.log("\nSKIPPED: every test in GSD. Only Pi's ran. Set GSD_BIN to GSD's dist/loader.js.");
}
process.exit(status ?? 1);
