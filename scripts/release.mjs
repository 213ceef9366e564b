// `npm run release -- VERSION`: gives every package that version, then commits, tags and pushes.
// The tag makes the GitHub workflow build, test and publish.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { fail, output, root, run } from './run.mjs';

const HOSTS = ['hosts/gsd', 'hosts/paperclip'];

const [version = ''] = process.argv.slice(2);
const tag = `v${version}`;
if (!/^\d+\.\d+\.\d+(-[\w.]+)?$/.test(version)) fail('Usage: npm run release -- VERSION, such as 1.2.3 or 1.2.3-rc.1');
if (output('git', ['status', '--porcelain'])) fail('The checkout has uncommitted changes. Commit or remove them.');
if (output('git', ['tag', '--list', tag])) fail(`The tag ${tag} exists already. Choose another version.`);
if (!output('git', ['remote']).split('\n').includes('origin'))
  fail('Add the GitHub repository as the remote "origin".');

function edit(file, change) {
  const path = join(root, file);
  writeFileSync(path, change(readFileSync(path, 'utf8')));
}

// As text, which keeps each file's layout.
const firstVersion = (text) => text.replace(/("version": ")[^"]+/, `$1${version}`);
const ourVersions = (text) =>
  text
    .replaceAll(/("name": "codex-host[\w-]*",\s+"version": ")[^"]+/g, `$1${version}`)
    .replaceAll(/("codex-host": "\^)[^"]+/g, `$1${version}`)
    .replace(/(name = "codex-host"\nversion = ")[^"]+/, `$1${version}`);

const platforms = readdirSync(join(root, 'npm')).map((system) => `npm/${system}`);
for (const folder of ['.', ...HOSTS, ...platforms]) edit(`${folder}/package.json`, ourVersions);
for (const folder of ['.', ...HOSTS]) edit(`${folder}/package-lock.json`, ourVersions);
for (const file of ['Cargo.toml', 'Cargo.lock']) edit(file, ourVersions);
edit('hosts/gsd/extension-manifest.json', firstVersion);

run('git', ['commit', '--all', '--allow-empty', '--message', `Release ${version}`]);
run('git', ['tag', '--annotate', tag, '--message', `Release ${version}`]);
run('git', ['push', '--atomic', 'origin', 'HEAD', tag], { stdio: 'inherit' });
