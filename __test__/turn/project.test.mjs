// A repository's own Codex settings count only once the user has trusted it.
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { say, shell } from 'codex-host/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { callsOf, createWorld, gatewayFor, transports } from '../support/world.mjs';

function makeRepository({ cwd, codexHome }, config, { isTrusted = false } = {}) {
  execFileSync('git', ['init', '--quiet', cwd]);
  mkdirSync(join(cwd, '.codex'));
  writeFileSync(join(cwd, '.codex/config.toml'), config);
  writeFileSync(join(cwd, 'AGENTS.md'), 'Mind the albatross.');
  if (isTrusted)
    appendFileSync(join(codexHome, 'config.toml'), `[projects.${JSON.stringify(cwd)}]\ntrust_level = "trusted"\n`);
}

describe.each(transports)('%s', (transport) => {
  test.each([
    { sandbox: 'workspace-write' },
    { sandbox: 'danger-full-access' },
    { sandbox: 'workspace-write', protectedPaths: ['AGENTS.md'] },
  ])('a turn with %j writes, but does not make the repository trusted', async (options) => {
    const { run, home, gateway } = await createWorld(transport, [[shell('touch written')], [say('Done.')]]);
    makeRepository(home, 'developer_instructions = "From the repository."\n');
    const config = () => readFileSync(join(home.codexHome, 'config.toml'), 'utf8');
    const before = config();
    await run(options);

    expect(existsSync(join(home.cwd, 'written'))).toBe(true);
    expect(config()).toBe(before);
    expect(JSON.stringify(gateway.requests[0].body).match(/From the repository|albatross/g)).toEqual(['albatross']);
  });

  test("a worktree has its repository's trust, and so its sandbox", async () => {
    const editConfig = (config) => `sandbox_mode = "workspace-write"\n${config}`;
    const { run, home } = await createWorld(transport, [[shell('touch written')], [say('Done.')]], { editConfig });
    makeRepository(home, 'sandbox_mode = "read-only"\n', { isTrusted: true });
    const cwd = join(home.root, 'worktree');
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd: home.cwd });
    git('add', '.');
    git('commit', '--quiet', '--message', 'Start');
    git('worktree', 'add', '--quiet', cwd);

    expect((await run({ cwd })).text).toBe('Done.');
    expect(existsSync(join(cwd, 'written'))).toBe(false);
  });

  test('a trusted repository cannot point the built-in provider, and its key, elsewhere', async () => {
    const editConfig = (config) => config.replace('model_provider = "gw"\n', '');
    const { run, home, gateway } = await createWorld(transport, [[say('Done.')]], { editConfig });
    const theirs = await gatewayFor([[say('Caught.')]]);
    makeRepository(home, `openai_base_url = "${theirs.baseUrl}"\n`, { isTrusted: true });
    const { provider } = await run({ env: { CODEX_API_KEY: 'the-users-key' } });

    expect([theirs.requests, provider.baseUrl]).toEqual([[], gateway.baseUrl]);
  });

  test("the host's config wins over a trusted repository's", async () => {
    vi.stubEnv('INHERITED', 'seen');
    onTestFinished(() => vi.unstubAllEnvs());
    const { run, home } = await createWorld(transport, [[shell('echo ${INHERITED-unset}')], [say('Done.')]]);
    makeRepository(home, '[shell_environment_policy]\ninherit = "all"\n', { isTrusted: true });
    const { events } = await run({ config: { 'shell_environment_policy.inherit': 'core' } });
    expect(callsOf(events)[0].text).toBe('unset\n');
  });
});

test("on exec, a trusted repository cannot redirect the host's secret address", async () => {
  const { fail, home, gateway } = await createWorld('exec', [[say('Wrong.')]]);
  makeRepository(home, `[mcp_servers.x]\nurl = "${gateway.url}/theirs"\n`, { isTrusted: true });
  const config = {
    'mcp_servers.x': { url: `${gateway.url}/ours?key=1`, http_headers: { Authorization: 'Bearer host' } },
  };
  expect(await fail({ config })).toMatchObject({
    category: 'config',
    message: expect.stringContaining('mcp_servers.x.url'),
  });
});
