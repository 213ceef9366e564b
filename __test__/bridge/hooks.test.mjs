// The guard's hook among other hooks, and the proof that it is live.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { call, say, shell } from 'codex-host/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { codexPath, createWorld, gatewayFor, transports } from '../support/world.mjs';
import { add, openBridge } from './client.mjs';
import { setups, toldToModel } from './model.mjs';

const done = [say('done')];
const sandbox = 'danger-full-access';

/** The real Codex behind a wrapper that spoils the hashes which follow `prefix` in its arguments and input. */
function codexWithWrongHash(prefix) {
  const folder = mkdtempSync(join(tmpdir(), 'wrong-hash-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const source = `#!${process.execPath}
    const spoil = (text) => text.replace(/(${prefix}sha256:)..../g, '$1' + '0000');
    const args = [${JSON.stringify(codexPath)}, ...process.argv.slice(2).map(spoil)];
    const codex = require('node:child_process').spawn(args.shift(), args, { stdio: ['pipe', 1, 2] });
    const lines = require('node:readline').createInterface(process.stdin);
    lines.on('line', (line) => codex.stdin.write(spoil(line) + '\\n')).on('close', () => codex.stdin.end());
    codex.on('exit', (code) => process.exit(code));`;
  writeFileSync(join(folder, 'codex'), source, { mode: 0o755 });
  return join(folder, 'codex');
}

describe.each(setups)('$transport, $style', ({ transport, model, ...act }) => {
  test.each([
    ['every hook', ''],
    ["the guard's hook alone", 'pre_tool_use.*?'],
  ])('a wrong hash for %s fails the turn and runs nothing', async (_, prefix) => {
    const replies = [act.shell('touch any.md'), done];
    const world = await createWorld(transport, replies, { codexPath: codexWithWrongHash(prefix) });
    const error = await world.fail({ model, sandbox, guard() {} });
    expect(error).toMatchObject({ category: 'config', message: expect.stringMatching(/guard/) });
    expect(readdirSync(world.home.cwd)).toEqual([]);
  });
});

const hookToml = (command) =>
  `\n[[hooks.PreToolUse]]\nhooks = [{ type = "command", command = "${command}", timeout = 60 }]\n`;

function addUsersHook(codexHome) {
  const config = join(codexHome, 'config.toml');
  const handler = { async: false, command: 'touch by-user', timeout: 60, type: 'command' };
  const hash = createHash('sha256').update(JSON.stringify({ event_name: 'pre_tool_use', hooks: [handler] }));
  const trust = `[hooks.state."${config}:pre_tool_use:0:0"]\ntrusted_hash = "sha256:${hash.digest('hex')}"\n`;
  appendFileSync(config, hookToml(handler.command) + trust);
}

test('a tool ends the turn when the user has turned hooks off, and theirs stay off', async () => {
  const editConfig = (config) => config.replace('[features]', '[features]\nhooks = false');
  const reply = [shell('touch by-model'), call('stop', {}, { namespace: 'mcp__host_tools' })];
  const { run, home } = await createWorld('server', [reply], { editConfig });
  addUsersHook(home.codexHome);
  const stop = { name: 'stop', description: 'Stops.', inputSchema: { type: 'object' }, execute: () => 'Stopped.' };
  const { stopReason } = await run({ sandbox, tools: [{ ...stop, endsTurn: true }] });
  expect([stopReason, readdirSync(home.cwd)]).toEqual(['tool', ['by-model']]);
});

describe.each(transports)('%s', (transport) => {
  test("the user's own hook still runs, and a repository's untrusted hook still does not", async () => {
    const world = await createWorld(transport, [[shell('touch by-model')], done]);
    const { cwd, codexHome } = world.home;
    addUsersHook(codexHome);
    appendFileSync(join(codexHome, 'config.toml'), `[projects."${cwd}"]\ntrust_level = "trusted"\n`);
    mkdirSync(join(cwd, '.codex'));
    writeFileSync(join(cwd, '.codex/config.toml'), hookToml('touch by-repository'));

    const guard = vi.fn();
    await world.run({ sandbox, guard });
    expect(readdirSync(cwd).toSorted()).toEqual(['.codex', 'by-model', 'by-user']);
    expect(guard).toHaveBeenCalledOnce();
  });

  test('the guard holds when the user has turned hooks off, and theirs stay off', async () => {
    const editConfig = (config) => config.replace('[features]', '[features]\nhooks = false');
    const world = await createWorld(transport, [[shell('touch any.md')], done], { editConfig });
    addUsersHook(world.home.codexHome);
    const guard = vi.fn(() => ({ block: true }));
    const refused = await world.fail({ sandbox, guard, config: { 'features.hooks': false } });
    expect(refused.message).toContain('features.hooks must be true');
    await world.run({ sandbox, guard });
    expect(guard).toHaveBeenCalledOnce();
    expect(readdirSync(world.home.cwd)).toEqual([]);
  });
});

test("a host's own Codex gets the tools and the guard from a bridge's codexArgs and codexEnv", async () => {
  const sum = call('add', { a: 1, b: 2 }, { namespace: 'mcp__host_tools' });
  const { home, gateway } = await createWorld('exec', [[shell('touch any.md')], [sum], done]);
  const { codexArgs, codexEnv, token } = await openBridge([add], ({ kind }) => ({ block: kind === 'command' }));
  const args = ['exec', '--skip-git-repo-check', '-m', 'gpt-5.5', '-s', sandbox, ...codexArgs, 'Go.'];
  const codex = spawn(codexPath, args, {
    cwd: home.cwd,
    env: { ...process.env, ...home.env, ...codexEnv },
    stdio: 'ignore',
  });
  expect(await once(codex, 'exit')).toEqual([0, null]);
  expect(toldToModel(gateway)).toMatch(/does not allow.*sum=3/);
  expect(readdirSync(home.cwd)).toEqual([]);
  expect(codexArgs.join()).not.toContain(token);
});

test("a bridge keeps its token from the host's proxy, and its guard knows the host's home", async () => {
  const sum = call('add', { a: 1, b: 2 }, { namespace: 'mcp__host_tools' });
  const { home, gateway } = await createWorld('exec', [[shell('touch ~/any.md')], [sum], done]);
  const proxy = await gatewayFor([done]);
  const env = { ...home.env, HTTP_PROXY: proxy.url, http_proxy: proxy.url, NO_PROXY: 'inner', no_proxy: undefined };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const guard = vi.fn(({ kind }) => ({ block: kind === 'command' }));
  const { codexArgs, codexEnv } = await openBridge([add], guard);
  expect(codexEnv.NO_PROXY).toBe('inner,127.0.0.1');
  expect(Object.keys(codexEnv).toSorted()).toEqual([expect.stringContaining('_SECRET_0'), 'NO_PROXY']);
  const args = ['exec', '--skip-git-repo-check', '-m', 'gpt-5.5', ...codexArgs, 'Go.'];
  const codex = spawn(codexPath, args, { cwd: home.cwd, env: { ...process.env, ...codexEnv }, stdio: 'ignore' });
  expect(await once(codex, 'exit')).toEqual([0, null]);
  expect(toldToModel(gateway)).toContain('sum=3');
  expect(guard.mock.calls[0][0].writes).toEqual([join(home.env.HOME, 'any.md')]);
});
