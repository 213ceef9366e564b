import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';

import { refuse, say, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { hostSource, inHost, startHost } from '../support/faults.mjs';
import { processesOf, uniqueSleep } from '../support/processes.mjs';
import { callsOf, createWorld, gatewayFor, providersOf, transports } from '../support/world.mjs';

const never = () => new Promise(() => {});
const PROMISED = { timeout: 2000 };

/** A world whose model starts two sleeps that ignore SIGTERM, one of them as a daemon, and waits. */
async function busyWorld(transport) {
  const sleeper = uniqueSleep();
  const command = `trap '' TERM HUP; perl -MPOSIX -e 'setsid; exec @ARGV' ${sleeper.command} >/dev/null 2>&1 & ${sleeper.command}`;
  const world = await createWorld(transport, (_, index) =>
    index === 0 ? [shell(command, { yield_time_ms: 30_000 })] : never(),
  );
  const isBusy = () => expect.poll(sleeper.running, { timeout: 60_000 }).toBe(2);
  const nothingIsLeft = async () => {
    await expect.poll(sleeper.running, PROMISED).toBe(0);
    if (!world.server) await expect.poll(() => processesOf(world.home), PROMISED).toEqual([]);
  };
  return { ...world, isBusy, nothingIsLeft };
}

async function hostTurn(host, { options, isWarm }) {
  const turn = {
    ...options,
    prompt: 'Go.',
    model: 'gpt-5.5',
    sandbox: 'danger-full-access',
    timeouts: { hardMs: 1e6 },
  };
  return isWarm ? (await host.startCodexServer(options)).runTurn(turn) : host.runCodexTurn(turn);
}

describe.each(transports)('%s', (transport) => {
  const isWarm = transport === 'server';

  test.each(['danger-full-access', 'workspace-write'])(
    'an abort is a cancel that leaves nothing, under %s',
    async (sandbox) => {
      const { run, isBusy, nothingIsLeft } = await busyWorld(transport);
      const controller = new AbortController();
      let hasStarted = false;
      const running = run(
        { sandbox, signal: controller.signal },
        ({ type }) => void (hasStarted ||= type === 'tool_call_end'),
      );
      await isBusy();
      await expect.poll(() => hasStarted).toBe(true);
      controller.abort();

      const { stopReason, events, threadId } = await running;
      expect([stopReason, threadId]).toEqual(['cancel', events[0].threadId]);
      expect(callsOf(events)).toMatchObject([{ name: 'Bash', result: { isError: true } }]);
      await nothingIsLeft();
    },
  );

  test('a cancelled turn reports what it used, and its thread resumes at once', async () => {
    const controller = new AbortController();
    const script = (_, index) => [() => [shell('true')], () => controller.abort(), () => [say('Back.')]][index]();
    const { run } = await createWorld(transport, script);
    const { threadId, usage } = await run({ signal: controller.signal });

    expect(usage.inputTokens).toBe(100);
    expect(await run({ threadId })).toMatchObject({ text: 'Back.', usage: { inputTokens: 100 } });
  });

  test('a thread resumes straight after an abort at any moment of its last resume', async () => {
    const { run } = await createWorld(transport, (body) =>
      body.input.at(-1).content?.[0].text === 'Go.' ? [say('Back.')] : never(),
    );
    const { threadId } = await run();
    for (const ms of [1, 5, 20, 80]) {
      expect((await run({ threadId, prompt: 'Wait.', signal: AbortSignal.timeout(ms) })).stopReason).toBe('cancel');
      expect((await run({ threadId })).text).toBe('Back.');
    }
  });

  test('a signal that has already fired sends nothing', async () => {
    const { run, gateway } = await createWorld(transport, [[say('Wrong.')]]);
    expect((await run({ signal: AbortSignal.abort() })).events).toMatchObject([
      { type: 'completion', stopReason: 'cancel' },
    ]);
    expect(gateway.requests).toEqual([]);
  });

  test('leaving a stream cancels the turn, also while a read is pending', async () => {
    const { stream, isBusy, nothingIsLeft } = await busyWorld(transport);
    const events = stream({ sandbox: 'danger-full-access' });
    while ((await events.next()).value.type !== 'tool_call_end');
    const pending = events.next();
    await isBusy();
    await events.return();

    expect((await pending).done).toBe(true);
    await nothingIsLeft();
  });

  test('a throw in onEvent cancels the turn and is the rejection', async () => {
    const { fail, isBusy, nothingIsLeft } = await busyWorld(transport);
    const thrown = new Error('The host broke.');
    const listen = ({ type }) => type === 'tool_call_end' && isBusy().then(() => Promise.reject(thrown));

    expect(await fail({ sandbox: 'danger-full-access' }, listen)).toBe(thrown);
    await nothingIsLeft();
  });

  test('a finished turn leaves no background command', async () => {
    const sleeper = uniqueSleep();
    let sleeping;
    const { run } = await createWorld(transport, async (_, index) => {
      if (index === 0)
        return [shell(`nohup ${sleeper.command} >/dev/null 2>&1 & ${sleeper.command}`, { yield_time_ms: 250 })];
      while ((sleeping = sleeper.running()) < 2) await sleep(20);
      return [say('Done.')];
    });
    expect([(await run({ sandbox: 'danger-full-access' })).text, sleeping]).toEqual(['Done.', 2]);
    await expect.poll(sleeper.running, PROMISED).toBe(0);
  });

  test('SIGKILL of the host leaves nothing', async () => {
    const { options, isBusy, nothingIsLeft } = await busyWorld(isWarm ? 'default' : transport);
    const host = startHost(hostTurn, { options, isWarm });
    await isBusy();
    host.kill('SIGKILL');
    await nothingIsLeft();
  });

  test('a terminated worker leaves nothing, and other threads go on', async () => {
    const { options, isBusy, nothingIsLeft } = await busyWorld(isWarm ? 'default' : transport);
    const other = await createWorld(transport, [[say('Still here.')]]);
    const worker = new Worker(hostSource(hostTurn, { options, isWarm }), { eval: true });
    await Promise.race([isBusy(), once(worker, 'exit')]);
    await worker.terminate();

    await nothingIsLeft();
    expect((await other.run()).text).toBe('Still here.');
  });

  test('a host exits by itself after its turn, without closing anything', async () => {
    const { options, home } = await createWorld(isWarm ? 'default' : transport, [[say('Done.')]]);
    expect((await inHost(hostTurn, { options, isWarm })).text).toBe('Done.');
    await expect.poll(() => processesOf(home), PROMISED).toEqual([]);
  });

  describe('timeouts', () => {
    test('hard ends a busy turn, even with a consumer that is stuck', async () => {
      const { fail, isBusy, nothingIsLeft } = await busyWorld(transport);
      const failing = fail({ sandbox: 'danger-full-access', timeouts: { hardMs: 10_000 } }, never);
      await isBusy();
      expect(await failing).toMatchObject({
        category: 'timeout',
        message: expect.stringMatching(/hard timeout of 10 s/),
      });
      await nothingIsLeft();
    });

    test('idle ends a turn whose gateway only makes it retry', async () => {
      const { fail } = await createWorld(transport, [[]]);
      const gateway = await gatewayFor((_, __, response) => refuse(response.setHeader('retry-after', '1'), 429));
      const error = await fail({
        providers: providersOf(gateway, { stream_max_retries: 100 }),
        timeouts: { idleMs: 4000 },
      });
      expect(error).toMatchObject({ category: 'timeout', message: expect.stringContaining('idle') });
    });

    test('neither a running command nor a deciding guard is idleness, and soft is only a notice', async () => {
      const { run } = await createWorld(transport, [[shell('sleep 7')], [say('Done.')]]);
      const { text, events } = await run({ guard: () => sleep(7000), timeouts: { idleMs: 6000, softMs: 9000 } });
      expect(text).toBe('Done.');
      expect(events.filter(({ kind }) => kind === 'soft_timeout')).toHaveLength(1);
    });
  });
});
