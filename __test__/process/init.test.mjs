import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { shell } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { createWorld } from '../support/world.mjs';

const NAMESPACE = ['--pid', '--fork', '--kill-child', '--mount-proc'];
const mayUnshare = spawnSync('unshare', [...NAMESPACE, 'true']).status === 0;

test.runIf(mayUnshare)('a host that is PID 1 gathers no zombies, and still hears of its own children', async () => {
  const command = shell('(setsid true &); sleep 600 & touch started; sleep 600');
  const { options, home } = await createWorld('default', [[command]]);
  const turn = { ...options, env: undefined, model: 'gpt-5.5', sandbox: 'danger-full-access', prompt: 'Go.' };
  const host = [process.execPath, join(import.meta.dirname, 'init-host.mjs'), JSON.stringify(turn)];
  const env = { ...process.env, ...home.env };
  const { stdout } = await promisify(execFile)('unshare', [...NAMESPACE, ...host], { env });
  expect(JSON.parse(stdout)).toEqual({ pid: 1, stopReason: 'cancel', left: ['false'], ownExitCode: 1 });
});
