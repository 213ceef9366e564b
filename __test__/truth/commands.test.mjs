import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, say, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { uniqueSleep } from '../support/processes.mjs';
import { codexPath, createWorld, models, wires } from '../support/world.mjs';

/** Runs a program where it may make no namespace. The limit holds in that new namespace alone. */
const CONFINED = ['-Ur', 'sh', '-c', 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"', 'sh'];
const canConfine = spawnSync('unshare', [...CONFINED, 'true']).status === 0;

describe.each(wires)('%s', (transport) => {
  describe.skipIf(process.platform !== 'linux')('commandIdleMs', () => {
    test.each(models)('ends a turn on $name whose command hangs', async ({ model, command }) => {
      const sleeper = uniqueSleep();
      const { fail } = await createWorld(transport, (_, index) =>
        index === 0 ? [command(sleeper.command)] : new Promise(() => {}),
      );
      const error = await fail({ model, timeouts: { commandIdleMs: 500 } });

      expect(error).toMatchObject({ code: 'command_timeout', category: 'timeout', retryable: false });
      expect(error.message).toContain('commandIdleMs');
      await expect.poll(sleeper.running).toBe(0);
    });

    test('ends a turn whose model only polls a hung command', async () => {
      const sleeper = uniqueSleep();
      const { fail, gateway } = await createWorld(transport, ({ input }, index) => {
        if (index === 0) return [shell(sleeper.command, { yield_time_ms: 250 })];
        const session_id = Number(/session ID (\d+)/.exec(JSON.stringify(input))[1]);
        return [call('write_stdin', { session_id, chars: '', yield_time_ms: 5000 })];
      });
      // Codex takes five seconds at least over each poll.
      expect((await fail({ timeouts: { commandIdleMs: 6500, hardMs: 60_000 } })).code).toBe('command_timeout');
      expect(gateway.requests.length).toBeGreaterThan(2);
    });

    test('spares a command that works in silence', async () => {
      const work = [`perl -e '$end = time + 3; 1 while time < $end'`, 'for _ in $(seq 20); do sleep 0.1; done'];
      const { run } = await createWorld(transport, [
        [shell(work.join('; '), { yield_time_ms: 30_000 })],
        [say('Done.')],
      ]);
      expect((await run({ timeouts: { commandIdleMs: 1200 } })).text).toBe('Done.');
    });
  });

  describe.skipIf(!canConfine)('a sandbox that cannot make a namespace', () => {
    async function confinedWorld(command) {
      const { home } = await createWorld('exec', [[]]);
      const script = join(home.root, 'codex');
      const words = ['unshare', ...CONFINED, process.execPath, codexPath].map((word) => `'${word}'`);
      writeFileSync(script, `#!/bin/sh\nexec ${words.join(' ')} "$@"\n`, { mode: 0o755 });
      return createWorld(transport, [[command('echo hi')], [say('All done.')]], { codexPath: script });
    }

    const refusal = {
      code: 'sandbox_unavailable',
      retryable: false,
      message: expect.stringMatching(/sandbox cannot start.*bwrap.*user namespaces/),
    };

    test.each(models)('fails a turn on $name, with the cause and the cure', async ({ model, command }) => {
      const { fail } = await confinedWorld(command);
      expect(await fail({ model })).toMatchObject({ ...refusal, text: 'All done.' });
    });

    test('fails a turn that names a sandbox, whose start already needs it', async () => {
      const { fail } = await confinedWorld(shell);
      expect(await fail({ sandbox: 'workspace-write' })).toMatchObject(refusal);
    });

    test('is no matter with full access', async () => {
      const { run } = await confinedWorld(shell);
      expect((await run({ sandbox: 'danger-full-access' })).text).toBe('All done.');
    });
  });
});
