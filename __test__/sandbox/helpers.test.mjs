// Codex reads files through sandboxed helpers, which inherit no mark. One that is killed as it starts never ends.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { write } from './commands.mjs';
import { nearbyMachine } from '../executor/nearby.mjs';
import { startHost } from '../support/faults.mjs';
import { processes } from '../support/processes.mjs';
import { createWorld } from '../support/world.mjs';

function bundledBwrap() {
  const vendor = join(import.meta.dirname, `../../node_modules/@openai/codex-linux-${process.arch}/vendor`);
  return join(vendor, readdirSync(vendor)[0], 'codex-resources/bwrap');
}

/**
 * Leaves what a helper of the Codex in `home` would. Its moment is too short to hit, so this starts Codex's own bwrap
 * with a real helper's variables, holds it at that moment and kills it.
 */
async function strand(home) {
  const isHelper = ({ argv, env }) => argv.includes('--codex-run-as-fs-helper') && env.includes(home.root);
  const helper = await vi.waitUntil(() => processes().find(isHelper), { interval: 5, timeout: 20_000 });
  const env = Object.fromEntries(helper.env.match(/(?<=^| )\w+=.*?(?= \w+=| $)/g).map((pair) => pair.split(/=(.*)/)));
  const args = '--die-with-parent --unshare-user --unshare-pid --info-fd 1 --userns-block-fd 0 true'.split(' ');
  const bwrap = spawn(bundledBwrap(), args, { env });
  const [info] = await once(bwrap.stdout, 'data');
  bwrap.kill('SIGKILL');
  await once(bwrap, 'exit');

  const pid = Number(String(info).match(/\d+/)[0]);
  const isLeft = () => processes().some((one) => one.pid === pid && one.argv.includes('bwrap'));
  onTestFinished(() => isLeft() && process.kill(pid, 'SIGKILL'));
  expect(isLeft()).toBe(true);
  return isLeft;
}

async function hostTurn(host, options) {
  await host.runCodexTurn({ prompt: 'Go.', model: 'gpt-5.5', sandbox: 'read-only', ...options });
}

/** Codex starts dozens of helpers to read a skill. */
async function worldWithSkill(transport, options) {
  const world = await createWorld(transport, () => new Promise(() => {}), options);
  write(join(world.home.cwd, '.agents/skills/one/SKILL.md'), '---\nname: one\ndescription: One.\n---\n');
  return world;
}

describe.runIf(process.platform === 'linux')('a stranded helper', () => {
  test("ends with its own server, and not with another's", async () => {
    const { home, server, attempt } = await worldWithSkill('server');
    const turn = attempt({ sandbox: 'read-only' });
    const isLeft = await strand(home);

    await (await createWorld('server', [], { codexHome: home.codexHome })).server.close();
    expect(isLeft()).toBe(true);
    await server.close();
    await turn;
    await expect.poll(isLeft).toBe(false);
  });

  test.each(['here', 'on an executor'])('%s ends with a killed host', async (place) => {
    const far = place === 'here' ? undefined : await nearbyMachine();
    const { home, options } = await worldWithSkill('default', far && { executor: far.command });
    const host = startHost(hostTurn, options);
    const isLeft = await strand(far?.home ?? home);
    host.kill('SIGKILL');
    await expect.poll(isLeft).toBe(false);
  });
});

test.runIf(process.platform === 'linux')('a host that is killed while helpers run leaves no placeholder', async () => {
  const { home, options } = await worldWithSkill('default');
  const host = startHost(hostTurn, { ...options, sandbox: 'workspace-write', protectedPaths: ['STATE.md'] });
  await vi.waitUntil(() => existsSync(join(home.cwd, '.aws')), { interval: 5, timeout: 20_000 });
  host.kill('SIGKILL');
  await expect.poll(() => processes().filter(({ argv }) => argv.includes(home.cwd))).toEqual([]);
  expect(readdirSync(home.cwd)).toEqual(['.agents']);
});
