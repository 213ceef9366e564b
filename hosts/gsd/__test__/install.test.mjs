// The packed package, installed by the host's own command.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { say, startGateway } from 'codex-host/testing';

import { createWorld, inEachHost, MODEL, PACKAGE } from './world.mjs';

/** Unpacks what `npm pack` would publish, with its dependencies linked in. */
function unpack(folder) {
  const packed = execFileSync('npm', ['pack', '--json', '--ignore-scripts', '--pack-destination', folder], {
    cwd: PACKAGE,
  });
  execFileSync('tar', ['xzf', JSON.parse(packed)[0].filename], { cwd: folder });
  symlinkSync(join(PACKAGE, 'node_modules'), join(folder, 'node_modules'));
  return join(folder, 'package');
}

test('the package brings neither a Codex nor a host of its own', () => {
  const { packages } = JSON.parse(readFileSync(join(PACKAGE, 'package-lock.json'), 'utf8'));
  assert.deepEqual(Object.keys(packages[''].dependencies), ['codex-host', 'yaml', 'zod', 'zod-to-json-schema']);
  assert.deepEqual(
    Object.keys(packages).filter((path) => path.includes('@openai/codex')),
    [],
  );
});

inEachHost((host) => {
  test('install is the whole set-up', async (t) => {
    const hostSettings = { packages: [], extensions: [], defaultProvider: undefined, defaultModel: undefined };
    const world = await createWorld(t, host, [[say('Hello.')]], { hostSettings });
    const install = await world.start('install', unpack(world.home.root)).finish();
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
