// `npm run test:release`: installs a release from a registry on loopback, as users will from npm.
// `TARBALLS` names a folder with a real release. Without it, one is packed around this machine's build.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, createReadStream, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join, resolve } from 'node:path';
import { test } from 'node:test';

import { nodeFileTrace } from '@vercel/nft';

import { readJson, root } from '../../scripts/run.mjs';
import { codexPath, execute, projectWith, temporaryFolder, useEveryWay } from './project.mjs';

const { version } = readJson('package.json');
const platforms = readdirSync(join(root, 'npm')).map((system) => readJson('npm', system, 'package.json'));

/** Each from its makers' package for this system. */
const BUN = { name: '@oven/bun-linux-x64', version: '1.5.0', program: 'bin/bun', args: ['--no-install'] };
const DENO = { name: '@deno/linux-x64-glibc', version: '2.9.6', program: 'deno', args: ['run', '-A', '--cached-only'] };
const hasRuntimes = process.arch === 'x64' && process.report.getReport().header.glibcVersionRuntime !== undefined;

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

  for (const { name, version, program, args } of [BUN, DENO]) {
    await context.test(`runs on ${name} ${version}`, { skip: !hasRuntimes }, async (inner) => {
      const runtime = await projectWith(inner, ['--ignore-scripts', '--no-audit', `${name}@${version}`]);
      const offline = { DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1', DENO_DIR: runtime };
      const command = [join(runtime, 'node_modules', name, program), [...args, 'import.mjs', codexPath]];
      await execute(project, command, offline);
    });
  }

  await context.test('runs from the files that @vercel/nft traces', async (inner) => {
    const { fileList } = await nodeFileTrace([join(project, 'import.mjs')], { base: project, processCwd: project });
    const traced = temporaryFolder(inner);
    for (const file of fileList) cpSync(join(project, file), join(traced, file));
    await execute(traced, [process.execPath, ['import.mjs', codexPath]]);
    assert.deepEqual(
      [...fileList].filter((file) => /\.md$|require\.cjs$/.test(file)),
      [],
    );
  });

  await context.test('has a README and a manual whose links work', () => {
    const installed = join(project, 'node_modules/codex-host');
    const pages = readdirSync(installed, { recursive: true }).filter((file) => file.endsWith('.md'));
    assert.ok(pages.includes('README.md'));
    for (const page of pages) {
      const text = readFileSync(join(installed, page), 'utf8');
      for (const [, path] of text.matchAll(/(?:\]\(|src=")(?!https?:)([^)#"]+)/g)) {
        assert.ok(existsSync(join(installed, dirname(page), path)), `${page} links to ${path}`);
      }
    }
  });

  await context.test('without optional dependencies, says how to get the addon', async (inner) => {
    const bare = await projectWith(inner, [...flags, '--omit=optional', 'codex-host']);
    const use = [process.execPath, ['--eval', "require('codex-host').stripManagedCodexProviderBlocks('')"]];
    await assert.rejects(execute(bare, use), /has no native addon for .+ Run "npm install --include=optional"/);
  });
});
