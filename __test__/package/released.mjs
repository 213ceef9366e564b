// `npm run test:release`: installs a release from a registry on loopback, as users will from npm.
// `TARBALLS` names a folder with a real release. Without it, one is packed around this machine's build.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, createReadStream, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { test } from 'node:test';

import { readJson, root } from '../../scripts/run.mjs';
import { execute, projectWith, temporaryFolder, useEveryWay } from './project.mjs';

const { version } = readJson('package.json');
const platforms = readdirSync(join(root, 'npm')).map((system) => readJson('npm', system, 'package.json'));

async function packRelease(context) {
  const [addons, out] = [temporaryFolder(context), temporaryFolder(context)];
  for (const { main } of platforms) {
    if (existsSync(join(root, main))) cpSync(join(root, main), join(addons, main));
    else writeFileSync(join(addons, main), 'for another system');
  }
  await execute(root, [process.execPath, ['scripts/pack.mjs', addons, out]]);
  return out;
}

async function startRegistry(context, folder) {
  const server = createServer(async (request, response) => {
    const name = request.url.slice(1);
    if (name.endsWith('.tgz')) return createReadStream(join(folder, name)).pipe(response);
    const file = `${name}-${version}.tgz`;
    if (!existsSync(join(folder, file))) return response.writeHead(404).end();
    const manifest = JSON.parse(await execute(folder, ['tar', ['-xzOf', file, 'package/package.json']]));
    const versions = { [version]: { ...manifest, dist: { tarball: `http://${request.headers.host}/${file}` } } };
    response.end(JSON.stringify({ name, versions, 'dist-tags': { latest: version } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test('a release', async (context) => {
  const tarballs = process.env.TARBALLS ? resolve(process.env.TARBALLS) : await packRelease(context);
  const registry = await startRegistry(context, tarballs);
  const flags = ['--registry', registry, '--noproxy=127.0.0.1', '--no-audit', '--cache', temporaryFolder(context)];
  const project = await projectWith(context, [...flags, 'codex-host']);
  await useEveryWay(context, project);

  await context.test('brings the addon of this system alone', () => {
    const addons = readdirSync(join(project, 'node_modules'), { recursive: true }).filter((it) => it.endsWith('.node'));
    assert.ok(addons.length > 0);
    for (const addon of addons) assert.ok(addon.startsWith(`codex-host-${process.platform}-${process.arch}`), addon);
  });

  await context.test('without optional dependencies, says how to get the addon', async (inner) => {
    const bare = await projectWith(inner, [...flags, '--omit=optional', 'codex-host']);
    const use = [process.execPath, ['--eval', "require('codex-host').stripManagedCodexProviderBlocks('')"]];
    await assert.rejects(execute(bare, use), /has no native addon for .+ Run "npm install --include=optional"/);
  });
});
