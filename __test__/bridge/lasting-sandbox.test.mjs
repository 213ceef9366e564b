// The sandbox that was asked for is the one that holds: whichever layer names it, and for as long as the thread lives.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, say, shell } from 'codex-host/testing';
import { describe, expect, test, vi } from 'vitest';

import { createWorld, transports } from '../support/world.mjs';

const done = [say('done')];
const touch = (name) => [shell(`touch ../${name} STATE.md; touch ${name}`)];
const withConfig = (text) => ({ editConfig: (config) => `${text}\n${config}` });
const protecting = { sandbox: 'workspace-write', protectedPaths: ['STATE.md'] };
const OWN = 'default_permissions = "own"\npermissions.own.extends = ":workspace"';

/** What was written in the workspace, and beside it. */
function written({ home }) {
  const outside = readdirSync(home.root).filter((name) => !['home', 'workspace'].includes(name));
  return [...readdirSync(home.cwd), ...outside.map((name) => `../${name}`)].toSorted();
}

describe.each(transports)('%s', (transport) => {
  test.each([
    [':danger-full-access', {}],
    [':workspace', { protectedPaths: ['STATE.md'] }],
  ])("a mode in the options wins over the user's profile %s", async (profile, turn) => {
    const world = await createWorld(transport, [touch('a'), done], withConfig(`default_permissions = "${profile}"`));
    await world.run({ ...turn, config: { sandbox_mode: 'read-only' } });
    expect(written(world)).toEqual([]);
  });

  test("a trusted project's mode wins over the user's profile", async () => {
    const world = await createWorld(transport, [touch('a'), done], withConfig(OWN));
    const { cwd } = world.home;
    mkdirSync(join(cwd, '.codex'));
    writeFileSync(join(cwd, '.codex/config.toml'), 'sandbox_mode = "read-only"');
    await world.run({ protectedPaths: ['STATE.md'], config: { projects: { [cwd]: { trust_level: 'trusted' } } } });
    expect(written(world)).toEqual(['.codex']);
  });

  test('a profile that says :project_roots is protected too', async () => {
    const rules = '{ ":root" = "read", ":project_roots" = { "." = "write" } }';
    const config = withConfig(`default_permissions = "own"\npermissions.own.filesystem = ${rules}`);
    const world = await createWorld(transport, [touch('a'), done], config);
    await world.run({ protectedPaths: ['STATE.md'] });
    expect(written(world)).toEqual(['a']);
  });

  test.each([
    ["the user's profile", OWN, {}],
    ['a built-in profile', 'default_permissions = ":workspace"', {}],
    ['full access', '', { sandbox: 'danger-full-access' }],
  ])('a thread that ran under %s is protected when it is resumed', async (_, config, first) => {
    const world = await createWorld(transport, [done, touch('a'), done], withConfig(config));
    const { threadId } = await world.run(first);
    await world.run({ ...protecting, threadId });
    expect(written(world)).toEqual(['a']);
  });

  test('a protected thread loses its protection only to a sandbox that is named', async () => {
    const world = await createWorld(transport, [done, touch('a'), done], withConfig(OWN));
    const { threadId } = await world.run({ protectedPaths: ['STATE.md'] });
    expect(await world.fail({ threadId })).toMatchObject({
      category: 'config',
      message: expect.stringContaining('protectedPaths'),
    });
    await world.run({ threadId, sandbox: 'workspace-write' });
    expect(written(world)).toEqual(['STATE.md', 'a']);
  });

  test('a thread that could write is read-only when it is resumed under a read-only profile', async () => {
    const world = await createWorld(transport, [done, touch('a'), done], withConfig(OWN));
    const { threadId } = await world.run();
    await world.run({ threadId, config: { default_permissions: ':read-only' } });
    expect(written(world)).toEqual([]);
  });
});

describe.each([
  ['a mode', { sandbox: 'workspace-write' }, ['STATE.md']],
  ['protectedPaths', protecting, []],
])('on a server, with %s', (_, options, more) => {
  const open = ({ server, home }, config) => server.openThread({ cwd: home.cwd, model: 'gpt-5.5', config, ...options });

  test('the sandbox outlasts a first turn that is aborted, and holds in a fork', async () => {
    const controller = new AbortController();
    const replies = [touch('a'), done, touch('b'), done];
    const world = await createWorld('server', (_, index) => (index ? replies.shift() : (controller.abort(), done)));
    const thread = await open(world);
    await thread.runTurn({ prompt: 'Go.', signal: controller.signal });
    await thread.runTurn({ prompt: 'Go on.' });
    await (await thread.fork()).runTurn({ prompt: 'Go on.' });
    expect(written(world)).toEqual([...more, 'a', 'b']);
  });

  test('the sandbox outlasts a first turn that fails', async () => {
    const world = await createWorld('server', (_, index) => {
      if (index === 0) throw new Error('refused');
      return index === 1 ? touch('a') : done;
    });
    const thread = await open(world);
    await expect(thread.runTurn({ prompt: 'Go.' })).rejects.toThrow('refused');
    await thread.runTurn({ prompt: 'Go on.' });
    expect(written(world)).toEqual([...more, 'a']);
  });

  test('a sub-agent has the sandbox of the first turn', async () => {
    const task = { task_name: 'helper', message: 'Write.', fork_turns: 'none' };
    const helper = [touch('a')];
    const world = await createWorld('server', async (_, index) => {
      const { agent_name } = JSON.parse(world.gateway.requests[index].headers['x-codex-turn-metadata']);
      if (agent_name !== '/root') return helper.shift() ?? done;
      if (index === 0) return [call('spawn_agent', task, { namespace: 'collaboration' })];
      await vi.waitUntil(() => written(world).includes('a'), { timeout: 30_000 });
      return done;
    });
    await (await open(world, { 'features.multi_agent_v2': true })).runTurn({ prompt: 'Go.' });
    expect(written(world).filter((name) => !/^\.\w/.test(name))).toEqual([...more, 'a']);
  });
});
