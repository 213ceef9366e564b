// The packed package, installed by the host's own command.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, before, test } from 'node:test';

import { say } from 'codex-host/testing';

import { createWorld, inEachHost, MODEL, PACKAGE, put } from './world.mjs';

const ROOT = join(PACKAGE, '../..');
let project;

// Installs what `npm pack` would publish of the core and of this package.
before(() => {
  project = mkdtempSync(join(tmpdir(), 'codex-host-gsd-'));
  const npm = (cwd, ...args) => execFileSync('npm', [...args, '--ignore-scripts', '--loglevel=error'], { cwd });
  for (const folder of [ROOT, PACKAGE]) npm(folder, 'pack', '--pack-destination', project);
  const tarballs = readdirSync(project).map((name) => `./${name}`);
  put(join(project, 'package.json'), {});
  npm(project, 'install', '--prefer-offline', '--no-audit', '--omit=optional', ...tarballs);
});
after(() => rmSync(project, { recursive: true }));

test('the package brings neither a Codex nor a host of its own', () => {
  const installed = readdirSync(join(project, 'node_modules')).filter((name) => !name.startsWith('.'));
  assert.deepEqual(installed, ['codex-host', 'codex-host-gsd', 'yaml', 'zod', 'zod-to-json-schema']);
});

inEachHost((host) => {
  test('install is the whole set-up', async (t) => {
    const hostSettings = { packages: [], extensions: [], defaultProvider: undefined, defaultModel: undefined };
    const env = {
      PATH: [join(ROOT, 'node_modules/.bin'), process.env.PATH].join(delimiter),
      CODEX_HOST_ADDON: undefined,
    };
    const world = await createWorld(t, host, [[say('Hello.')]], { hostSettings, env });
    const install = await world.start('install', join(project, 'node_modules/codex-host-gsd')).finish();
    assert.equal(install.exitCode, 0, install.stderr);

    const listing = await world.start('--list-models').finish();
    assert.match(listing.stdout.join('\n'), /codex-reaper +codex-reaper:gpt-5\.5/);
    const run = await world.start('--model', MODEL, '-p', 'Hi.').finish();
    assert.deepEqual([run.stdout, run.exitCode], [['Hello.'], 0]);
  });
});
