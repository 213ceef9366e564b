import { createRequire } from 'node:module';

import { CodexError, runCodexTurn, startCodexServer, streamCodexTurn } from 'codex-host';
import { expect, test } from 'vitest';

import { attemptOn, standIn } from '../support/faults.mjs';

test('require and import give the same package', () => {
  expect(createRequire(import.meta.url)('codex-host').CodexError).toBe(CodexError);
});

test.each([
  [{ prompt: 1 }, /`prompt` must be a string/],
  [{ model: 5 }, /`model` must be a string/],
  [{ images: 'a.png' }, /`images` must be an array/],
  [{ sandbox: 'open' }, /`sandbox`.*`read-only`/],
  [{ timeouts: { hardMs: -1 } }, /`timeouts.hardMs` must be zero or more/],
  [{ timeouts: { hardMs: Number.NaN } }, /NaN/],
  [{ timeouts: { hardMs() {} } }, /`timeouts.hardMs` cannot be a function/],
  [{ config: { a: { b() {} } } }, /`config.a.b` cannot be a function/],
  [{ config() {} }, /`config` must be an object/],
  [{ model() {} }, /`model` must be a string/],
  [{ config: { a: new Map() } }, /`config.a` cannot be a Map/],
  [{ env: new Map([['A', 'b']]) }, /`env` must be an object/],
  [{ activityLog: { dir: '.' } }, /`activityLog` needs `name`/],
  [{ transport: 'stdio' }, /`transport`.*`server` or `exec`/],
  [{ transport: 'exec', usageEvents: true }, /`usageEvents` does not work with `transport: 'exec'`/],
  [{ guard: null }, /`guard` must be a function/],
  [{ prompt: undefined }, /`prompt` must be a string/],
  [{ env: { PORT: 80 } }, /`env.PORT` must be a string/],
  [{ mcpServers: { a: { headers: 'Bearer sk-secret' } } }, /^The option `mcpServers.a.headers` must be an object$/],
  [{ providers: 5 }, /`providers`/],
  [{ signal: true }, /AbortSignal/],
  [{ guard: {} }, /`guard` must be a function/],
  [{ tools: [{ name: 'a' }] }, /execute/],
])('%j is a TypeError that names the option', async (wrong, message) => {
  const options = { ...standIn(() => {}), ...wrong };
  for (const running of [() => runCodexTurn(options), () => streamCodexTurn(options)[Symbol.asyncIterator]().next()]) {
    const error = await running().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(TypeError);
    expect(error.message).toMatch(message);
  }
});

test('a circular option is a TypeError that names it', async () => {
  const config = {};
  Object.assign(config, { left: config, right: config });
  await expect(runCodexTurn({ ...standIn(() => {}), config })).rejects.toThrow(/`config` cannot be circular/);
});

test('options that are not an object are a TypeError', async () => {
  await expect(runCodexTurn()).rejects.toThrow(/must be an object/);
  await expect(startCodexServer(null)).rejects.toThrow(TypeError);
});

test.each([
  [{ prompt: ' \n' }, /prompt is empty/],
  [{ cwd: '/no/such/folder' }, /working directory \/no\/such\/folder/],
  [{ codexHome: '/no/such/home' }, /home \/no\/such\/home/],
  [{ images: ['absent.png'] }, /absent.png is not a file/],
  [{ configOverrides: ['model'] }, /key=value/],
  [{ config: { 'a b.': 1 } }, /not a TOML key/],
  [{ mcpServers: { a: {} } }, /url or a command/],
  [{ env: { A: 'a\0b' } }, /NUL/],
])('%j is a config error', async (wrong, message) => {
  const { error } = await attemptOn({ ...standIn(() => {}), ...wrong });
  expect(error).toBeInstanceOf(CodexError);
  expect(error).toMatchObject({ category: 'config', message: expect.stringMatching(message) });
});
