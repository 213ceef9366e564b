// Sandbox targets, from a provider whose sandboxes are folders on this machine.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { patch, quietConfig, startGateway } from 'codex-host/testing';

import { SERVER_FOLDER } from '../harness/install.mjs';
import { callThenAnswer, CLOSE_ISSUE, formEnv, PATH, until } from '../harness/world.mjs';
import { api, done, hire, paperclip, run, statusOf } from './paperclip.mjs';

// There it finds Paperclip's plugin SDK.
const plugin = join(SERVER_FOLDER, 'stand-in-sandbox');
cpSync(join(import.meta.dirname, '../harness/sandbox'), plugin, { recursive: true });
await api('POST', '/plugins/install', { packageName: plugin, isLocalPath: true });

function addSandbox(provider) {
  const root = join(paperclip.home.root, provider);
  const codexConfig = quietConfig('http://127.0.0.1:9');
  return paperclip.addEnvironment('sandbox', { provider, root, path: PATH, codexConfig });
}

const workspaceOf = (agent) => join(paperclip.companyFolder, '../../workspaces', agent.id);

test('without a live channel, two agents at once run on the built-in, each on its own gateway', async (t) => {
  const place = await addSandbox('plain');
  let arrived = 0;
  const teams = [];
  for (const name of ['east', 'west']) {
    async function together() {
      arrived++;
      await until('the other agent', () => arrived === 2);
      return [run('echo "$SANDBOX" >where.txt')];
    }
    const gateway = await startGateway(callThenAnswer(together, done));
    t.after(gateway.close);
    teams.push({ name, gateway, agent: await hire(name, { env: formEnv(gateway, `${name}-key`) }, place) });
  }

  const runs = await Promise.all(teams.map(({ agent }) => paperclip.run(agent)));

  for (const [index, { name, gateway, agent }] of teams.entries()) {
    const log = await paperclip.logOf(runs[index]);
    assert.equal(runs[index].status, 'succeeded', `${runs[index].error}\n${log}`);
    assert.match(log, /built-in adapter serves this agent\. This sandbox offers no live channel/);
    assert.deepEqual(
      gateway.requests.map(({ headers }) => headers.authorization),
      Array(2).fill(`Bearer ${name}-key`),
    );
    assert.match(readFileSync(join(workspaceOf(agent), 'where.txt'), 'utf8'), /plain\/lease-/);
    assert.equal(runs[index].usageJson.biller, new URL(gateway.url).host);
    assert.deepEqual(readdirSync(join(paperclip.companyFolder, '../../codex-host', agent.id)), []);
  }
});

test('with a live channel, commands and large patches run in the sandbox, and the key stays here', async () => {
  const cwd = mkdtempSync(join(paperclip.home.cwd, 'project-'));
  const lines = 20_000;
  const replies = [
    [patch(`*** Add File: large.txt${'\n+A line of a file that no one write can carry.'.repeat(lines)}`)],
    [run(`echo "$SANDBOX" >"$AGENT_HOME/where.txt"; env >seen.txt; ${CLOSE_ISSUE}`)],
    done(),
  ];
  await using gateway = await startGateway(replies, { api: 'chat' });
  const agent = await hire('Boxed', { cwd, env: formEnv(gateway, 'the-boxed-key') }, await addSandbox('live'));

  const { issue, run: started } = await paperclip.assign(agent, 'Work in a box');
  const ended = await paperclip.settled(started);

  assert.deepEqual([ended.status, await statusOf(issue)], ['succeeded', 'done'], await paperclip.logOf(ended));
  assert.match(readFileSync(join(workspaceOf(agent), 'where.txt'), 'utf8'), /live\/lease-/);
  assert.equal(readFileSync(join(cwd, 'large.txt'), 'utf8').split('\n').length, lines + 1);
  assert.equal(spawnSync('grep', ['-rq', 'the-boxed-key', join(paperclip.home.root, 'live')]).status, 1);
});
