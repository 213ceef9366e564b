import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

import { readJson, root } from '../../scripts/run.mjs';

const PACKAGES = ['.', 'hosts/gsd', 'hosts/paperclip'];
const manifests = PACKAGES.flatMap((folder) => [`${folder}/package.json`, `${folder}/package-lock.json`]);
const FILES = [...manifests, 'hosts/gsd/extension-manifest.json', 'Cargo.toml', 'Cargo.lock', 'npm', 'scripts'];

/** A repository with this one's manifests, whose origin is a folder. */
function repository() {
  const folder = mkdtempSync(join(tmpdir(), 'release-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [cwd, origin] = [join(folder, 'checkout'), join(folder, 'origin')];
  for (const file of FILES) cpSync(join(root, file), join(cwd, file), { recursive: true });
  writeFileSync(join(folder, '.gitconfig'), '[user]\nname = test\nemail = test@example.com\n');
  const options = { cwd, env: { PATH: process.env.PATH, HOME: folder }, encoding: 'utf8', stdio: 'pipe' };
  const git = (...args) => execFileSync('git', args, options);
  git('init', '--bare', origin);
  git('init');
  git('add', '.');
  git('commit', '--message', 'Start');
  git('remote', 'add', 'origin', origin);
  return { cwd, git, release: (version) => spawnSync(process.execPath, ['scripts/release.mjs', version], options) };
}

test('a release gives every package one version, and pushes its tag', () => {
  const { cwd, git, release } = repository();
  expect(release('98.7.6').status).toBe(0);

  const platforms = readdirSync(join(cwd, 'npm')).map((system) => `npm/${system}/package.json`);
  for (const file of [...manifests, ...platforms, 'hosts/gsd/extension-manifest.json']) {
    expect(readJson(cwd, file).version, file).toBe('98.7.6');
  }
  for (const host of PACKAGES.slice(1)) {
    const { packages } = readJson(cwd, host, 'package-lock.json');
    expect(readJson(cwd, host, 'package.json').dependencies['codex-host']).toBe('^98.7.6');
    expect([packages[''].dependencies['codex-host'], packages['../..'].version]).toEqual(['^98.7.6', '98.7.6']);
  }
  expect(git('diff', '--numstat', 'HEAD~', '--', 'Cargo.*')).toBe('1\t1\tCargo.lock\n1\t1\tCargo.toml\n');
  expect(git('ls-remote', 'origin', 'v98.7.6^{}')).toContain(git('rev-parse', 'HEAD').trim());
  expect(release('98.7.6').stderr).toContain('exists already');
});

test('a bad version or uncommitted work stops a release before it changes anything', () => {
  const { cwd, git, release } = repository();
  expect(release('next').stderr).toContain('Usage');
  writeFileSync(join(cwd, 'notes'), '');
  expect(release('98.7.6').stderr).toContain('uncommitted');
  expect(git('status', '--porcelain') + git('tag')).toBe('?? notes\n');
});
