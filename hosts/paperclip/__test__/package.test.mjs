// What `npm publish` would upload.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { normalize } from 'node:path';
import { test } from 'node:test';

import manifest from '../package.json' with { type: 'json' };
import { PACKAGE_FOLDER } from './harness/install.mjs';

test('the tarball has every entry point, no tests, and no dependency on a local folder', () => {
  const report = execFileSync('npm', ['pack', '--dry-run', '--json', '--ignore-scripts'], { cwd: PACKAGE_FOLDER });
  const files = Object.values(JSON.parse(report))[0].files.map(({ path }) => path);

  for (const entry of Object.values({ ...manifest.exports, ...manifest.bin }).flatMap((to) =>
    to.default ? Object.values(to) : to,
  )) {
    assert.ok(files.includes(normalize(entry)), entry);
  }
  assert.deepEqual(files.filter((path) => !path.startsWith('dist/')).sort(), ['LICENSE', 'README.md', 'package.json']);
  assert.doesNotMatch(JSON.stringify(manifest.dependencies), /file:/);
});
