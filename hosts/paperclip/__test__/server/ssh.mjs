// Agents here and on an SSH target, which has files, processes and a network of its own.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { patch, say, startGateway } from 'codex-host/testing';

import { startFarSide } from '../../../../__test__/support/far.mjs';
import { CLOSE_ISSUE, formEnv, gatewayEnv, sent, until } from '../harness/world.mjs';
import { api, company, done, hire, paperclip, run, statusOf } from './paperclip.mjs';

const ROUNDS = Number(process.env.PAPERCLIP_ROUNDS ?? 1);

const far = await startFarSide();
after(far.close);
far.sh(`echo "PATH=$PATH" >"${far.home}/.profile"`);
const { host, port, username, privateKey, knownHosts } = far.ssh;
const remoteWorkspacePath = far.cwd;
const overSsh = await paperclip.addEnvironment('ssh', {
  host,
  port,
  username,
  privateKey,
  knownHosts,
  remoteWorkspacePath,
});

/** The far side's files and processes that hold `pattern`. */
function farHolders(pattern) {
  return far.sh(
    `grep -rlsaE '${pattern}' "${far.cwd}" "${far.home}" /tmp /proc/[0-9]*/environ /proc/[0-9]*/cmdline || true`,
  );
}

test(`16 agents on 16 gateways, half of them over SSH, woken together (rounds: ${ROUNDS})`, async (t) => {
  // No agent gets its answer until all are in mid-run, which is when the far side is searched.
  let waiting, release;
  const teams = [];
  for (let number = 10; number < 26; number++) {
    const gateway = await startGateway(async ({ input }) => {
      if (!input.at(-1).type.endsWith('_output'))
        return [run('echo "side: ${FAR_VARIABLE:-near}"; env | tee seen.txt')];
      waiting++;
      await release.promise;
      return done();
    });
    t.after(gateway.close);
    const key = `the-secret-key-${number}`;
    const isFar = number % 2 === 0;
    const env = number % 4 < 2 ? formEnv(gateway, key) : { ...gatewayEnv(gateway, key), OPENAI_API_KEY: 'unused' };
    const instructionsBundle = { files: { 'AGENTS.md': `Orders for team ${number}.` } };
    const agent = await hire(`Team ${number}`, { env }, { instructionsBundle, ...(isFar && overSsh) });
    teams.push({ number, gateway, key, isFar, agent });
  }

  for (let round = 1; round <= ROUNDS; round++) {
    [waiting, release] = [0, Promise.withResolvers()];
    const runs = teams.map(({ agent }) => paperclip.run(agent));
    const early = await Promise.race([...runs, until('all 16', () => waiting === 16, 300_000)]);
    assert.equal(early.error, undefined);
    assert.equal(farHolders('the-secret-ke[y]'), '');
    assert.notEqual(farHolders('PAPERCLIP_RUN_I[D]'), '', 'the search sees what did cross');
    release.resolve();

    for (const [index, ended] of (await Promise.all(runs)).entries()) {
      const { number, gateway, key, isFar } = teams[index];
      assert.equal(ended.status, 'succeeded', ended.error);
      const requests = gateway.requests.splice(0);
      assert.deepEqual(
        requests.map(({ headers }) => headers.authorization),
        [`Bearer ${key}`, `Bearer ${key}`],
      );
      const orders = sent(requests[1]).match(/(?<=Orders for team )\d+/g);
      assert.deepEqual(orders, Array(round).fill(String(number)), 'its own prompts, in one session');
      const { output } = requests[1].body.input.at(-1);
      assert.ok(output.includes(`side: ${isFar ? 'far' : 'near'}`) && output.includes(`RUN_ID=${ended.id}`), output);
      assert.doesNotMatch(sent(requests[1]), /the-secret-key|\[redacted\]/);
    }
  }
});

for (const [where, place] of Object.entries({ locally: {}, 'over SSH': overSsh })) {
  test(`a sandboxed agent on a chat-only gateway edits, tests, commits and closes an issue, ${where}`, async () => {
    const cwd = mkdtempSync(join(paperclip.home.cwd, 'repository-'));
    const identity = ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.com'];
    const git = (...args) => execFileSync('git', [...identity, ...args], { cwd, encoding: 'utf8' });
    writeFileSync(join(cwd, 'sum.sh'), 'echo $(($1 - $2))\n');
    git('init', '-q');
    git('add', '.');
    git('commit', '-qm', 'Start');
    writeFileSync(join(cwd, 'staged.txt'), 'Mine.\n');
    git('add', 'staged.txt');
    const check = 'test "$(sh sum.sh 2 3)" = 5';
    const steps = [
      () => run(check),
      () => patch('*** Update File: sum.sh\n@@\n-echo $(($1 - $2))\n+echo $(($1 + $2))'),
      () => run(`${check} && git ${identity.join(' ')} commit -m 'Add, not subtract' sum.sh`),
      (prompt) => run(`head -2 ${/from (\S+)\/NAME/.exec(prompt)?.[1] ?? '$CODEX_HOME/skills'}/paperclip/SKILL.md`),
      () => run(`echo 'Sums add.' >"$AGENT_HOME/MEMORY.md" && ${CLOSE_ISSUE}`),
      () => say('Done.'),
    ];
    await using gateway = await startGateway((body, index) => [steps[index](JSON.stringify(body))], { api: 'chat' });
    const config = { model: 'qwen3-coder', cwd, dangerouslyBypassApprovalsAndSandbox: false, env: formEnv(gateway) };
    const agent = await hire(`Fixer ${where}`, config, place);

    const { issue, run: started } = await paperclip.assign(agent, `Fix the sum ${where}`);
    const ended = await paperclip.settled(started);

    const log = await paperclip.logOf(ended);
    assert.deepEqual([ended.status, await statusOf(issue)], ['succeeded', 'done'], log);
    assert.deepEqual(log.match(/(?<="exit_code":)\d+/g), ['1', '0', '0', '0'], log);
    assert.deepEqual(
      [git('log', '--format=%s'), git('status', '--short')],
      ['Add, not subtract\nStart\n', 'A  staged.txt\n'],
    );
    assert.equal(readFileSync(join(cwd, 'sum.sh'), 'utf8'), 'echo $(($1 + $2))\n');
    const memory = join(paperclip.companyFolder, '../../workspaces', agent.id, 'MEMORY.md');
    assert.equal(readFileSync(memory, 'utf8'), 'Sums add.\n');
  });
}

test("the environment test checks the target's Codex", async () => {
  await using gateway = await startGateway([done()]);
  const check = (command) =>
    api('POST', `/companies/${company.id}/adapters/codex_local/test-environment`, {
      adapterConfig: { model: 'gpt-5.5', command, env: formEnv(gateway) },
      environmentId: overSsh.defaultEnvironmentId,
    });

  const [ready, missing] = [await check(), await check('absent-codex')];

  assert.equal(ready.status, 'pass', JSON.stringify(ready.checks));
  assert.match(JSON.stringify(missing.checks.filter(({ level }) => level === 'error')), /absent-codex/);
});

test("a cancelled run's commands end on the target", async () => {
  await using gateway = await startGateway([[run('sleep 600')]]);
  const started = await paperclip.wake(await hire('Cancelled afar', { env: formEnv(gateway) }, overSsh));
  await until('the command', () => far.processes().includes('sleep 600'));

  assert.equal((await api('POST', `/heartbeat-runs/${started.id}/cancel`, {})).status, 'cancelled');

  await until('the target to be idle', () => far.processes().length === 0, 30_000);
});
