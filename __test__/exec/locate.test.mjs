import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { say } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { attemptOn, standIn } from '../support/faults.mjs';
import { createWorld } from '../support/world.mjs';

const system = process.platform === 'darwin' ? 'apple-darwin' : 'unknown-linux-musl';
const triple = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-${system}`;

/** An installed `@openai/codex` whose wrapper fails, and whose binary says what it was started with. */
function install(binaryFolder) {
  const options = standIn(async ({ say: reply, end }) => {
    await reply(process.env.CODEX_MANAGED_PACKAGE_ROOT);
    await end();
  });
  const modules = join(options.cwd, 'node_modules');
  const program = (path) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, '#!/bin/sh\nexit 9\n', { mode: 0o755 });
    return path;
  };
  const platformPackage = `@openai/codex-${process.platform}-${process.arch}`;
  cpSync(options.codexPath, join(modules, platformPackage, 'vendor', triple, binaryFolder, 'codex'));
  return { options, modules, program, wrapper: program(join(modules, '@openai/codex/bin/codex.js')) };
}

test.each(['bin', 'codex'])('the binary in vendor/%s is found behind every kind of wrapper', async (binaryFolder) => {
  const { options, modules, program, wrapper } = install(binaryFolder);
  const onPath = join(options.cwd, 'on-path');
  mkdirSync(onPath);
  symlinkSync(wrapper, join(onPath, 'codex'));
  const shims = [program(join(modules, '.bin/codex')), program(join(options.cwd, 'codex.cmd'))];

  for (const codexPath of [undefined, 'codex', wrapper, ...shims]) {
    const { result } = await attemptOn({ ...options, codexPath, env: { PATH: onPath } });
    expect(result.text).toMatch(/node_modules\/@openai\/codex$/);
  }
});

test('with no codex on PATH, the installed package runs', async () => {
  const { run } = await createWorld('exec', [[say('Found.')]], { codexPath: undefined, env: { PATH: '/nowhere' } });
  expect((await run()).text).toBe('Found.');
});
