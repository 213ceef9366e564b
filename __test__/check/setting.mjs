// A quiet home to check, and servers with faults. Everything is removed when the test ends.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { checkCodex } from 'codex-host';
import { say } from 'codex-host/testing';
import { expect, onTestFinished } from 'vitest';

import { createWorld } from '../support/world.mjs';

/** Every secret in these tests has this in it. */
export const SECRET = 'hush7f3a9c';

export const withoutProvider = (config) => config.replace('model_provider = "gw"\n', '');

/** A world whose `check` gives the report with each check under its id. */
export async function createSetting(codex) {
  const world = await createWorld('exec', [[say('OK')]], codex);
  async function check(more = {}) {
    const report = await checkCodex({ ...world.options, ...more, env: { ...world.options.env, ...more.env } });
    const failed = report.checks.filter(({ status }) => status === 'fail').map(({ id }) => id);
    expect(report.ok).toBe(failed.length === 0);
    expect(report.checks.filter(({ status, instruction }) => status !== 'pass' && !instruction)).toEqual([]);
    expect(JSON.stringify(report)).not.toContain(SECRET);
    return { ...Object.fromEntries(report.checks.map((found) => [found.id, found])), report, failed };
  }
  return { ...world, check };
}

/** Gives the server's host and port. */
export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `127.0.0.1:${server.address().port}`;
}

/** Writes a shell script into a folder of its own, and gives its path. */
export function script(home, name, body) {
  const path = join(home.root, 'bin', name);
  mkdirSync(join(path, '..'), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}
