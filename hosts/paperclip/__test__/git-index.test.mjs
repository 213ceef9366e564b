// The host's git index after Paperclip has moved the branch alone.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';

import { followHead, readHead, readShipped } from '../dist/git-index.js';

test('it follows the commits, and keeps staged work that the target never had', async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), 'index-'));
  t.after(() => rmSync(cwd, { recursive: true }));
  const identity = ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.com'];
  const git = (args, env) => execFileSync('git', [...identity, ...args], { cwd, env, encoding: 'utf8' });
  const write = (names, text) => names.forEach((name) => writeFileSync(join(cwd, name), text));
  const names = ['clean', 'staged', 'half-staged', 'staged-meanwhile'];
  git(['init', '-q']);
  write([...names, 'gone'], 'first');
  git(['add', '.']);
  git(['commit', '-qm', 'Start']);
  write(['staged', 'half-staged'], 'mine');
  git(['add', '.']);
  write(['half-staged'], 'first');

  const shipped = await readShipped(cwd);
  write(['staged-meanwhile'], 'mine');
  git(['add', 'staged-meanwhile']);
  const before = await readHead(cwd);
  const onTarget = { ...process.env, GIT_INDEX_FILE: join(cwd, '.git', 'far') };
  write(names, 'theirs');
  rmSync(join(cwd, 'gone'));
  git(['add', '.'], onTarget);
  git(['commit', '-qm', 'Work'], onTarget);
  await followHead(cwd, before, shipped);

  const inIndex = names.map((name) => git(['show', `:${name}`]));
  assert.deepEqual(inIndex, ['theirs', 'theirs', 'mine', 'mine']);
  assert.equal(git(['status', '--short']), 'MM half-staged\nMM staged-meanwhile\n');
});
