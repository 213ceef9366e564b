// `npm run test:package`: installs that need no registry, from a tarball and from git.
import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { npm, readJson, root } from '../../scripts/run.mjs';
import { execute, projectWith, temporaryFolder, useEveryWay } from './project.mjs';

const tool = (name, ...args) => [join(root, 'node_modules/.bin', name), args];

test('the tarball of npm pack', async (context) => {
  const out = temporaryFolder(context);
  await execute(root, npm('pack', '--pack-destination', out));
  const tarball = join(out, readdirSync(out)[0]);
  const project = await projectWith(context, ['--offline', tarball]);
  await useEveryWay(context, project);

  await context.test('holds the build alone, and brings no other package', () => {
    const expected = /^(dist|index\.d\.ts|package\.json|LICENSE|README\.md|codex-host\.[\w-]+\.node)$/;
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
    const types = ['--typeRoots', join(root, 'node_modules/@types'), '--types', 'node'];
    return execute(
      project,
      tool('tsc', '--strict', '--noEmit', '--module', 'node16', ...types, 'typed.mts', 'typed.cts'),
    );
  });
});

test('the last commit, installed from git', async (context) => {
  // The compiled dependencies are shared, which saves minutes.
  const variables = { CARGO_TARGET_DIR: process.env.CARGO_TARGET_DIR ?? join(root, 'target') };
  const project = await projectWith(context, [`git+${pathToFileURL(root)}`], variables);
  assert.equal(readJson(project, 'node_modules/codex-host/package.json').optionalDependencies, undefined);
  await useEveryWay(context, project);
});
