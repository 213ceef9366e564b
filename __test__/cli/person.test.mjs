import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, say, shell } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { createShell } from './command.mjs';

const RUN = ['run', '-m', 'gpt-5.5', '-s', 'workspace-write'];
const escalated = (cmd) => [shell(cmd, { sandbox_permissions: 'require_escalated', justification: 'Why.' })];

test.skipIf(process.platform === 'win32')('on a terminal, it asks, and Ctrl-C ends a dialog', async () => {
  const question = { id: 'a', header: 'A', question: 'Which?', options: [{ label: 'teal', description: 'Blue' }] };
  const { start, home, gateway } = await createShell([
    escalated('touch ../accepted # \x1b[2K'),
    escalated('touch ../declined'),
    [call('request_user_input', { questions: [question] })],
    escalated('touch ../interrupted'),
  ]);
  const { child, output, ended } = start([...RUN, 'Go.'], { terminal: true });
  for (const [index, typed] of ['y\n', '\n', '1\n', '\x03'].entries()) {
    await expect.poll(() => output.stdout.match(/\[N\]o: |Answer: /g)).toHaveLength(index + 1);
    child.stdin.write(typed);
  }

  expect((await ended).status).toBe(130);
  expect(output.stdout).toContain('touch ../accepted # \\u{1b}[2K');
  expect(['accepted', 'declined', 'interrupted'].filter((name) => existsSync(join(home.root, name)))).toEqual([
    'accepted',
  ]);
  expect(gateway.requests.at(-1).body.input.at(-1).output).toContain('teal');
});

test.skipIf(process.platform === 'win32')('a label wins over a number, and a secret is not echoed', async () => {
  const options = ['2', '4'].map((label) => ({ label, description: 'Seats' }));
  const ask = (isSecret) => [
    call('request_user_input', { questions: [{ id: 'a', header: 'A', question: 'Which?', options, isSecret }] }),
  ];
  const { start, gateway } = await createShell([ask(false), ask(true), ask(true)]);
  const { child, output, ended } = start([...RUN, 'Go.'], { terminal: true });
  for (const [index, typed] of ['2\r', 'a-password\r', '\x03'].entries()) {
    await expect.poll(() => output.stdout.match(/Answer: /g)).toHaveLength(index + 1);
    child.stdin.write(typed);
  }

  expect((await ended).status).toBe(130);
  expect(output.stdout).not.toContain('a-password');
  const told = gateway.requests.at(-1).body.input.filter((item) => item.output);
  expect(told.map((item) => JSON.parse(item.output).answers.a.answers)).toEqual([['2'], ['a-password']]);
});

test("in a pipe it asks nothing, and shows a command's output while it runs", async () => {
  const { start, home } = await createShell([
    escalated('touch ../made'),
    [shell('until [ -e seen ]; do echo tick-$((6*7)); sleep 0.2; done', { yield_time_ms: 30_000 })],
    [say('Done.')],
  ]);
  const { output, ended } = start([...RUN, 'Go.']);
  await expect.poll(() => output.stderr).toContain('  tick-42\n');
  writeFileSync(join(home.cwd, 'seen'), '');
  expect(await ended).toMatchObject({ status: 0, stdout: 'Done.\n' });
  expect(existsSync(join(home.root, 'made'))).toBe(false);
});

test('--output-schema binds the answer, and `threads` lists and shows the run', async () => {
  const { cli, home } = await createShell([[say('{"count":2,"note":null}')], [say('{"count":"two"}')]]);
  const properties = { count: { type: 'integer' }, note: { type: 'string' } };
  writeFileSync(join(home.cwd, 'schema.json'), `\ufeff${JSON.stringify({ type: 'object', properties })}`);
  const run = (file, ...args) => cli([...RUN, '--output-schema', file, ...args]);
  expect(await run('schema.json', 'Count\nthem.')).toMatchObject({ status: 0, stdout: '{"count":2}\n' });
  expect(await run('schema.json', '--ephemeral', 'Again.')).toMatchObject({ status: 1, stdout: '' });
  expect(await run('none.json', 'Go.')).toMatchObject({ status: 2, stderr: expect.stringContaining('none.json') });

  const { stdout } = await cli(['threads']);
  expect(stdout).toMatch(/^[\w-]{36} {2}[\d-]{10} \d\d:\d\d {2}Count them\.\n$/);
  expect((await cli(['threads', stdout.slice(0, 36)])).stdout).toBe('> Count\nthem.\n{"count":2,"note":null}\n');
  expect(await cli(['threads', '--archived', '--json'])).toMatchObject({ status: 0, stdout: '' });
});
