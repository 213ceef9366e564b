// The guard before the real Codex's actions, judged by what is on the disk afterwards.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, say, shell } from 'codex-host/testing';
import { describe, expect, test, vi } from 'vitest';

import { callsOf, createWorld, transports } from '../support/world.mjs';
import { openBridge, PNG, tool } from './client.mjs';
import { setups, toldToModel, usersServer } from './model.mjs';

const done = [say('done')];
const sandbox = 'danger-full-access';
const REASON = 'Ask before you write locked.md';

const lockingGuard = () =>
  vi.fn(({ writes }) => ({ block: writes.some((path) => path.endsWith('locked.md')), reason: REASON }));
const actionsOf = (guard) => guard.mock.calls.map(([action]) => action);
const files = (world) => readdirSync(world.home.cwd).toSorted();
const saveTool = (folder) => tool('save', ({ path }) => (writeFileSync(join(folder(), path), 'x'), 'saved'));

describe.each(setups)('$transport, $style', ({ transport, model, ...act }) => {
  const ways = {
    shell: { kind: 'command', name: 'Bash', write: (file) => act.shell(`cd . && cat > ${file} <<EOF\nx\nEOF`) },
    patch: { kind: 'patch', name: 'apply_patch', write: (file) => act.patch(`*** Add File: ${file}\n+x`) },
    'a patch in the shell': {
      kind: 'command',
      name: 'Bash',
      write: (file) => act.shell(`apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${file}\n+x\n*** End Patch\nEOF`),
    },
    'a host tool': { kind: 'tool', name: 'save', write: (path) => act.tools(['host_tools', 'save', { path }]) },
    "a user's MCP tool": {
      kind: 'tool',
      name: 'mcp__own__save',
      write: (path) => act.tools(['own', 'save', { path }]),
    },
  };

  async function worldWithTools(replies) {
    const save = saveTool(() => world.home.cwd);
    const world = await createWorld(transport, replies, { editConfig: usersServer('own', await openBridge([save])) });
    return { world, turn: { model, sandbox, tools: [save] } };
  }

  test.each(Object.entries(ways))('a blocked write by %s never reaches the disk', async (_, { write, ...action }) => {
    const { world, turn } = await worldWithTools([write('locked.md'), write('free.md'), done]);
    const guard = lockingGuard();
    const { events } = await world.run({ ...turn, guard });

    expect(files(world)).toEqual(['free.md']);
    expect(toldToModel(world.gateway)).toContain(REASON);
    const { cwd } = world.home;
    const asked = ['locked.md', 'free.md'].map((file) => ({ ...action, cwd, writes: [join(cwd, file)] }));
    // Codex asks about an allowed patch in the shell once more, as a patch.
    expect(actionsOf(guard).filter(({ kind }) => kind === action.kind)).toMatchObject(asked);
    const [blocked, allowed, ...more] = callsOf(events);
    expect(blocked).toMatchObject({ name: action.name, text: REASON, result: { isError: true } });
    expect([allowed.result.isError, more]).toEqual([false, []]);
    if (blocked.name === allowed.name) {
      expect(JSON.stringify(blocked.args).replace('locked.md', 'free.md')).toBe(JSON.stringify(allowed.args));
    }
  });

  test.each([
    ['throws', () => JSON.parse('{')],
    ['rejects', () => Promise.reject(new Error('no database'))],
    ['answers nonsense', () => 'yes'],
    ['stalls', () => new Promise(() => {})],
  ])('a guard that %s runs nothing', async (_, guard) => {
    const writes = Object.values(ways).map(({ write }) => write('any.md'));
    const { world, turn } = await worldWithTools([...writes, done]);
    const { events } = await world.run({ ...turn, guard, timeouts: { guardMs: 200 } });
    expect(files(world)).toEqual([]);
    expect(callsOf(events).map(({ text }) => text)).toEqual(writes.map(() => expect.stringContaining('guard failed')));
  });

  test('a blocked write by a sub-agent never reaches the disk', async () => {
    const collaborate = (name, args) => [call(name, args, { namespace: 'collaboration' })];
    const spawn = collaborate('spawn_agent', { task_name: 'helper', message: 'Write.', fork_turns: 'none' });
    const helper = [
      ...[ways.shell, ways.patch, ways['a host tool']].map(({ write }) => write('locked.md')),
      ways.shell.write('free.md'),
    ];
    const { world, turn } = await worldWithTools(async (_, index) => {
      const { agent_name } = JSON.parse(world.gateway.requests[index].headers['x-codex-turn-metadata']);
      if (agent_name !== '/root') return helper.shift() ?? done;
      if (index === 0) return spawn;
      await vi.waitUntil(() => files(world).includes('free.md'), { timeout: 30_000 });
      return done;
    });
    const guard = lockingGuard();
    await world.run({ ...turn, guard, config: { 'features.multi_agent_v2': true } });
    expect(files(world)).toEqual(['free.md']);
    const writers = actionsOf(guard).filter(({ writes }) => writes.length > 0);
    expect(writers.map(({ name }) => name)).toEqual(['Bash', 'apply_patch', 'save', 'Bash']);
  });
});

