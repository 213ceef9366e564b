// A day's coding with the default settings, and the person who is asked when that is not enough.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';

import { call, patch, say, shell } from 'codex-host/testing';

import { byPrompt, createWorld, GSD, inEachHost, lastOutput, put, serve, until } from './world.mjs';

const WAIT = { yield_time_ms: 30_000 };
const ESCALATED = { sandbox_permissions: 'require_escalated', justification: 'It lives outside.' };
const SERVER = `require('node:http').createServer((_, response) => response.end('served by ' + process.pid))
  .listen(0, '127.0.0.1', function () { require('node:fs').writeFileSync('port', String(this.address().port)); });`;

/** A registry on loopback with the one package `shout`. */
async function startRegistry(t, folder) {
  put(join(folder, 'package/package.json'), { name: 'shout', version: '1.0.0' });
  put(join(folder, 'package/index.js'), 'module.exports = (text) => text.toUpperCase();');
  const tarball = execFileSync('tar', ['-cz', 'package'], { cwd: folder });
  const server = createServer(({ url, headers }, response) => {
    const release = { name: 'shout', version: '1.0.0', dist: { tarball: `http://${headers.host}/shout.tgz` } };
    const listing = { name: 'shout', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': release } };
    response.end(url.endsWith('.tgz') ? tarball : JSON.stringify(listing));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

inEachHost((host) => {
  test('install a package, serve, reach the server later, fail a test, fix it and commit', async (t) => {
    const fetchPage = () =>
      shell(`node -e "fetch('http://127.0.0.1:$(cat port)').then((r) => r.text()).then(console.log)"`, WAIT);
    const model = byPrompt({
      'Install.': () => [shell('npm install shout', WAIT)],
      'Serve.': () => [shell('echo starting; node server.js', { yield_time_ms: 250 })],
      'Fetch it, pirate.': () => [fetchPage()],
      'Test.': () => [
        shell('node test.js', WAIT),
        patch("*** Update File: word.js\n@@\n-module.exports = 'hello';\n+module.exports = 'bonjour';"),
        shell('node test.js && git add -A && git commit -qm "Say it in French"', WAIT),
        fetchPage(),
      ],
    });
    const world = await createWorld(t, host, model);
    const registry = await startRegistry(t, world.home.root);
    put(world.path('.npmrc'), `registry=${registry}\naudit=false\nfund=false\nupdate-notifier=false\n`);
    put(world.path('.gitignore'), 'node_modules\nport\n.gsd\n.bg-shell\n');
    put(world.path('package.json'), { name: 'app' });
    put(world.path('server.js'), SERVER);
    put(world.path('word.js'), "module.exports = 'hello';\n");
    put(world.path('test.js'), "require('node:assert').equal(require('shout')(require('./word.js')), 'BONJOUR');");
    world.linkState();
    const run = world.rpc();

    await run.prompt('Install.');
    assert.match(run.tools[0].text, /added 1 package/);
    await run.prompt('Serve.');
    assert.deepEqual([run.tools.length, run.tools[1].isError], [2, false]);
    assert.match(run.tools[1].text, /^starting\n\(.*running\.\)$/);
    const port = await until(() => world.lines('port')[0]);
    // Neither another system prompt, nor another model or thinking level, ends the server.
    await run.prompt('Fetch it, pirate.');
    const page = run.tools.at(-1).text;
    assert.match(page, /^served by \d+$/);
    await run.send('set_thinking_level', { level: 'high' });
    assert.equal(await run.prompt('Test.'), 'Done.');

    const [failure, , commit, again] = run.tools.slice(-4);
    assert.match(failure.text, /'HELLO' == 'BONJOUR'[^]*exited with code 1$/);
    assert.deepEqual([failure.isError, commit.isError, again.text], [true, false, page]);
    const log = execFileSync('git', ['show', '--format=%s', '--name-only'], world.spawnOptions).toString();
    assert.match(log, /^Say it in French\n[^]*package-lock\.json[^]*word\.js/);
    assert.deepEqual(
      [world.requests.at(-1).body.model, world.requests.at(-1).body.reasoning.effort],
      ['gpt-5.5', 'high'],
    );
    await run.send('set_model', { provider: 'codex-reaper', modelId: 'codex-reaper:gpt-6-sol' });
    await run.prompt('Hi.');
    assert.equal(world.requests.at(-1).body.model, 'gpt-6-sol');
    assert.equal(await (await fetch(`http://127.0.0.1:${port}`)).text(), page);
    assert.deepEqual(run.dialogs, []);

    await run.stop();
    await until(() =>
      fetch(`http://127.0.0.1:${port}`).then(
        () => false,
        () => true,
      ),
    );
  });

  test("commands get the variables of the host's own shell, less the gateways' keys", async (t) => {
    const { baseUrl } = await serve(t, byPrompt({ 'Look.': () => [shell('env > seen')] }));
    const providers = {
      team: { base_url: baseUrl, env_key: 'TEAM_KEY' },
      spare: { base_url: baseUrl, env_key: 'SPARE_KEY' },
    };
    const settings = { providers: { providers, model_provider: 'team', fallbacks: [{ provider: 'spare' }] } };
    const env = { TEAM_KEY: 'gateway-secret-1', SPARE_KEY: 'gateway-secret-2', GH_TOKEN: 'for-commands' };
    const world = await createWorld(t, host, [], { settings, env });
    const run = world.rpc();
    const { output } = await run.send('bash', { command: 'env' });
    await run.prompt('Look.');

    const seen = world.lines('seen');
    const own = output.split('\n').filter((line) => /^\w+=/.test(line) && !/^(_|SHLVL|NO_PROXY|\w+_KEY)=/.test(line));
    assert.ok(own.includes('GH_TOKEN=for-commands'));
    // Codex puts its own helpers ahead on PATH.
    const isSeen = (line) =>
      seen.includes(line) || (line.startsWith('PATH=') && seen.some((path) => path.includes(line.slice(5))));
    assert.deepEqual(
      own.filter((line) => !isSeen(line)),
      [],
    );
    assert.doesNotMatch(seen.join(), /gateway-secret/);
    if (host !== GSD) assert.ok(seen.includes('PI_MODEL=codex-reaper:gpt-5.5'));

    await run.send('prompt', { message: '/collect' });
    await run.prompt('Look.');
    assert.ok(world.lines('seen').includes('COLLECTED_TOKEN=later'));
  });

  test("approvals and questions use the host's dialogs, after its hooks", async (t) => {
    const options = ['red', 'teal'].map((label) => ({ label, description: `Paint it ${label}` }));
    const ask = () =>
      call('request_user_input', { questions: [{ id: 'paint', header: 'Paint', question: 'Which?', options }] });
    const script = [
      [shell('touch ~/forbidden', ESCALATED)],
      [shell('touch ~/declined # \x1b[2K', ESCALATED)],
      [shell('touch ~/allowed', ESCALATED)],
      [ask()],
      [ask()],
      [say('Done.')],
    ];
    const world = await createWorld(t, host, script);
    const run = world.rpc();
    const meanwhile = async () => {
      const declined = await run.choose('Decline');
      assert.match(declined.title, /touch ~\/declined # \\u001b\[2K\nReason: It lives outside\./);
      await run.choose('Allow once');
      await run.choose('teal: Paint it teal');
      await run.choose('Type an answer…');
      await run.choose('Stripes');
    };
    assert.equal(await run.prompt('Go.', { meanwhile }), 'Done.');

    const made = ['forbidden', 'declined', 'allowed'].map((name) => existsSync(join(world.env.HOME, name)));
    assert.deepEqual(made, [false, false, true]);
    assert.match(lastOutput(world.requests[4]), /teal/);
    assert.match(lastOutput(world.requests[5]), /Stripes/);
  });

  test('with nobody there, nothing is asked and nothing leaves the sandbox', async (t) => {
    const world = await createWorld(t, host, byPrompt({ 'Go.': () => [shell('touch ~/outside', ESCALATED)] }));
    const printed = await world.ask('Go.');
    assert.deepEqual([printed.answer, printed.tools[0].isError], ['Done.', true]);
    if (host === GSD) {
      world.env.GSD_HEADLESS = '1';
      const headless = world.rpc();
      assert.deepEqual([await headless.prompt('Go.'), headless.dialogs], ['Done.', []]);
    }
    assert.ok(!existsSync(join(world.env.HOME, 'outside')));
  });

  if (host === GSD) {
    test('/gsd quick commits', async (t) => {
      const script = [
        [shell('echo fixed > typo.txt && git add typo.txt && git commit -qm "Fix the typo"', WAIT)],
        [say('Done.')],
      ];
      const world = await createWorld(t, host, script);
      const git = (line) => execFileSync('sh', ['-c', line], world.spawnOptions).toString();
      git('echo .gsd > .gitignore && git add . && git commit -qm Start');
      world.linkState();
      const run = world.rpc();
      assert.equal(await run.prompt('/gsd quick Fix the typo'), 'Done.');
      assert.match(git('git log --all --format=%s'), /^Fix the typo$/m);
    });
    return;
  }

  test('the home folder can be the project', async (t) => {
    const world = await createWorld(t, host, [[shell('touch here')], [say('Done.')]]);
    world.spawnOptions.cwd = world.env.HOME;
    assert.equal((await world.ask('Go.')).answer, 'Done.');
    assert.ok(existsSync(join(world.env.HOME, 'here')));
  });
});
