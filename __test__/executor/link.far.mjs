// The link is cut at the start, in a command and between turns.
import { say, shell } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { startHost } from '../support/faults.mjs';
import { processesOf } from '../support/processes.mjs';
import { callsOf, createWorld, observe, transports } from '../support/world.mjs';
import { createFarStage, useFarSide } from './stage.mjs';

const far = useFarSide();
const sleeps = () => far.processes().filter((line) => line.startsWith('sleep 600')).length;
const notices = ({ events }) => events.filter(({ type }) => type === 'notice').map(({ kind }) => kind);

/** It counts its runs, and leaves a daemon that ignores SIGTERM. */
const busy = () =>
  shell(`echo ran >>runs; trap '' TERM HUP; setsid sleep 600 >/dev/null 2>&1 & sleep 600`, { yield_time_ms: 30_000 });

test('at the start: the turn fails with the words of ssh, and the same server works once it is back', async () => {
  far.setDown(true);
  onTestFinished(() => far.setDown(false));
  const { attempt, gateway } = await createWorld('server', [[shell('touch ran')], [say('Done.')]], {
    executor: far.executor,
  });
  const { error } = await attempt({ cwd: far.cwd });
  expect(error).toMatchObject({ code: 'executor_unavailable', stderr: expect.stringContaining('Connection') });
  expect(gateway.requests).toEqual([]);

  far.setDown(false);
  await attempt({ cwd: far.cwd, sandbox: 'workspace-write' });
  expect(far.sh('ls')).toBe('ran\n');
});

test.each(transports)('in a command on %s: a retryable error, one run, and nothing left', async (transport) => {
  const replies = (body) => [body.input.at(-1).content?.[0].text === 'Go.' ? busy() : say('Back.')];
  const { attempt, run, gateway } = await createWorld(transport, replies, { executor: far.executor });
  // This folder is on both machines, as exec needs.
  const options = { cwd: '/tmp', sandbox: 'danger-full-access' };
  far.sh('rm -f /tmp/runs');
  const running = attempt(options);
  await expect.poll(sleeps).toBe(2);
  far.cut();

  const { error, events } = await running;
  expect(error).toMatchObject({ code: 'executor_disconnected', retryable: true });
  expect(callsOf(events).filter(({ result }) => !result.isError)).toEqual([]);
  await expect.poll(far.processes).toEqual([]);
  expect((await run({ ...options, threadId: error.threadId, prompt: 'Again.' })).text).toBe('Back.');
  expect(far.sh('cat /tmp/runs')).toBe('ran\n');
  expect(JSON.stringify(gateway.requests)).not.toContain('ws://');
});

test.each([true, false])('between turns (noticed: %s): a notice, and the same sandbox', async (isNoticed) => {
  const { open, act, server, home } = await createFarStage(far);
  const thread = await open({ keepBackground: true, protectedPaths: ['kept'] });
  await act(thread, [shell('sleep 600', { yield_time_ms: 250 })]);
  await expect.poll(sleeps).toBe(1);
  far.cut({ isNoticed });
  await expect.poll(() => processesOf(home).filter(({ argv }) => /^\S*ssh /.test(argv))).toEqual([]);

  const next = await act(thread, [shell('touch kept'), shell('touch written; sleep 600', { yield_time_ms: 250 })]);
  expect([notices(next), next.calls[0].result.isError, sleeps()]).toEqual([['retry'], true, 1]);
  // The far side finds out at last, which must not end the new link's commands.
  far.noticeCuts();
  await expect.poll(() => far.processes().filter((line) => line.startsWith('codex exec-server')).length).toBe(1);
  expect([notices(await act(thread, [shell('true')])), sleeps()]).toEqual([[], 1]);

  await server.close();
  expect([sleeps(), far.sh('ls -A')]).toEqual([0, 'written\n']);
});

test.each(['workspace-write', 'danger-full-access'])('an abort under %s leaves nothing there', async (sandbox) => {
  const { open, plan } = await createFarStage(far);
  const thread = await open({ sandbox, protectedPaths: sandbox === 'workspace-write' ? ['kept'] : [] });
  const controller = new AbortController();
  const input = { prompt: plan(busy()), signal: controller.signal, timeouts: { graceMs: 20_000 } };
  const running = observe((listen) => thread.runTurn(input, listen));
  await expect.poll(sleeps).toBe(2);
  controller.abort();

  expect((await running).result.stopReason).toBe('cancel');
  expect([sleeps(), far.sh('ls -A')]).toEqual([0, 'runs\n']);
});

test("a turn's sweep spares the next turn's command, and other threads'", async () => {
  const { open, act } = await createFarStage(far);
  const [kept, thread] = [await open({ keepBackground: true }), await open()];
  await act(kept, [shell('sleep 600', { yield_time_ms: 250 })]);
  for (let turn = 0; turn < 3; turn++) {
    expect((await act(thread, [shell('sleep 0.3; echo whole')])).calls[0].text).toBe('whole\n');
  }
  expect(sleeps()).toBe(1);
  await kept.close();
  expect(sleeps()).toBe(0);
});

test.each(['development', 'danger-full-access'])('a killed host leaves nothing there, under %s', async (sandbox) => {
  const { options } = await createWorld('default', [[busy()]], { executor: far.executor, cwd: far.cwd });
  far.sh('git init -q');
  const turn = { ...options, prompt: 'Go.', model: 'gpt-5.5', sandbox };
  const host = startHost((codexHost, given) => codexHost.runCodexTurn(given), turn);
  await expect.poll(sleeps).toBe(2);
  host.kill('SIGKILL');

  await expect.poll(far.processes).toEqual([]);
  expect(far.sh('ls -A; ls .git | grep commondir || :')).toBe('.git\nruns\n');
});
