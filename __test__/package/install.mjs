// `npm run test:package`: installs that need no registry, from a tarball and from git.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { npm, readJson, root } from '../../scripts/run.mjs';
import { execute, projectWith, temporaryFolder, useEveryWay } from './project.mjs';

const tool = (name, ...args) => [join(root, 'node_modules/.bin', name), args];
const nodeTypes = ['--typeRoots', join(root, 'node_modules/@types'), '--types', 'node'];
const tsc = (...args) => tool('tsc', '--strict', '--noEmit', '--module', 'node16', ...nodeTypes, ...args);

const TARGET = process.env.CARGO_TARGET_DIR ?? 'target';

async function fromTarball(context) {
  const out = temporaryFolder(context);
  await execute(root, npm('pack', '--pack-destination', out));
  const tarball = join(out, readdirSync(out)[0]);
  const project = await projectWith(context, ['--offline', tarball]);
  await useEveryWay(context, project);

  await context.test('holds the build and the manual alone, and brings no other package', () => {
    const expected = /^(dist|docs|examples|index\.d\.ts|package\.json|LICENSE|[A-Z]+\.md|codex-host\.[\w-]+\.node)$/;
    for (const name of readdirSync(join(project, 'node_modules/codex-host'))) assert.match(name, expected);
    assert.deepEqual(readdirSync(join(project, 'node_modules')), ['.bin', '.package-lock.json', 'codex-host']);
  });
  await context.test('installs its command', async () => {
    assert.match(await execute(project, [join(project, 'node_modules/.bin/codex-host'), ['--help']]), /doctor/);
  });
  await context.test('satisfies publint', () => execute(root, tool('publint', 'run', '--strict', tarball)));
  await context.test('satisfies arethetypeswrong', () => execute(root, tool('attw', tarball)));
  await context.test('has types that compile in a strict project', () => {
    const source = `import { runCodexTurn } from 'codex-host';
      import { say } from 'codex-host/testing';
      export const text: Promise<string> = runCodexTurn({ prompt: say('').id }).then((result) => result.text);`;
    for (const file of ['typed.mts', 'typed.cts']) writeFileSync(join(project, file), source);
    return execute(project, tsc('typed.mts', 'typed.cts'));
  });
  await context.test('has a model that the types of the AI SDK take', () => {
    symlinkSync(join(root, 'node_modules/ai'), join(project, 'node_modules/ai'));
    const source = `import type { createProviderRegistry, LanguageModel } from 'ai' with { 'resolution-mode': 'import' };
      import { createCodex } from 'codex-host/ai-sdk';
      export const model: LanguageModel = createCodex({ sandbox: 'read-only' })('gpt-5.5');
      export const providers: Parameters<typeof createProviderRegistry>[0] = { codex: createCodex() };
      // @ts-expect-error
      export const wrong: number = createCodex()('gpt-5.5').modelId;`;
    for (const file of ['model.mts', 'model.cts']) writeFileSync(join(project, file), source);
    return execute(project, tsc('--skipLibCheck', 'model.mts', 'model.cts'));
  });
}

/** The tarball proves the release profile. This proves that the commit is whole and builds itself, so debug will do. */
async function fromGit(context) {
  // A copy, because cargo would take the commit's build for that of the checkout.
  const target = temporaryFolder(context);
  const compiled = ['.fingerprint', 'build', 'deps'].map((name) => resolve(root, TARGET, 'debug', name));
  if (compiled.every(existsSync)) {
    mkdirSync(join(target, 'debug'));
    await execute(root, ['cp', ['-pR', ...compiled, join(target, 'debug')]]);
  }
  const variables = { CARGO_TARGET_DIR: target, CODEX_HOST_BUILD: 'debug' };
  const project = await projectWith(context, [`git+${pathToFileURL(root)}`], variables);
  assert.equal(readJson(project, 'node_modules/codex-host/package.json').optionalDependencies, undefined);
  await useEveryWay(context, project, [process.execPath]);
}

// One downloads while the other compiles.
describe('an install', { concurrency: true }, () => {
  test('from the tarball of npm pack', { concurrency: 1 }, fromTarball);
  test('from the last commit, by git', { concurrency: 1 }, fromGit);
});
