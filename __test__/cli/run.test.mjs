import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { refuse, say, sendEvent, shell } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { gatewayOn } from '../relay/gateways.mjs';
import { processesOf, uniqueSleep } from '../support/processes.mjs';
import { expectWellFormed } from '../support/promises.mjs';
import { gatewayFor, providersOf } from '../support/world.mjs';
import { createShell, ESCAPE } from './command.mjs';

const RUN = ['run', '-m', 'gpt-5.5'];

const promptOf = ({ body }) => body.input.findLast(({ role }) => role === 'user').content[0].text;
const eventsOf = (stdout) =>
  stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

test('a pipe gets the answer alone, and stderr the work, the usage and a thread that resumes', async () => {
  const { cli, gateway, home } = await createShell([
    [say('Let me look.'), shell('seq 100 | tee numbers; exit 3')],
    [say('There are 100.')],
  ]);
  const { status, stdout, stderr } = await cli([...RUN, '-s', 'workspace-write', 'Count', 'them.']);

  expect([status, stdout]).toEqual([0, 'There are 100.\n']);
  expect(stderr).toMatch(
    /Let me look\.\n\$ seq 100.*\n.*100 lines[^]* 100\n {2}exit 3\n[^]*200 in \(80 cached\), 14 out/,
  );
  expect(stderr).not.toContain(ESCAPE);
  expect(readFileSync(join(home.cwd, 'numbers'), 'utf8')).toContain('100');

  await cli([...RUN, '--resume', /--resume (\S+)/.exec(stderr)[1], 'Again.']);
  expect(JSON.stringify(gateway.requests.at(-1).body.input)).toMatch(/Count them\..*Again\./);
});

test('--api picks the dialect, and the cost is shown, also when a budget ends the turn', async () => {
  const { cli } = await createShell([[]]);
  const gateway = await gatewayOn('anthropic', [[say('Done.')], [shell('true')]]);
  const flags = ['run', '-m', 'claude-sonnet-4-6', '--gateway', gateway.url, '--api', 'anthropic'];
  const spent = /7 out\. Cost: \$0\.0003\. Model: claude-sonnet-4-6\./;

  expect(await cli([...flags, 'Go.'])).toMatchObject({ status: 0, stderr: expect.stringMatching(spent) });
  const { status, stderr } = await cli([...flags, '--budget-usd', '0.0001', 'Go.']);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/budget of \$0\.0001 is spent[^]*--resume/)]);
  expect(stderr).toMatch(spent);
});

test.each(['server', 'exec'])('--transport %s runs the turn on that wire', async (transport) => {
  let commands;
  const { cli, home } = await createShell(() => {
    commands = processesOf(home).map(({ argv }) => argv);
    return [say('Done.')];
  });
  expect(await cli([...RUN, '--transport', transport, 'Go.'])).toMatchObject({ status: 0, stdout: 'Done.\n' });
  expect(commands.some((argv) => argv.includes(' exec '))).toBe(transport === 'exec');
});

test('a terminal shows text before the message is whole, and Ctrl-C cancels', async () => {
  const { start } = await createShell((_, __, response) => {
    const item = { ...say(''), content: [] };
    sendEvent(response, 'response.output_item.added', { output_index: 0, item });
    sendEvent(response, 'response.output_text.delta', { item_id: item.id, delta: `${ESCAPE}[2JSo far` });
  });
  const { child, output, ended } = start([...RUN, 'Go.'], { terminal: true, env: { NO_COLOR: '1' } });
  await expect.poll(() => output.stdout).toContain('So far');
  child.stdin.write('\x03');

  const { status, stdout } = await ended;
  expect(status).toBe(130);
  expect(stdout).toMatch(/Cancelled[^]*--resume/);
  expect(stdout).not.toContain(ESCAPE);
});

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
])('%s ends the events with a cancel, and stops the command', async (signal, expected) => {
  const sleep = uniqueSleep();
  const { start, home } = await createShell([[shell(sleep.command)]]);
  const { child, ended } = start([...RUN, '--json', 'Wait.']);
  await expect.poll(sleep.running).toBe(1);
  child.kill(signal);

  const { status, stdout } = await ended;
  expectWellFormed(eventsOf(stdout));
  expect([status, eventsOf(stdout).at(-1).stopReason]).toEqual([expected, 'cancel']);
  await expect.poll(() => [sleep.running(), processesOf(home)]).toEqual([0, []]);
});

