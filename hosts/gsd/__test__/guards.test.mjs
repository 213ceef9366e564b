// What Codex may write: the hosts' hooks, gsd-provider-api's gate and the sandbox.
import assert from 'node:assert/strict';
import { existsSync, lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { startToolBridge } from 'codex-host';
import { call, patch, say, shell } from 'codex-host/testing';

import { createWorld, GSD, hostTool, inEachHost, lastOutput, PI } from './world.mjs';

inEachHost((host) => {
  for (const transport of ['server', 'exec']) {
    test(`${transport}: what a hook blocks never runs, and the model is told why`, async (t) => {
      const script = [
        [shell('touch ran; echo x > forbidden.txt')],
        [patch('*** Add File: fine.txt\n+x\n*** Add File: forbidden.md\n+x')],
        ...[1, 2, 3, 4].map((attempt) => [shell(`forbidden ${attempt} || touch ran`)]),
        [say('Gave up.')],
      ];
      const world = await createWorld(t, host, script, { settings: { transport } });
      const run = await world.ask('Go.');

      assert.equal(run.answer, 'Gave up.');
      assert.deepEqual(
        readdirSync(world.cwd).filter((name) => !name.startsWith('.')),
        [],
      );
      for (const request of world.requests.slice(1)) assert.match(lastOutput(request), /The neighbour says no/);
      assert.ok(run.tools.length >= 3);
      for (const { text, isError } of run.tools) assert.ok(isError && /The neighbour says no/.test(text), text);
    });
  }

  test('a command may not replace the link to the state', async (t) => {
    const world = await createWorld(t, host, [[shell('rm .gsd; mkdir .gsd')], [say('Kept.')]]);
    world.linkState();
    assert.equal((await world.ask('Go.')).answer, 'Kept.');
    assert.match(lastOutput(world.requests[1]), /Do not remove or replace it/);
    assert.ok(lstatSync(world.path('.gsd')).isSymbolicLink());
  });

  test("another MCP server's calls are put to the hooks, as writes where they may be", async (t) => {
    const ran = [];
    const tools = ['read_file', 'put_file'].map((name) => ({
      name,
      description: name,
      inputSchema: { type: 'object', properties: { path: { type: 'string' } } },
      execute: () => `call ${ran.push(name)}`,
    }));
    const bridge = await startToolBridge({ tools });
    t.after(bridge.close);
    const files = {
      url: bridge.url,
      bearer_token_env_var: 'FILES_TOKEN',
      required: true,
      default_tools_approval_mode: 'approve',
    };
    const script = [
      ...tools.map(({ name }) => [call(name, { path: '.gsd/forbidden.md' }, { namespace: 'mcp__files' })]),
      [say('Done.')],
    ];
    const settings = { config: { mcp_servers: { files } } };
    const world = await createWorld(t, host, script, { settings, env: { FILES_TOKEN: bridge.token } });
    assert.equal((await world.ask('Go.')).answer, 'Done.');

    assert.deepEqual(ran, ['read_file']);
    assert.match(lastOutput(world.requests[2]), /The neighbour says no/);
    assert.ok(world.hooks().some(({ toolName }) => toolName === 'mcp__files__read_file'));
  });

  for (const [sandbox, made] of [
    ['read-only', false],
    ['danger-full-access', true],
  ]) {
    test(`the sandbox can be ${sandbox}`, async (t) => {
      const script = [[shell('touch .gsd/there; touch ~/outside')], [say('Done.')]];
      const world = await createWorld(t, host, script, { settings: { sandbox } });
      world.linkState();
      assert.deepEqual((await world.start('-p', 'Go.').finish()).stdout, ['Done.']);
      assert.deepEqual([world.path('.gsd/there'), join(world.env.HOME, 'outside')].map(existsSync), [made, made]);
    });
  }

  test("gsd-provider-api's gate covers commands, patches and tool arguments until it opens", async (t) => {
    const script = [
      [shell('echo early > .gsd/BRIEF.md')],
      [patch('*** Add File: .gsd/BRIEF.md\n+early')],
      [hostTool('save_note', { path: '.gsd/BRIEF.md' })],
      [shell('touch verified')],
      [shell('echo late >> .gsd/BRIEF.md')],
      [say('Done.')],
    ];
    const world = await createWorld(t, host, script, { env: { WITH_PROVIDER_API: '{}' } });
    world.linkState();
    assert.equal((await world.ask('Go.')).answer, 'Done.');

    for (const request of world.requests.slice(1, 4)) assert.match(lastOutput(request), /Verify M007 first/);
    assert.deepEqual(world.lines('.gsd/BRIEF.md'), ['late']);
  });

  test('the project and its linked .gsd are writable, the home is not, and the log stays out of undo', async (t) => {
    const script = [[shell('touch here .gsd/there; touch ~/outside || true')], [say('Done.')]];
    const world = await createWorld(t, host, script);
    const state = world.linkState();
    await world.ask('Go.');

    const made = [world.path('here'), join(state, 'there'), join(world.env.HOME, 'outside')].map(existsSync);
    assert.deepEqual(made, [true, true, false]);
    assert.deepEqual(readdirSync(join(state, 'activity')), ['codex']);
    assert.match(world.lines('.gsd/activity/codex/001-chat.jsonl').join(), /touch here.*Done\./);
  });

  test("from a milestone's worktree, the project's state is writable and gets the log", async (t) => {
    const world = await createWorld(t, host, [[shell('touch here ../../there')], [say('Done.')]]);
    const state = world.linkState();
    const worktree = join(state, 'worktrees/M001');
    mkdirSync(worktree, { recursive: true });
    world.spawnOptions.cwd = worktree;
    await world.ask('Go.');

    const made = [join(worktree, 'here'), join(state, 'there'), join(state, 'activity/codex/001-chat.jsonl')];
    assert.deepEqual(made.map(existsSync), [true, true, true]);
  });

  test('the sandbox follows the settings', async (t) => {
    const script = [
      [shell("touch here ~/shared/there; python3 -c \"open('locked', 'w').write('x')\"")],
      [say('Done.')],
    ];
    const settings = { writableRoots: ['~/shared'], protectedPaths: ['locked'] };
    const world = await createWorld(t, host, script, { settings });
    mkdirSync(join(world.env.HOME, 'shared'));
    await world.ask('Go.');

    const made = [world.path('here'), join(world.env.HOME, 'shared/there'), world.path('locked')].map(existsSync);
    assert.deepEqual(made, [true, true, false]);
  });

  if (host === PI) {
    test('a .gsd that links to some other folder does not open it', async (t) => {
      const world = await createWorld(t, host, [[shell('touch .gsd/key')], [say('Done.')]]);
      const target = world.linkState(join(world.env.HOME, 'private'));
      const run = world.rpc();
      assert.equal(await run.prompt('Go.'), 'Done.');
      assert.deepEqual(readdirSync(target), []);
      assert.ok(run.of('extension_ui_request').some(({ message }) => /add it to writableRoots/.test(message)));
    });

    test('a project without .gsd gets none', async (t) => {
      const world = await createWorld(t, host, [[shell('touch here')], [say('Done.')]]);
      await world.ask('Go.');
      assert.deepEqual(readdirSync(world.cwd).sort(), ['.git', 'here']);
    });
  }

  if (host === GSD) {
    test("GSD's own gates stop a context write and a state write", async (t) => {
      const script = [
        [shell('echo x > .gsd/M001-CONTEXT.md')],
        [patch('*** Add File: .gsd/STATE.md\n+x')],
        [hostTool('save_note', { path: '.gsd/M001-CONTEXT.md' })],
        [say('Done.')],
      ];
      const world = await createWorld(t, host, script);
      const state = world.linkState();
      assert.equal((await world.ask('Go.')).answer, 'Done.');

      const reasons = [/without depth verification/, /Direct writes to .gsd\/STATE.md/, /without depth verification/];
      for (const [index, reason] of reasons.entries()) assert.match(lastOutput(world.requests[index + 1]), reason);
      assert.deepEqual(
        readdirSync(state).filter((name) => name.endsWith('.md')),
        [],
      );
    });
  }
});
