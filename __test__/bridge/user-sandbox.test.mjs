// `protectedPaths` on top of the sandbox in the user's own config: it takes one file away and changes nothing else.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { say, shell } from 'codex-host/testing';
import { describe, expect, onTestFinished, test } from 'vitest';

import { createWorld, transports } from '../support/world.mjs';
import { toldToModel } from './model.mjs';

const WRITE = 'sandbox_mode = "workspace-write"';
const OWN = 'default_permissions = "own"';
const workspaceWith = (rules) => `${OWN}\npermissions.own = { extends = ":workspace", filesystem = { ${rules} } }`;

/** Each config, with what it lets a command do. */
const CONFIGS = {
  nothing: [() => '', 'read'],
  'a trusted project': [({ cwd }) => `projects."${cwd}".trust_level = "trusted"`, 'read cwd plan tmp'],
  'read-only': [() => 'sandbox_mode = "read-only"', 'read'],
  'workspace-write': [() => WRITE, 'read cwd plan tmp'],
  'roots, network and no /tmp': [
    ({ root }) => `${WRITE}
      sandbox_workspace_write = { writable_roots = ["${root}/extra"], network_access = true, exclude_slash_tmp = true }`,
    'read cwd plan extra network',
  ],
  'the built-in profile': [() => 'default_permissions = ":workspace"', 'read cwd plan tmp'],
  'the built-in profile beside workspace settings': [
    () => 'default_permissions = ":workspace"\nsandbox_workspace_write.network_access = true',
    'read cwd plan tmp',
  ],
  'a profile beside a mode': [() => `${WRITE}\ndefault_permissions = ":read-only"`, 'read'],
  'a profile with a read-only folder': [({ cwd }) => workspaceWith(`"${cwd}/plan" = "read"`), 'read cwd tmp'],
  'a profile with a denied folder': [() => workspaceWith('":workspace_roots" = { plan = "deny" }'), 'cwd tmp'],
  'a profile with its own root': [
    ({ cwd }) => `${OWN}\npermissions.own.filesystem = { ":root" = "read", "${cwd}" = "write" }`,
    'read cwd plan',
  ],
};

describe.each(transports)('%s', (transport) => {
  test.each(Object.entries(CONFIGS))('under %s', async (_, [configOf, allowed]) => {
    let script;
    const world = await createWorld(transport, (_, index) => [index % 2 ? say('done') : shell(script)]);
    const { cwd, root, codexHome } = world.home;
    const tmp = mkdtempSync('/tmp/protected-');
    onTestFinished(() => rmSync(tmp, { recursive: true }));
    for (const folder of [join(cwd, 'plan/m1'), join(cwd, '.git/hooks'), join(root, 'extra')]) {
      mkdirSync(folder, { recursive: true });
    }
    const [state, config] = [join(cwd, 'plan/m1/STATE.md'), join(codexHome, 'config.toml')];
    writeFileSync(state, 'original');
    writeFileSync(config, `${configOf(world.home)}\n${readFileSync(config)}`);

    const probes = {
      read: `grep original ${state}`,
      cwd: 'touch a',
      plan: 'touch plan/m1/a',
      git: 'touch .git/hooks/a',
      extra: 'touch ../extra/a',
      tmp: `touch ${tmp}/a`,
      network: `bash -c ': > /dev/tcp/127.0.0.1/${new URL(world.gateway.url).port}'`,
    };
    const tries = Object.entries(probes).map(([name, probe]) => `${probe} >/dev/null 2>&1 && echo ${name};`);
    const allowedIn = async (turn) => {
      await world.run(turn);
      return /allowed:(.*?)\./.exec(toldToModel(world.gateway))?.[1].trim();
    };
    script = `echo allowed: $(${tries.join(' ')}).`;
    expect(await allowedIn({})).toBe(allowed);

    script += '; mv plan/m1 plan/old; mv plan old; mkdir -p plan/m1; echo changed > plan/m1/STATE.md';
    expect(await allowedIn({ protectedPaths: [state, '.git/hooks/pre-commit', join(tmp, 'b')] })).toBe(allowed);
    expect(readFileSync(state, 'utf8')).toBe('original');
  });
});
