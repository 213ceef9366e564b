import { expect } from 'vitest';

import { standIn } from '../support/faults.mjs';
import { cappedTest, inCappedHost, MiB } from './capped.mjs';

const answer = ({ say, end }) => say('Done.').then(() => end());

/** Writes a config.toml of `bytes` from `unit`, in which `@` counts up, then merges, restores and runs a turn. */
async function useConfig(host, { options, unit, bytes }) {
  const fs = require('node:fs');
  const path = `${options.codexHome}/config.toml`;
  const count = Math.floor(Math.min(bytes, 2 ** 24) / (unit.length + 6));
  const lines = Array.from({ length: count }, (_, index) => unit.replace('@', 1e6 + index));
  const original = lines.join('').padEnd(Math.min(bytes, 2 ** 24), '#');
  fs.writeFileSync(path, original);
  fs.truncateSync(path, bytes);

  const providers = JSON.stringify({ providers: { gw: { base_url: 'http://127.0.0.1:1' } }, model_provider: 'gw' });
  const env = { PAPERCLIP_CODEX_PROVIDERS: providers };
  const { notes, cleanup } = await host.prepareCodexRuntimeConfig({ env, codexHome: options.codexHome });
  const isMerged = fs.statSync(path).size > bytes;
  await cleanup();
  const turn = await host.runCodexTurn(options).then(({ text }) => text, String);
  return { notes: notes.join(), isMerged, size: fs.statSync(path).size, turn };
}

for (const [name, unit] of Object.entries({
  comments: `# @${'x'.repeat(70)}\n`,
  projects: `[projects."/home/user/${'folder/'.repeat(100)}@"]\ntrust_level = "trusted"\n`,
})) {
  cappedTest(`a config.toml with 16 MiB of ${name} is merged, restored and used`, async () => {
    const data = { options: standIn(answer), unit, bytes: 16 * MiB };
    const outcome = await inCappedHost({ memoryMiB: 1024, cpuSeconds: 120 }, useConfig, data);
    expect(outcome).toMatchObject({ isMerged: true, size: 16 * MiB, turn: 'Done.' });
  });
}

for (const [name, bytes] of Object.entries({ 'one byte more': 16 * MiB + 1, '8 GiB': 8192 * MiB })) {
  cappedTest(`a config.toml of ${name} is refused and left as it is`, async () => {
    const outcome = await inCappedHost({}, useConfig, { options: standIn(answer), unit: '#'.repeat(99), bytes });
    const refusal = expect.stringContaining('16 MiB');
    expect(outcome).toEqual({ notes: refusal, isMerged: false, size: bytes, turn: refusal });
  });
}

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const gateway = (settings) => ({
  providers: { gw: { base_url: 'http://127.0.0.1:1', ...settings } },
  model_provider: 'gw',
});

async function turnWith(host, { options, more }) {
  for (const tool of more.tools ?? []) tool.execute = () => '';
  return host.runCodexTurn({ ...options, ...more }).then(
    ({ text }) => text,
    (error) => `${error.category ?? error.name}: ${error.message.slice(-300)}`,
  );
}

const tool = (name) => ({ name, description: '', inputSchema: { properties: { a: { type: 'string' } } } });

const OPTIONS = {
  '10,000 tools': [{ tools: many(10_000, (index) => tool(`t${index}`)) }, /^Done/],
  'a tool name of 64 characters': [{ tools: [tool('t'.repeat(64))] }, /^Done/],
  'a tool name of 65 characters': [{ tools: [tool('t'.repeat(65))] }, /^config: .*1 to 64/],
  'instructions of 8 MiB': [{ instructions: 'x'.repeat(8 * MiB) }, /^Done/],
  '100 settings of 90 KiB': [
    { configOverrides: many(100, (index) => `k${index}=${'x'.repeat(92_000)}`) },
    /^config: .*Pass less/,
  ],
  'a key with 100,000 dots': [{ configOverrides: [`${'a.'.repeat(1e5)}a=1`] }, /^config: /],
  'providers that are nested a million deep': [{ providers: `{"providers":${'['.repeat(1e6)}` }, /^config: /],
  '20,000 providers': [
    { providers: { providers: Object.fromEntries(many(20_000, (index) => [index, { base_url: 'http://a' }])) } },
    /^Done/,
  ],
  'a provider with a header of 1 MiB': [
    { providers: gateway({ http_headers: { a: 'x'.repeat(MiB) } }) },
    /^config: .*Pass less/,
  ],
  'a log name of 1 MiB': [{ activityLog: { name: 'é'.repeat(MiB) } }, /^Done/],
  'timeouts of 1e300 ms': [{ timeouts: { softMs: 1e300, idleMs: 1e300, hardMs: 1e300, graceMs: 1e300 } }, /^Done/],
};

for (const [name, [more, expected]] of Object.entries(OPTIONS)) {
  cappedTest(`a turn with ${name} runs or says why not`, async () => {
    const options = standIn(answer);
    if (more.activityLog) more.activityLog.dir = options.cwd;
    expect(await inCappedHost({ memoryMiB: 768 }, turnWith, { options, more })).toMatch(expected);
  });
}