test('a reader that leaves cancels the turn, without a stack trace', async () => {
  const { start, home } = await createShell([[shell(uniqueSleep().command)]]);
  const { child, ended } = start([...RUN, '--json', 'Wait.']);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ status: 1, stderr: '' });
  await expect.poll(() => processesOf(home)).toEqual([]);
});

test.each([
  [[], '\uFEFFFrom é stdin', 'From é stdin'],
  [['-'], 'From stdin', 'From stdin'],
  [['Review:', '-'], 'a diff', 'Review:\n\na diff'],
  [['--', '--help'], undefined, '--help'],
])('the arguments %j with stdin %j are the prompt %j', async (args, input, prompt) => {
  const { cli, gateway } = await createShell([[say('OK')]]);
  await cli([...RUN, ...args], { input });
  expect(gateway.requests.map(promptOf)).toEqual([prompt]);
});

test('the flags choose the gateway, its key, the model and the effort', async () => {
  const { cli, gateway: usersOwn, home } = await createShell([[say('Wrong.')]]);
  const gateway = await gatewayFor([[say('Right.')]]);
  const file = join(home.root, 'providers.json');
  writeFileSync(file, `\uFEFF${JSON.stringify(providersOf(gateway, { env_key: 'KEY' }))}\r\n`);
  for (const flags of [
    ['--gateway', gateway.baseUrl, '--key-env', 'KEY'],
    ['--providers', file],
  ]) {
    const { stdout } = await cli([...RUN, ...flags, '--effort', 'high', 'Go.'], { env: { KEY: 'sk-run' } });
    expect(stdout).toBe('Right.\n');
    expect(gateway.requests.at(-1)).toMatchObject({
      headers: { authorization: 'Bearer sk-run' },
      body: { model: 'gpt-5.5', reasoning: { effort: 'high' } },
    });
  }
  expect(usersOwn.requests).toEqual([]);
});

test.each(['--timeout', '--idle-timeout'])('%s fails a stalled turn, and is named as the cure', async (flag) => {
  const { cli } = await createShell(() => {});
  const { status, stdout, stderr } = await cli([...RUN, flag, '500ms', 'Go.']);
  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toContain(` ${flag}`);
});

test('a failure is status 1, and with --json the last event', async () => {
  const { cli } = await createShell((_, __, response) => refuse(response, 401, { message: 'No entry' }));
  expect(await cli([...RUN, 'Go.'])).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/No entry/),
  });
  for (const [flags, category] of [
    [[], 'auth'],
    [['--codex-path', './none'], 'not_installed'],
  ]) {
    const { status, stdout } = await cli([...RUN, '--json', ...flags, 'Go.']);
    expect([status, eventsOf(stdout).at(-1)]).toMatchObject([1, { type: 'error', category }]);
  }
});

test.each([
  [['launch'], /"doctor", "run" or "threads"/],
  [['run'], /Give a prompt/],
  [['run', '--bogus', 'Go.'], /--bogus/],
  [['run', '-s', 'open', 'Go.'], /workspace-write/],
  [['run', '--timeout', 'soon', 'Go.'], /--timeout must be/],
  [['run', '--timeout', '0', 'Go.'], /--timeout must be/],
  [['run', '--key-env', 'KEY', 'Go.'], /needs --gateway/],
  [['run', '--providers', '{"key":"sk-pasted"}', 'Go.'], /must name a JSON file/],
  [['run', '--providers', '/dev/null', 'Go.'], /is empty/],
])('%j is status 2, and sends nothing', async (args, message) => {
  const { cli, gateway } = await createShell([]);
  const { status, stdout, stderr } = await cli(args, { input: '' });
  expect([status, stdout, gateway.requests]).toEqual([2, '', []]);
  expect(stderr).toMatch(message);
  expect(stderr).not.toContain('sk-pasted');
});
