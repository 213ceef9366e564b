import { readdirSync } from 'node:fs';

import { say as reply } from 'codex-host/testing';
import { expect } from 'vitest';

import { standIn } from '../support/faults.mjs';
import { createWorld } from '../support/world.mjs';
import { cappedTest, inCappedHost, MiB } from './capped.mjs';
import { mergeInto } from './hosts.mjs';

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

const inArrays = (depth) => `a = ${'['.repeat(depth)}${']'.repeat(depth)}\n`;
const dotted = (dots, value) => `${'a.'.repeat(dots)}a = ${value}`;

const MERGES = {
  'providers of 8 MiB': [{ bytes: 8 * MiB }, /larger than the limit of 8 MiB/],
  'providers of 64 MiB': [{ bytes: 64 * MiB }, /larger than the limit of 8 MiB/],
  '80 nested arrays': [{ original: inArrays(80) }, /^Merged/],
  '81 nested arrays': [{ original: inArrays(81) }, /line 1 .*recursion/],
  'a key of 80 parts': [{ original: dotted(79, 1) }, /^Merged/],
  'a key of 81 parts': [{ original: dotted(80, 1) }, /line 1 .*recursion/],
  '128 levels of keys and tables': [{ original: dotted(64, `{ ${dotted(63, 1)} }`) }, /^Merged/],
  '129 levels of keys and tables': [{ original: dotted(64, `{ ${dotted(64, 1)} }`) }, /limit of 128 levels/],
};

for (const [name, [data, note]] of Object.entries(MERGES)) {
  cappedTest(`a merge with ${name} is made or says why not`, async () => {
    const { codexHome } = standIn(answer);
    const outcome = await inCappedHost({ memoryMiB: 768 }, mergeInto, { codexHome, ...data });
    const isMerged = outcome.notes.startsWith('Merged');
    expect(outcome).toEqual({ notes: expect.stringMatching(note), isMerged, isRestored: true });
  });
}

cappedTest('a home remembers the last 64 merges, and is restored after more', async () => {
  async function pileUp(host, { codexHome }) {
    const fs = require('node:fs');
    const env = { PAPERCLIP_CODEX_PROVIDERS: '{"providers": {"gw": {}}}' };
    let run;
    for (let count = 0; count < 66; count++) run = await host.prepareCodexRuntimeConfig({ env, codexHome });
    const { merges } = JSON.parse(fs.readFileSync(`${codexHome}/config.toml.paperclip-state`));
    await run.cleanup();
    return [merges.length, fs.readdirSync(codexHome)];
  }
  expect(await inCappedHost({}, pileUp, standIn(answer))).toEqual([64, ['codex']]);
});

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
  'a provider with a header of 1 MiB': [{ providers: gateway({ http_headers: { a: 'x'.repeat(MiB) } }) }, /^Done/],
  'a variable of 127 KiB': [{ env: { LONG: 'x'.repeat(127 << 10) } }, /^Done/],
  'a variable of 4 MiB': [{ env: { LONG: 'x'.repeat(4 * MiB) } }, /^config: .*Pass less/],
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

cappedTest("an activity log's name is cut after 200 bytes", async () => {
  const options = standIn(answer);
  const dir = `${options.cwd}/logs`;
  for (const name of ['a'.repeat(200), 'b'.repeat(201)]) {
    await inCappedHost({}, turnWith, { options, more: { activityLog: { dir, name } } });
  }
  expect(readdirSync(dir).toSorted()).toEqual([`001-${'a'.repeat(200)}.jsonl`, `002-${'b'.repeat(200)}.jsonl`]);
});

for (const [length, ending] of [
  [MiB, /^Done/],
  [MiB + 1, /1048576|1,048,576/],
]) {
  cappedTest(`Codex answers a prompt of ${length} characters with ${ending}`, async () => {
    const { options } = await createWorld('exec', [[reply('Done.')]]);
    const more = { prompt: 'é'.repeat(length), model: 'gpt-5.5' };
    expect(await inCappedHost({ memoryMiB: 2048 }, turnWith, { options, more })).toMatch(ending);
  });
}

for (const [name, tools, ending] of [
  ['2,048 tools', many(2048, (index) => tool(`t${index}`)), /^Done/],
  ['10,000 tools', many(10_000, (index) => tool(`t${index}`)), /^config: .*limit of 2048/],
  ['a tool name of 64 characters', [tool('t'.repeat(64))], /^Done/],
]) {
  cappedTest(`Codex answers a turn with ${name} with ${ending}`, async () => {
    const { options } = await createWorld('exec', [[reply('Done.')]]);
    const more = { prompt: 'Go.', model: 'gpt-5.5', tools };
    expect(await inCappedHost({ memoryMiB: 2048 }, turnWith, { options, more })).toMatch(ending);
  });
}
