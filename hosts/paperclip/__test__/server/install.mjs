// Agents that were made under the built-in adapter, through an install and an uninstall.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';

import { quietConfig, say, startGateway } from 'codex-host/testing';

import { INSTALLED_PACKAGE } from '../harness/install.mjs';
import { callThenAnswer, CLOSE_ISSUE, formEnv, gatewayEnv, remembered } from '../harness/world.mjs';
import { api, done, hire, paperclip, run } from './paperclip.mjs';

test("agents on both of the built-in's engines keep their sessions through an install and an uninstall", async (t) => {
  await paperclip.uninstall();
  const login = join(paperclip.home.codexHome, 'auth.json');
  writeFileSync(login, '{"OPENAI_API_KEY":"the-users-login"}');
  t.after(() => rmSync(login));
  // The ACP engine asks another model for a title.
  const scripted = (
    answer = callThenAnswer(
      () => [run(CLOSE_ISSUE)],
      () => [say(`Said ${stage}.`)],
    ),
  ) => startGateway((body) => (body.model === 'gpt-5.5' ? answer(body) : done()));
  let stage;
  await using own = await scripted();
  await using companys = await scripted();
  const config = join(paperclip.companyFolder, 'codex-home/config.toml');
  mkdirSync(join(config, '..'), { recursive: true });
  writeFileSync(config, quietConfig(companys.url));
  t.after(() => rmSync(config));

  const sandboxed = { dangerouslyBypassApprovalsAndSandbox: false, extraArgs: ['--skip-git-repo-check'] };
  const agents = [
    { gateway: own, agent: await hire('On the CLI', { engine: 'cli', ...sandboxed, env: gatewayEnv(own, 'own-key') }) },
    { gateway: companys, agent: await hire('On ACP', {}) },
  ];
  /** One at a time, as the built-in would mix their gateways up. */
  async function round(name, earlier) {
    stage = name;
    for (const entry of agents) {
      const { agent, gateway } = entry;
      const first = entry.issue ? undefined : await paperclip.assign(agent, `Oil the hinges, ${agent.name}`);
      entry.issue ??= first.issue;
      const ended = await paperclip.settled(first?.run ?? (await paperclip.comment(agent, entry.issue, 'Once more.')));
      await paperclip.close(agent, entry.issue);

      const log = await paperclip.logOf(ended);
      assert.equal(ended.status, 'succeeded', `${ended.error}\n${log}`);
      assert.equal(log.includes('codex-host runs'), name === 'during', log);
      const history = gateway.requests.splice(0).map(remembered)[0];
      assert.deepEqual([...new Set(history)], earlier, `${agent.name}, ${name}`);
    }
  }

  await round('before', []);
  await paperclip.install();
  await round('during', ['Said before.']);
  await paperclip.uninstall();
  await round('after', ['Said before.', 'Said during.']);
});

test('after an uninstall, an agent with a gateway in its form fails and sends nothing', async () => {
  await using gateway = await startGateway([done()]);
  const agent = await hire('Left behind', { env: formEnv(gateway) });
  await paperclip.uninstall();

  const ended = await paperclip.finished(await paperclip.wake(agent));
  await api('POST', `/agents/${agent.id}/pause`, {});

  assert.equal(ended.status, 'failed');
  assert.match(ended.error, /\/dev\/null/);
  assert.deepEqual([gateway.requests, paperclip.stray.requests], [[], []]);
});

test('the uninstall command pauses the agents that the built-in could misroute', async () => {
  const env = gatewayEnv({ baseUrl: paperclip.stray.baseUrl }, 'own-key');
  const agents = [await hire('On a gateway', { env }), await hire('On a login', {})];

  const args = [join(INSTALLED_PACKAGE, 'dist/cli.js'), 'uninstall', '--api-base', paperclip.url];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: paperclip.env });

  assert.match(stdout, /Paused On a gateway/);
  const statuses = await Promise.all(agents.map(async ({ id }) => (await api('GET', `/agents/${id}`)).status));
  assert.deepEqual(statuses, ['paused', 'idle']);
  assert.equal((await api('GET', '/adapters')).find(({ type }) => type === 'codex_local').source, 'builtin');
});

test("the override keeps the built-in's models, login and other abilities", async () => {
  const describe = async () => {
    const { capabilities, acp, modelsCount } = (await api('GET', '/adapters')).find(
      ({ type }) => type === 'codex_local',
    );
    return { capabilities, acp, modelsCount };
  };
  const ours = await describe();
  await paperclip.uninstall();

  assert.deepEqual(ours, await describe());
  assert.ok(ours.capabilities.login && ours.modelsCount > 1);
});
