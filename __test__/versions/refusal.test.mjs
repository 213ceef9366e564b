import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { expect, test } from 'vitest';

import { attemptOn, standIn } from '../support/faults.mjs';

/** A stand-in that answers `Ran.`, and notes each start in `starts`. */
function program() {
  const options = standIn(async ({ require, say, end }) => {
    require('node:fs').appendFileSync('starts', `${process.argv[2]}\n`);
    await say('Ran.');
    await end();
  });
  const log = join(options.cwd, 'starts');
  return { options, starts: () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []) };
}

/** The same, laid out as Codex's packages are. */
function packaged(version, entrypoint = 'bin/codex') {
  const { options, starts } = program();
  const codexPath = join(options.cwd, 'bin/codex');
  mkdirSync(dirname(codexPath));
  cpSync(options.codexPath, codexPath);
  writeFileSync(join(options.cwd, 'codex-package.json'), JSON.stringify({ version, entrypoint }));
  return { options: { ...options, codexPath }, starts };
}

/** The same, behind a binary that prints the file `version` when asked, as a version manager's shim would. */
function bare(version) {
  const { options, starts } = program();
  const source = `#include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    int main(int count, char **args) {
      if (chdir("${options.cwd}")) return 1;
      return strcmp(args[1], "--version") ? execv("codex", args) : system("echo --version >> starts; cat version");
    }`;
  const codexPath = join(options.cwd, 'binary');
  execFileSync('cc', ['-x', 'c', '-o', codexPath, '-'], { input: source });
  const become = (next) => writeFileSync(join(options.cwd, 'version'), `codex-cli ${next}\n`);
  become(version);
  return { options: { ...options, codexPath }, starts, become };
}

test('a release that is too old never starts, and the error names the one that is needed', async () => {
  const { options, starts } = packaged('0.142.5');
  const { error } = await attemptOn(options);
  expect(error.category).toBe('config');
  expect(error.message).toMatch(/needs Codex 0\.\d+\.\d+ or newer, and this is 0\.142\.5\. Run "npm install/);
  expect(starts()).toEqual([]);
});

test('a release without a guard that fails closed runs every turn but a guarded one', async () => {
  const { options, starts } = packaged('0.172.0');
  expect((await attemptOn({ ...options, guard() {} })).error.message).toContain('A guard needs Codex 0.177.3');
  expect((await attemptOn(options)).result.text).toBe('Ran.');
  expect(starts()).toEqual(['exec']);
});

test.each([
  ['a script', program],
  ['a build from source', () => packaged('0.0.0')],
  ['a program beside the manifest of another', () => packaged('0.100.0', 'bin/other')],
])('%s is neither asked nor refused', async (_, create) => {
  const { options, starts } = create();
  expect((await attemptOn(options)).result.text).toBe('Ran.');
  expect(starts()).toEqual(['exec']);
});

test.each(['0.177.4', 'unheard-of'])('a bare binary that says %s is asked once', async (version) => {
  const { options, starts } = bare(version);
  await Promise.all([attemptOn(options), attemptOn(options)]);
  await attemptOn(options);
  expect(starts()).toEqual(['--version', 'exec', 'exec', 'exec']);
});

test('an update behind the same binary ends the refusal', async () => {
  const { options, become } = bare('0.118.0');
  expect((await attemptOn(options)).error.message).toContain('this is 0.118.0');
  become('0.177.4');
  expect((await attemptOn(options)).result.text).toBe('Ran.');
});

test("a user's own codex.cmd runs, though a folder above it has Codex installed", async () => {
  const { options } = program();
  const system = process.platform === 'darwin' ? 'apple-darwin' : 'unknown-linux-musl';
  const triple = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-${system}`;
  cpSync('/usr/bin/false', join(options.cwd, 'node_modules/@openai/codex/vendor', triple, 'bin/codex'));
  const codexPath = join(options.cwd, 'tools/codex.cmd');
  cpSync(options.codexPath, codexPath);
  writeFileSync(join(options.cwd, 'package.json'), '{ "type": "commonjs" }');
  expect((await attemptOn({ ...options, codexPath })).result.text).toBe('Ran.');
});
