// The packed package, installed by the host's own command.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, before, test } from 'node:test';

import { say, startGateway } from 'codex-host/testing';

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

  test('a gateway from the settings gets the prompt, the key and its own model name', async (t) => {
    const gateway = await startGateway([[say('From the gateway.')]]);
    t.after(gateway.close);
    const settings = {
      providers: { providers: { team: { base_url: gateway.baseUrl, env_key: 'TEAM_KEY' } }, model_provider: 'team' },
      models: [{ id: 'team-coder', contextWindow: 64_000 }],
    };
    const world = await createWorld(t, host, [], {
      settings: `\uFEFF${JSON.stringify(settings)}\r\n`,
      env: { TEAM_KEY: 'team-secret' },
    });
    const run = world.rpc();
    const model = await run.send('set_model', { provider: 'codex-reaper', modelId: 'codex-reaper:team-coder' });
    assert.equal(model.contextWindow, 64_000);
    assert.equal(await run.prompt('Hi.'), 'From the gateway.');

    const [{ body, headers }] = gateway.requests;
    assert.deepEqual([body.model, headers.authorization, world.requests], ['team-coder', 'Bearer team-secret', []]);
    await run.send('prompt', { message: '/codex' });
    await run.waitFor(() => run.of('extension_ui_request').some(({ message }) => /^pass: /m.test(message)));
    assert.doesNotMatch(run.stdout.join(), /team-secret/);
  });
});
