// The real Codex, started by hand on a merged home.
import { execFile } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { prepareCodexRuntimeConfig } from 'codex-host';
import { createQuietHome, say, startGateway } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { values } from './home.mjs';
import { RUN_TOKEN, writeMcpBlock } from './paperclip.mjs';

const CODEX = createRequire(import.meta.url).resolve('@openai/codex/bin/codex.js');

/** A home whose own provider `gw` points at `usual`, merged with `providers(ours)`. */
async function mergedHome(providers) {
  const [usual, ours] = await Promise.all([startGateway([[say('usual')]]), startGateway([[say('ours')]])]);
  const home = await createQuietHome(usual, (config) => `${config}http_headers = { X-Old = "old-secret" }\n`);
  onTestFinished(() => Promise.all([usual.close(), ours.close(), home.remove()]));

  const read = () => readFileSync(join(home.codexHome, 'config.toml'), 'utf8');
  const original = read();
  const env = { PAPERCLIP_CODEX_PROVIDERS: JSON.stringify(providers(ours.baseUrl)), TEAM: 'a "b" \\ #c' };
  const { cleanup } = await prepareCodexRuntimeConfig({ env, codexHome: home.codexHome });

  function codex(args, CODEX_HOME = home.codexHome) {
    const options = { cwd: home.cwd, env: { ...process.env, ...home.env, CODEX_HOME, GATEWAY_KEY: 'sk-key' } };
    const running = promisify(execFile)(process.execPath, [CODEX, ...args], options);
    running.child.stdin.end();
    return running;
  }
  return { ...home, usual, ours, original, read, cleanup, codex };
}

const only = (id, settings) => (base_url) => ({ providers: { [id]: { base_url, ...settings } }, model_provider: id });
const EXEC = ['exec', '--skip-git-repo-check', 'hello'];

test('a copy of the home reaches the gateway with its key, headers and query', async () => {
  const settings = {
    name: 'a\u0000\u001B\u007F\n"""',
    env_key: 'GATEWAY_KEY',
    http_headers: { 'X-Team': '{env:TEAM}' },
    query_params: { 'api-version': '2026-01-01' },
  };
  const home = await mergedHome(only('gw', settings));
  const copy = join(home.root, 'shipped');
  cpSync(home.codexHome, copy, { recursive: true });
  await home.cleanup();

  expect((await home.codex(EXEC, copy)).stdout).toBe('ours\n');
  const [{ url, headers }] = home.ours.requests;
  expect(url).toBe('/v1/responses?api-version=2026-01-01');
  expect(headers).toMatchObject({ authorization: 'Bearer sk-key', 'x-team': 'a "b" \\ #c' });
  expect(headers).not.toHaveProperty('x-old');
  expect(home.usual.requests).toEqual([]);
});

test.each([
  ['gw', { wire_api: 'chat' }, /wire_api/],
  ['openai', {}, /reserved/],
  ['amazon-bedrock', { env_key: 'GATEWAY_KEY' }, /amazon-bedrock/],
])('Codex refuses %s with %j loudly, and asks no other provider', async (id, settings, complaint) => {
  const home = await mergedHome(only(id, settings));
  await expect(home.codex(EXEC)).rejects.toMatchObject({ code: 1, stderr: expect.stringMatching(complaint) });
  expect([home.usual.requests, home.ours.requests]).toEqual([[], []]);
});

test.each(['amazon-bedrock', 'amazon-bedrock-runtime'])('Codex accepts a region for %s', async (id) => {
  const home = await mergedHome(() => ({ providers: { [id]: { aws: { region: 'eu-west-1' } } } }));
  expect((await home.codex(EXEC)).stdout).toBe('usual\n');
});

// Removing the block's first server takes the markers above it along.
test.each([['more'], ['tools']])(
  "Codex's own edits survive, and the run token does not (without %s)",
  async (server) => {
    const home = await mergedHome(only('gw', {}));
    await writeMcpBlock(home.codexHome);
    await home.codex(['features', 'disable', 'hooks']);
    await home.codex(['mcp', 'add', 'docs', '--', 'docs-server']);
    await home.codex(['mcp', 'remove', server]);
    await home.cleanup();

    const before = values(home.original);
    const mcp_servers = { docs: { command: 'docs-server' } };
    expect(values(home.read())).toEqual({ ...before, features: { ...before.features, hooks: false }, mcp_servers });
    expect(home.read()).not.toContain(RUN_TOKEN);
  },
);
