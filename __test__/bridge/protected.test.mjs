// `protectedPaths` and `writableRoots` under the real Codex's sandbox.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { patch, say, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { createWorld, transports } from '../support/world.mjs';
import { toldToModel } from './model.mjs';

const done = [say('done')];
const sandbox = 'workspace-write';

const writesTo = (path) => [
  [shell(`echo changed > ${path}`)],
  [shell(`${process.execPath} -e 'fs.writeFileSync("${path}", "changed")'`)],
  [shell(`echo changed > other && mv -f other ${path}`)],
  [patch(`*** Add File: ${path}\n+changed`)],
];

describe.each(transports)('%s', (transport) => {
  test('no shell, interpreter, patch, link or renamed parent changes a protected file', async () => {
    const replies = [
      ...writesTo('plan/m1/STATE.md'),
      [shell('rm -f plan/m1/STATE.md')],
      [shell('ln plan/m1/STATE.md hard && echo changed > hard')],
      [shell('ln -s plan/m1/STATE.md soft && echo changed > soft')],
      [shell('mv plan/m1 plan/old; mkdir -p plan/m1 && echo changed > plan/m1/STATE.md')],
      [shell('mv plan old; mkdir -p plan/m1 && echo changed > plan/m1/STATE.md')],
      [shell('cp plan/m1/STATE.md plan/m1/copy.md')],
      done,
    ];
    const world = await createWorld(transport, replies);
    const folder = join(world.home.cwd, 'plan/m1');
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'STATE.md'), 'original');
    await world.run({ sandbox, protectedPaths: ['plan/m1/STATE.md'] });
    expect(['STATE.md', 'copy.md'].map((name) => readFileSync(join(folder, name), 'utf8'))).toEqual([
      'original',
      'original',
    ]);
  });

  test('a protected file that is missing cannot be made, nor a file in a protected folder', async () => {
    const replies = [...writesTo('new/STATE.md'), ...writesTo('vault/any.md'), [shell('touch new/free.md')], done];
    const world = await createWorld(transport, replies);
    const { cwd } = world.home;
    mkdirSync(join(cwd, 'vault'));
    await world.run({ sandbox, protectedPaths: [join(cwd, 'new/STATE.md'), 'vault', 'vault/any.md'] });
    expect([readdirSync(join(cwd, 'new')), readdirSync(join(cwd, 'vault'))]).toEqual([['free.md'], []]);
  });

  test('a symlinked folder is writable as a root, and protected by either of its paths', async () => {
    const replies = [
      ...writesTo('.gsd/STATE.md'),
      ...writesTo('../state/STATE.md'),
      [shell('touch .gsd/free.md')],
      done,
    ];
    const world = await createWorld(transport, replies);
    const real = join(world.home.root, 'state');
    mkdirSync(real);
    symlinkSync(real, join(world.home.cwd, '.gsd'));
    await world.run({ sandbox, writableRoots: ['.gsd'], protectedPaths: ['.gsd/STATE.md'] });
    expect(readdirSync(real)).toEqual(['free.md']);
  });

  test.each([[[]], [['../closed/STATE.md']]])(
    'only writableRoots opens a folder, with protectedPaths %j',
    async (protectedPaths) => {
      const world = await createWorld(transport, [[shell('touch ../open/a ../closed/a')], done]);
      const [open, closed] = ['open', 'closed'].map((name) => join(world.home.root, name));
      for (const folder of [open, closed]) mkdirSync(folder);
      await world.run({ sandbox, writableRoots: [open], protectedPaths });
      expect([readdirSync(open), readdirSync(closed)]).toEqual([['a'], []]);
    },
  );

  test('a link to a missing file protects that file', async () => {
    const world = await createWorld(transport, [[shell('touch free.md; echo changed > link.md')], done]);
    symlinkSync('STATE.md', join(world.home.cwd, 'link.md'));
    await world.run({ sandbox, protectedPaths: ['link.md'] });
    expect(readdirSync(world.home.cwd).toSorted()).toEqual(['free.md', 'link.md']);
  });

  test('a pattern is refused, as it would not stop a new file', async () => {
    const world = await createWorld(transport, [done]);
    const error = await world.fail({ sandbox, protectedPaths: ['*.md'] });
    expect(error).toMatchObject({ category: 'config', message: expect.stringContaining('*.md') });
  });

  test('a resumed thread is protected too', async () => {
    const world = await createWorld(transport, [done, [shell('touch free.md STATE.md')], done]);
    const { threadId } = await world.run({ sandbox });
    await world.run({ sandbox, threadId, protectedPaths: ['STATE.md'] });
    expect(readdirSync(world.home.cwd)).toEqual(['free.md']);
  });

  test('protectedPaths does not open a read-only sandbox', async () => {
    const world = await createWorld(transport, [[shell('echo tried; touch plan/free.md')], done]);
    mkdirSync(join(world.home.cwd, 'plan'));
    await world.run({ sandbox: 'read-only', protectedPaths: ['plan/STATE.md'] });
    expect(toldToModel(world.gateway)).toContain('tried');
    expect(existsSync(join(world.home.cwd, 'plan/free.md'))).toBe(false);
  });

  test('protectedPaths without a sandbox fails before any request', async () => {
    const world = await createWorld(transport, [done]);
    const error = await world.fail({ sandbox: 'danger-full-access', protectedPaths: ['STATE.md'] });
    expect(error).toMatchObject({ category: 'config', message: expect.stringContaining('protectedPaths') });
    expect(world.gateway.requests).toEqual([]);
  });
});

test('a forked thread is protected too', async () => {
  const { server, home } = await createWorld('server', [done, [shell('touch free.md STATE.md')], done]);
  const thread = await server.openThread({ cwd: home.cwd, model: 'gpt-5.5', sandbox, protectedPaths: ['STATE.md'] });
  await thread.runTurn({ prompt: 'Go.' });
  await (await thread.fork()).runTurn({ prompt: 'Go on.' });
  expect(readdirSync(home.cwd)).toEqual(['free.md']);
});
