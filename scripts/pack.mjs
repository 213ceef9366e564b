// `npm run release:pack -- ADDONS OUT [PACKAGE_FOLDER…]`: packs the tarballs of a release into the folder OUT.
//
// ADDONS holds the built addon of every system. Further package folders must be built already.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

import { fail, npm, readJson, root, run } from './run.mjs';

const [addons, out, ...hosts] = process.argv.slice(2).map((path) => resolve(path));
if (!out) fail('Usage: npm run release:pack -- ADDONS OUT [PACKAGE_FOLDER…]');

/** npm accepts provenance only from the repository that the manifest names. */
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name } = process.env;
const origin = name ? { repository: { type: 'git', url: `git+${server}/${name}.git` } } : {};

/** Packs a copy, so that the checkout stays as it is. The manifest's `files` come from `source`. */
function pack(folder, changes = {}, source = folder) {
  const unpublished = { scripts: undefined, devDependencies: undefined, overrides: undefined };
  const manifest = { ...readJson(folder, 'package.json'), ...origin, ...unpublished, ...changes };
  const missing = manifest.files.map((file) => join(source, file)).find((path) => !existsSync(path));
  if (missing) fail(`${missing} is missing. Build it first.`);

  const stage = mkdtempSync(join(tmpdir(), 'codex-host-pack-'));
  for (const file of manifest.files) cpSync(join(source, file), join(stage, file), { recursive: true });
  if (existsSync(join(folder, 'README.md'))) cpSync(join(folder, 'README.md'), join(stage, 'README.md'));
  cpSync(join(root, 'LICENSE'), join(stage, 'LICENSE'));
  writeFileSync(join(stage, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  run(...npm('pack', '--loglevel=warn', '--pack-destination', out), { cwd: stage });
  rmSync(stage, { recursive: true });
  return manifest;
}

mkdirSync(out, { recursive: true });
const platforms = readdirSync(join(root, 'npm')).map((system) => pack(join(root, 'npm', system), {}, addons));
// Only a release names its platform packages, so no other install looks for them in a registry.
pack(root, {
  files: readJson('package.json').files.filter((file) => !file.endsWith('.node')),
  optionalDependencies: Object.fromEntries(platforms.map((platform) => [platform.name, platform.version])),
});
for (const host of hosts) pack(host);
