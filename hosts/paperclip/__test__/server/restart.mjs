// One restart of the server, which interrupts a run and completes an upgrade from 0.1.0.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { say, startGateway } from 'codex-host/testing';

import { INSTALLED_PACKAGE } from '../harness/install.mjs';
import {
  callThenAnswer,
  CLOSE_ISSUE,
  formEnv,
  gatewayEnv,
  processesOfRun,
  remembered,
  until,
} from '../harness/world.mjs';
import { api, done, hire, paperclip, run, statusOf } from './paperclip.mjs';

/** Installs the `codex_host` type, and gives a function that updates its files as npm would. */
async function installFormer() {
  const folder = join(INSTALLED_PACKAGE, '../codex-host-paperclip-former');
  cpSync(join(INSTALLED_PACKAGE, 'package.json'), join(folder, 'package.json'));
  cpSync(join(import.meta.dirname, '../harness/former-adapter.mjs'), join(folder, 'dist/index.js'));
  await paperclip.install(folder);
  return { folder, update: () => cpSync(INSTALLED_PACKAGE, folder, { recursive: true }) };
}

test('after a restart, an interrupted agent finishes its issue, and one from 0.1.0 goes on in its session', async (t) => {
  const former = await installFormer();
  let answers = 0;
  await using formers = await startGateway(
    callThenAnswer(
      () => [run(CLOSE_ISSUE)],
      () => [say(`Answer ${++answers}.`)],
    ),
  );
  const veteran = await hire(
    'Veteran',
    { effort: 'low', env: gatewayEnv(formers, 'old-key') },
    { adapterType: 'codex_host' },
  );
  const task = await paperclip.assign(veteran, 'Keep the books');
  await paperclip.settled(task.run);

  await using gateway = await startGateway([
    [say('This may take a while.', 'commentary'), run('sleep 600')],
    [run(CLOSE_ISSUE)],
    done(),
  ]);
  const agent = await hire('Interrupted', { env: { ...formEnv(gateway), CODEX_GATEWAY_PRICE: '3000,0' } });
  const { issue, run: interrupted } = await paperclip.assign(agent, 'Take your time');
  await until('the command', () => processesOfRun(interrupted.id).includes('sleep 600 '));

  former.update();
  const args = [
    join(INSTALLED_PACKAGE, 'dist/cli.js'),
    'upgrade',
    '--api-base',
    paperclip.url,
    '--package',
    former.folder,
  ];
  const upgrade = spawn(process.execPath, args, { env: paperclip.env, stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => upgrade.kill());
  const upgraded = once(upgrade, 'exit');
  assert.match(String(await Promise.race([once(upgrade.stdout, 'data'), upgraded])), /Restart Paperclip now/);
  assert.equal(await paperclip.shutDown(), 0);
  await until('its processes to end', () => processesOfRun(interrupted.id).length === 0, 20_000);
  await paperclip.boot();

  assert.deepEqual(await upgraded, [0, null]);
  const moved = await api('GET', `/agents/${veteran.id}`);
  assert.partialDeepStrictEqual(moved, {
    adapterType: 'codex_local',
    status: 'idle',
    adapterConfig: { dangerouslyBypassApprovalsAndSandbox: false },
  });
  assert.ok(!(await api('GET', '/adapters')).some(({ type }) => type === 'codex_host'));
  const next = await paperclip.settled(await paperclip.comment(veteran, task.issue, 'Once more.'));
  assert.equal(next.status, 'succeeded', next.error);
  assert.deepEqual(remembered(formers.requests[2]), ['Answer 1.'], 'the upgraded agent is in its old session');
  assert.partialDeepStrictEqual(formers.requests[2], {
    headers: { authorization: 'Bearer old-key' },
    body: { reasoning: { effort: 'low' } },
  });

  assert.equal((await paperclip.finished(interrupted)).errorCode, 'server_shutdown_interrupted');
  await until('the interrupted issue to be done', async () => (await statusOf(issue)) === 'done');
  assert.deepEqual(
    remembered(gateway.requests[1]),
    ['This may take a while.'],
    'the interrupted agent is in its old session',
  );
  await Promise.all((await paperclip.runsOf(agent)).map(paperclip.settled));
  // Each reply reports 100 input tokens, which makes 30 cents.
  assert.equal((await api('GET', `/agents/${agent.id}`)).spentMonthlyCents, 30 * gateway.requests.length);
});
