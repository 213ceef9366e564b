import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { build } from 'rolldown';
import { expect, onTestFinished, test } from 'vitest';

import { readJson, root } from '../../scripts/run.mjs';

/** The package's JavaScript, with no addon anywhere. */
function copyWithoutAddon() {
  const folder = mkdtempSync(join(tmpdir(), 'loader-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(join(root, 'dist'), join(folder, 'dist'), { recursive: true });
  cpSync(join(root, 'package.json'), join(folder, 'package.json'));
  return folder;
}

/** The result or the error of a first call, in a process that claims to be on another system. */
function firstCall(folder, { platform = 'linux', arch = 'x64', maps = '', env }) {
  function main(system) {
    Object.defineProperties(process, { platform: { value: system.platform }, arch: { value: system.arch } });
    const fs = require('node:fs');
    const read = fs.readFileSync;
    fs.readFileSync = (path, ...rest) => (path === '/proc/self/maps' ? (system.maps ?? read('')) : read(path, ...rest));
    const { stripManagedCodexProviderBlocks } = require('./dist');
    try {
      console.log(stripManagedCodexProviderBlocks(''));
    } catch (error) {
      console.log(error.message);
    }
  }
  const args = ['--eval', `(${main})(${JSON.stringify({ platform, arch, maps })})`];
  return execFileSync(process.execPath, args, { cwd: folder, env: { ...env }, encoding: 'utf8' });
}

test.each(readdirSync(join(root, 'npm')))('%s asks for the package that a release has for it', (system) => {
  const { name, os, cpu, libc } = readJson('npm', system, 'package.json');
  const maps = libc?.[0] === 'musl' ? '/lib/ld-musl-x86_64.so.1' : '/usr/lib/ld-linux-x86-64.so.2';
  const message = firstCall(copyWithoutAddon(), { platform: os[0], arch: cpu[0], maps });
  expect(message).toContain(`Run "npm install --include=optional" on this machine, which brings ${name}.`);
});

test.runIf(process.report.getReport().header.glibcVersionRuntime)('glibc is known without /proc', () => {
  expect(firstCall(copyWithoutAddon(), { maps: null })).toContain('codex-host-linux-x64-gnu');
});

test('a system without a release is told to compile', () => {
  expect(firstCall(copyWithoutAddon(), { platform: 'freebsd' })).toMatch(/freebsd-x64.+Install it from git/);
});

test('a damaged addon is named, with the reason', () => {
  const folder = copyWithoutAddon();
  const platformPackage = join(folder, 'node_modules/codex-host-linux-x64-gnu');
  mkdirSync(platformPackage, { recursive: true });
  cpSync(join(root, 'npm/linux-x64-gnu'), platformPackage, { recursive: true });
  writeFileSync(join(platformPackage, 'codex-host.linux-x64-gnu.node'), 'cut short');
  expect(firstCall(folder, {})).toMatch(/could not load .+linux-x64-gnu\.node \(.+\)\. Reinstall/);
});

test('a wrong CODEX_HOST_ADDON is an error, not a reason to use another addon', () => {
  expect(firstCall(root, { env: { CODEX_HOST_ADDON: 'missing.node' } })).toMatch(/missing\.node.+Fix or unset/);
});

test.each(['cjs', 'esm'])('bundled inline as %s, it says to mark the package external', async (format) => {
  const folder = copyWithoutAddon();
  const [input, file] = [join(folder, 'app.mjs'), join(folder, 'out/server', format === 'esm' ? 'app.mjs' : 'app.cjs')];
  writeFileSync(input, "import { runCodexTurn } from 'codex-host'; runCodexTurn({ prompt: 'Go.' });");
  await build({ input, platform: 'node', output: { file, format } });
  const { stderr } = spawnSync(process.execPath, [file], { env: {}, encoding: 'utf8' });
  expect(stderr).toMatch(/^Error: codex-host has been bundled.+Mark "codex-host" as external/m);
});
