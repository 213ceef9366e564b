// Which variables reach a command: those that the host passes, and of the inherited ones, no credentials.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { filesHolding, providersOf, wires } from '../support/world.mjs';
import { command, createShell, write } from './commands.mjs';

const INHERITED = {
  AWS_SECRET_ACCESS_KEY: 'value-aws',
  DATABASE_URL: 'postgres://app:value-database@127.0.0.1/app',
  PLAIN: 'value-plain',
};

/** A quiet home removes these, which counts as withholding them. */
const NO_KEYS = { CODEX_API_KEY: '', OPENAI_API_KEY: '' };

/** A world whose host has inherited some variables. `seen(turn)` gives the values that a command finds. */
async function inheriting(transport, options) {
  for (const [name, value] of Object.entries(INHERITED)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const world = await createShell(transport, options);
  const seen = async (turn) =>
    (await world.print("env | grep -o 'value-[a-z]*' | sort", turn)).match(/(?<=value-)\w+/g);
  return { ...world, seen };
}

describe.each(wires)('%s', (transport) => {
  test('inherited credentials reach neither a command nor a file, unless the host says so', async () => {
    const { home, seen } = await inheriting(transport, { env: { HOSTS_TOKEN: 'value-host' } });
    expect(await seen({ env: { OWN_KEY: 'value-thread' } })).toEqual(['host', 'plain', 'thread']);
    expect(await seen({ sandbox: 'danger-full-access' })).toEqual(['host', 'plain']);
    expect(filesHolding(home.root, 'value-aws')).toEqual([]);
    expect(await seen({ env: { DATABASE_URL: INHERITED.DATABASE_URL } })).toEqual(['database', 'host', 'plain']);
    expect(await seen({ config: { 'shell_environment_policy.set.HOSTS_TOKEN': '' } })).toEqual(['plain']);
    expect(await seen({ inheritEnv: 'all' })).toEqual(['aws', 'database', 'host', 'plain']);
    expect(await seen({ inheritEnv: 'core', env: { OWN: 'value-thread' } })).toEqual(['host', 'thread']);
  });

  test('a credential that reaches commands is in no shell snapshot while they run', async () => {
    const { home, print } = await inheriting(transport);
    const search = `grep -rl 'value[-]' ${home.codexHome}/shell_snapshots; echo searched`;
    for (const turn of [{ inheritEnv: 'all' }, { env: { OWN_KEY: 'value-thread', PLAIN: undefined } }]) {
      expect(await print(['true', search], turn)).not.toContain('.sh');
    }
  });

  test.each([
    ['inherit = "core"', ['thread']],
    ['exclude = ["PLAIN", "OWN"]', ['thread']],
    ['include_only = ["PATH", "PLAIN", "AWS_*"]', ['plain', 'thread']],
    ['filters = { PATH = "include", PLAIN = "include", "AWS_*" = "include" }', ['plain', 'thread']],
  ])("env passes, and credentials do not, with the user's %s", async (policy, values) => {
    const { configure, seen } = await inheriting(transport);
    configure(`shell_environment_policy.${policy}`);
    expect(await seen({ env: { OWN: 'value-thread' } })).toEqual(values);
  });

  test("the first folder of env.PATH comes first, whatever the shell's profile does", async () => {
    const { home, print } = await createShell(transport);
    write(join(home.env.HOME, '.profile'), 'export PATH=/usr/bin:/bin');
    const program = write(join(home.root, 'venv/bin/ls'), '#!/bin/sh\necho from-venv', { mode: 0o755 });
    const env = { PATH: `${join(program, '..')}:${process.env.PATH}` };
    const told = await print(['ls', command('ls', { workdir: home.root })], { env, sandbox: 'workspace-write' });
    expect(told.match(/from-venv/g)).toHaveLength(2);
  });

  test("the user's shell profile applies in a named sandbox when nothing is withheld", async () => {
    const { home, print } = await createShell(transport, { env: NO_KEYS });
    write(join(home.env.HOME, '.profile'), 'export FROM_PROFILE=applied');
    expect(await print('echo $FROM_PROFILE', { sandbox: 'workspace-write', inheritEnv: 'all' })).toContain('applied');
  });

  test('by default, a credential that only the profile has reaches no command and no file', async () => {
    // Passed variables are not withheld, so whatever this machine has set plays no part.
    const { PATH: _path, HOME: _home, CODEX_HOME: _codexHome, NO_PROXY: _noProxy, ...passed } = process.env;
    const { home, print } = await createShell(transport, { env: { ...passed, ...NO_KEYS } });
    write(join(home.env.HOME, '.profile'), 'export GH_TOKEN=value-$((6 * 7))');
    write(join(home.cwd, 'sub/a'), '');
    const echo = 'echo "<$GH_TOKEN>"';
    expect((await print([echo, command(echo, { workdir: 'sub' })])).match(/<>/g)).toHaveLength(2);
    expect(filesHolding(home.root, 'value-42')).toEqual([]);
  });
});

test.runIf(existsSync('/bin/zsh'))('zsh exports no credential from .zshenv, unless the host asks', async () => {
  const { home, print } = await createShell('default');
  write(join(home.env.HOME, '.zshenv'), 'export GH_TOKEN=value');
  const echo = () => command('echo "<$GH_TOKEN>"', { shell: '/bin/zsh' });
  expect(await print(echo())).toContain('<>');
  expect(await print(echo(), { config: { allow_login_shell: true } })).toContain('<value>');
});

test.each([
  ['an inherited credential', () => ({})],
  ['one that the host removes', () => ({ inheritEnv: 'all', env: { AWS_SECRET_ACCESS_KEY: undefined } })],
  [
    "a gateway's key",
    (gateway) => ({ inheritEnv: 'all', providers: providersOf(gateway, { env_key: 'AWS_SECRET_ACCESS_KEY' }) }),
  ],
])('the profile does not bring back %s in a subfolder', async (_, turnWith) => {
  const { home, gateway, print } = await inheriting('default', { env: NO_KEYS });
  write(join(home.env.HOME, '.profile'), 'export AWS_SECRET_ACCESS_KEY=value-aws');
  write(join(home.cwd, 'sub/a'), '');
  const echo = command('echo "<$AWS_SECRET_ACCESS_KEY>"', { workdir: 'sub' });
  expect(await print(echo, turnWith(gateway))).toContain('<>');
});

test('a notice names a withheld source of packages, and no value', async () => {
  vi.stubEnv('PIP_INDEX_URL', 'http://user:value-index@127.0.0.1/simple');
  vi.stubEnv('SSHPASS', 'value-ssh');
  const { seen, run } = await inheriting('default');
  expect(await seen()).toEqual(['plain']);
  const events = JSON.stringify((await run()).events);
  expect(events).toContain('Commands do not get PIP_INDEX_URL');
  expect(events).not.toMatch(/value-index|SSHPASS/);
});