describe.each(transports)('%s', (transport) => {
  test("writes follow a command's folder and home, and reading is not writing", async () => {
    const replies = [
      [shell('echo x > a; echo x > ~/b', { workdir: 'sub' })],
      [shell('cat locked.md; echo "rm locked.md"')],
      [call('view_image', { path: 'locked.png' })],
      done,
    ];
    const world = await createWorld(transport, replies);
    const { cwd, env } = world.home;
    mkdirSync(join(cwd, 'sub'));
    writeFileSync(join(cwd, 'locked.png'), PNG, 'base64');
    const guard = vi.fn();
    await world.run({ sandbox, guard });
    expect(actionsOf(guard).flatMap(({ writes }) => writes)).toEqual([join(cwd, 'sub/a'), join(env.HOME, 'b')]);
    expect(actionsOf(guard)[1].input).toEqual({ command: 'cat locked.md; echo "rm locked.md"' });
  });

  test('the guard is asked once about a tool with the longest name', async () => {
    const name = 'long-'.padEnd(64, 'x');
    const world = await createWorld(transport, ({ tools }, index) => {
      const [shortened] = tools.find((entry) => entry.name === 'mcp__host_tools').tools;
      return index > 0 ? done : [call(shortened.name, {}, { namespace: 'mcp__host_tools' })];
    });
    const guard = vi.fn();
    const { events } = await world.run({ tools: [tool(name, () => 'ran')], guard });
    expect(callsOf(events)).toMatchObject([{ name, text: 'ran' }]);
    expect(actionsOf(guard)).toMatchObject([{ name }]);
  });

  test('a block without a reason still blocks, also on a resumed thread', async () => {
    const world = await createWorld(transport, [done, [shell('touch any.md')], done]);
    const { threadId } = await world.run({ sandbox });
    const { events } = await world.run({ sandbox, threadId, guard: () => ({ block: true }) });
    expect(callsOf(events)).toMatchObject([{ name: 'Bash', result: { isError: true } }]);
    expect(files(world)).toEqual([]);
  });

  test('an abort while the guard decides runs nothing', async () => {
    const world = await createWorld(transport, [[shell('touch any.md')], done]);
    const controller = new AbortController();
    const guard = () => new Promise(() => controller.abort());
    expect(await world.run({ sandbox, guard, signal: controller.signal })).toMatchObject({ stopReason: 'cancel' });
    await world.server?.close();
    expect(files(world)).toEqual([]);
  });

  test('nothing can be typed past the guard into an allowed shell', async () => {
    const world = await createWorld(transport, (_, index) => {
      if (index < 2) return [shell('sh', { tty: index === 0, yield_time_ms: 250 })];
      const session_id = Number(/session ID (\d+)/.exec(toldToModel(world.gateway))?.[1] ?? 1);
      return index === 2 ? [call('write_stdin', { session_id, chars: 'touch locked.md\n' })] : done;
    });
    await world.run({ sandbox, guard: lockingGuard() });
    expect(world.gateway.requests).toHaveLength(4);
    expect(existsSync(join(world.home.cwd, 'locked.md'))).toBe(false);
  });
});
