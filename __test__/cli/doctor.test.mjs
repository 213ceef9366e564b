import { checkCodex } from 'codex-host';
import { refuse, say } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { createShell, ESCAPE } from './command.mjs';

test('a good setup is a list of passes and status 0', async () => {
  const { cli, gateway } = await createShell([[say('OK')]]);
  const { status, stdout, stderr } = await cli(['doctor']);
  expect([status, stderr, gateway.requests]).toEqual([0, '', []]);
  expect(stdout).toMatch(/^(✓ \w+ +\S.*\n){7}\nCodex is ready\./);
});

test('--json prints the report of checkCodex', async () => {
  const { cli, options } = await createShell([[say('OK')]]);
  const { status, stdout } = await cli(['doctor', '--json', '--probe']);
  expect([status, JSON.parse(stdout)]).toEqual([0, await checkCodex({ ...options, probe: true })]);
});

test('a fault is shown with its cure, without the key, and is status 1', async () => {
  const KEY = 'sk-doctor-3e9f1b';
  const { cli, gateway } = await createShell((_, __, response) => refuse(response, 401, { message: `Bad: ${KEY}` }));
  const flags = ['--probe', '--gateway', gateway.baseUrl, '--key-env', 'KEY'];
  const { status, stdout } = await cli(['doctor', ...flags], { env: { KEY } });
  expect([status, gateway.requests[0].headers.authorization]).toEqual([1, `Bearer ${KEY}`]);
  expect(stdout).toMatch(/✗ gateway +.*rejected the key.*\n +→ .+\n\nCodex is not ready \(1 problem\)/);
  expect(stdout).not.toContain(KEY);
});

test('a cure names the flag, not the option', async () => {
  const { cli } = await createShell([]);
  expect((await cli(['doctor', '--codex-path', './none'])).stdout).toContain('set --codex-path');
});

test('colour is for a terminal without NO_COLOR', async () => {
  const { cli } = await createShell([]);
  const isColoured = async (how) => (await cli(['doctor'], how)).stdout.includes(ESCAPE);
  expect(await isColoured({ terminal: true })).toBe(true);
  expect(await isColoured({ terminal: true, env: { NO_COLOR: '1' } })).toBe(false);
  expect(await isColoured({})).toBe(false);
});
