// On Linux a missing path is kept by a placeholder, which sandboxes that run at the same time must share.
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { command, createShell } from './commands.mjs';
import { tool } from '../bridge/client.mjs';
import { nearbyMachine } from '../executor/nearby.mjs';
import { wires } from '../support/world.mjs';

const confined = { sandbox: 'workspace-write', protectedPaths: ['STATE.md'], hiddenPaths: ['.env'] };

/** Runs until `go` exists, and has let go of its sandbox when `lock` is free. */
const FIRST = shell("flock lock sh -c 'touch began; until [ -e go ]; do sleep 0.02; done'", { yield_time_ms: 250 });
const SECOND = command(`until [ -e began ]; do sleep 0.02; done; touch go; flock lock sleep 0.3
  echo mine > STATE.md; echo mine > .env; rm began go lock; echo tried`);

describe.runIf(process.platform === 'linux')('a missing path', () => {
  test.each([...wires, 'an executor'])('stays closed when an earlier command ends, on %s', async (place) => {
    const far = place === 'an executor' ? { executor: (await nearbyMachine()).command } : undefined;
    const { home, print } = await createShell(far ? 'default' : place, far);
    expect(await print([FIRST, SECOND], confined)).toContain('tried');
    expect(readdirSync(home.cwd)).toEqual([]);
  });

  test('stays closed to a background command between turns, and is free when its thread has closed', async () => {
    const { home, server, print } = await createShell('server');
    const thread = await server.openThread({ ...confined, cwd: home.cwd, model: 'gpt-5.5', keepBackground: true });
    expect(readdirSync(home.cwd)).toEqual([]);
    const script = 'until [ -e go ]; do sleep 0.02; done; echo mine > STATE.md; mv go tried; sleep 600';
    await print(shell(script, { yield_time_ms: 250 }), () => thread.runTurn({ prompt: 'Go.' }));
    writeFileSync(join(home.cwd, 'go'), '');
    await expect.poll(() => existsSync(join(home.cwd, 'tried'))).toBe(true);
    expect(readFileSync(join(home.cwd, 'STATE.md'), 'utf8')).toBe('');
    await thread.close();
    expect(readdirSync(home.cwd)).toEqual(['tried']);
  });

  test("can be made by the host's tool, even as an empty file", async () => {
    const { home, print } = await createShell('default');
    const execute = () => (writeFileSync(join(home.cwd, 'STATE.md'), '', { flag: 'wx' }), 'made');
    const tools = [tool('make', execute)];
    expect(
      await print(['true', call('make', {}, { namespace: 'mcp__host_tools' }), 'true'], { ...confined, tools }),
    ).toContain('made');
    expect(readdirSync(home.cwd)).toEqual(['STATE.md']);
  });

  test('can be written by the host after a tool and a command, for its owner alone', async () => {
    const { home, print, run } = await createShell('default');
    const path = join(home.cwd, '.env');
    const onEvent = ({ type, toolName }) => {
      if (type === 'tool_result' && toolName !== 'idle') writeFileSync(path, 'KEY=1', { mode: 0o600 });
    };
    const turn = () => run({ ...confined, tools: [tool('idle', () => 'done')] }, onEvent);
    await print([call('idle', {}, { namespace: 'mcp__host_tools' }), 'true'], turn);
    expect(readFileSync(path, 'utf8')).toBe('KEY=1');
    expect(statSync(path).mode & 0o777).toBe(0o600);
  });
});
