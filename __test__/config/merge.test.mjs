// What a merge writes, what it refuses, and what it says.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { prepareCodexRuntimeConfig, stripManagedCodexProviderBlocks } from 'codex-host';
import { describe, expect, test } from 'vitest';

import { createHome, gateway, mergedValues, PROJECT, SECRET, USER_CONFIG, values } from './home.mjs';
import { paperclip } from './paperclip.mjs';
import { heavyTest } from '../support/world.mjs';

const fixtures = new URL('fixtures/', import.meta.url);
const CASES = readdirSync(fixtures)
  .filter((name) => name.endsWith('.toml'))
  .map((name) => [name, readFileSync(new URL(name, fixtures), 'utf8')]);

const BEGIN = '# >>> paperclip codex providers (tables) -- managed, do not edit >>>';
const END = '# <<< paperclip codex providers (tables) <<<';
const MARKERS_IN_A_STRING = `note = """\n${BEGIN}\n[model_providers.gw]\n${END}\n# BEGIN PAPERCLIP MANAGED MCP\n"""\n`;

function nested(tables, segments) {
  const key = Array(segments).fill('a').join('.');
  return `${key} = ${`{ ${key} = `.repeat(tables)}1${' }'.repeat(tables)}\n`;
}

describe.each([
  ...CASES,
  ['deep tables and a long array', `model_provider = "old"\n${nested(15, 8)}b = [${'{ c.d = 0.5 }, '.repeat(200)}]\n`],
  ['markers in a string', MARKERS_IN_A_STRING],
  ['escaped keys', '"model\\u005Fprovider" = "old"\n[ \'model_providers\' . "g\\u0077" ]\nname = "Old"\n'],
  ['dotted keys in an inline table', 'model_providers = { gw.name = "Old", keep.name = "a,b}", keep.x = [1, 2] }'],
  ['a header-like array row', 'rows = [\n["model_providers"],\n]\nmodel_provider = "old"\n'],
])('%s', (_, original) => {
  test('keeps every other value, and is restored exactly', async () => {
    const home = createHome(original);
    const { cleanup } = await home.prepare();
    expect(values(home.read())).toEqual(mergedValues(original, gateway()));
    await cleanup();
    expect(home.read()).toBe(original);
    expect(home.files()).toEqual(['config.toml']);
  });

  test('comes back beside an edit', async () => {
    const home = createHome(original);
    const { cleanup } = await home.prepare();
    home.append(PROJECT);
    await cleanup();
    expect(values(home.read())).toEqual(values(original + '\n' + PROJECT));
    expect(home.files()).toEqual(['config.toml']);
  });

  test("is healed after a crash of Paperclip's own code", async () => {
    const home = createHome(original);
    await home.prepare(gateway(), paperclip.prepareCodexRuntimeConfig);
    await home.heal();
    expect(home.read()).toBe(original);
    expect(home.files()).toEqual(['config.toml']);
  });
});

test('comments, the byte order mark and CRLF stay in the merged file', async () => {
  const home = createHome('\uFEFF' + USER_CONFIG.replaceAll('\n', '\r\n'));
  await home.prepare();
  expect(home.read()).toMatch(/^\uFEFF# >>> [^]*# my settings[^]*# the office proxy[^]*# rotated in May/);
  expect(home.read()).not.toMatch(/[^\r]\n/);
});

test('comments in an inline model_providers stay', async () => {
  const home = createHome('model_providers = { # mine\n  keep = { name = "Keep" }, # first\n} # last\n');
  await home.prepare();
  expect(home.read()).toContain('# mine\nmodel_providers.keep = { name = "Keep" }\n# first\n# last\n');
});

test("without a selection, the user's own stays", async () => {
  const home = createHome(USER_CONFIG);
  await home.prepare({ providers: { eu: { stream_idle_timeout_ms: 5, env_key: null } } });
  const merged = values(home.read());
  expect(merged.model_provider).toBe('old');
  expect(merged.model_providers.eu).toEqual({ name: 'eu', stream_idle_timeout_ms: 5 });
});

test.each([
  [{ gw: { wire_api: 'chat' } }, /no longer supported.*startRelay/],
  [{ openai: { base_url: 'http://gw.example' } }, /reserved.*Rename it/],
  [{ gw: { base_url: 'http://{env:CODEX_HOST_UNSET}/v1' } }, /\{env:CODEX_HOST_UNSET\} left unexpanded/],
])('%j is merged as given, with a note that names the cure', async (providers, note) => {
  const home = createHome();
  const { notes } = await home.prepare({ providers });
  expect(notes).toEqual([expect.stringMatching(note), expect.stringContaining('Merged 1')]);
  expect(values(home.read()).model_providers).toMatchObject(providers);
});

test.each([
  [`{"providers": {"gw": {"key": ${SECRET}}}}`, /invalid JSON \(.*line 1 column 30\)/],
  [{ ...gateway(), model_provider: [SECRET] }, /model_provider must be a string/],
  [{ ...gateway(), model_provider: 'constructor' }, /does not match any usable provider/],
  [`{"providers": {"gw": {"x": ${'['.repeat(100)}${']'.repeat(100)}}}}`, /too deeply nested/],
])('unusable providers leave the file alone (%#)', async (providers, note) => {
  const home = createHome(USER_CONFIG);
  const { notes } = await home.prepare(providers);
  expect(notes).toEqual([expect.stringMatching(note)]);
  expect(notes[0]).not.toContain(SECRET);
  expect([home.read(), home.files()]).toEqual([USER_CONFIG, ['config.toml']]);
});

test.each([
  ['a syntax error', `model = "m"\ntoken = ${SECRET}\n`, /line 2 is not valid TOML: ./],
  ['a duplicate key', 'a = 1\n\na = 2\n', /line 3 is not valid TOML: duplicate key/],
  ['Latin-1', Buffer.from('a = 1\n# caf\xE9\n', 'latin1'), /line 2 is not UTF-8/],
  ['providers that are no table', '\n[[model_providers]]\n', /line 2 sets model_providers/],
  ['thousands of levels', `\n${nested(70, 70)}`, /line 2 is nested deeper than the limit of 128/],
  ['more than 16 MiB', '#'.repeat(2 ** 24 + 1), /limit of 16 MiB/],
])('a file with %s is left untouched, with the cause', async (_, content, cause) => {
  const home = createHome(content);
  const { notes, cleanup } = await home.prepare();
  await cleanup();
  expect(notes).toEqual([expect.stringMatching(cause)]);
  expect(notes[0]).not.toContain(SECRET);
  expect(readFileSync(home.config).equals(Buffer.from(content))).toBe(true);
  expect(home.files()).toEqual(['config.toml']);
  expect((await home.heal()).notes).toEqual([]);
});

heavyTest('a file of exactly 16 MiB is merged and restored', async () => {
  const original = '#'.repeat(2 ** 24);
  const home = createHome(original);
  const { cleanup } = await home.prepare();
  expect(home.read().slice(-300)).toContain(SECRET);
  await cleanup();
  expect(home.read() === original).toBe(true);
});

test.skipIf(process.platform === 'win32')('a FIFO is refused and not waited for', async () => {
  const home = createHome();
  execFileSync('mkfifo', [home.config]);
  expect((await home.prepare()).notes).toEqual([expect.stringContaining('not a regular file')]);
});

test('a number too large for TOML is merged as a float, and leaves nothing behind', async () => {
  const home = createHome(USER_CONFIG);
  const { cleanup } = await home.prepare('{"providers": {"gw": {"limit": 18446744073709551615}}}');
  expect(values(home.read()).model_providers.gw.limit).toBe(2 ** 64);
  await cleanup();
  expect(home.files()).toEqual(['config.toml']);
});

test('a missing home is created only for a merge', async () => {
  const home = createHome();
  const codexHome = join(home.path, 'new', 'home');
  await prepareCodexRuntimeConfig({ env: {}, codexHome });
  expect(home.files()).toEqual([]);
  await prepareCodexRuntimeConfig({ env: { PAPERCLIP_CODEX_PROVIDERS: JSON.stringify(gateway()) }, codexHome });
  expect(values(home.read('new/home/config.toml'))).toEqual(mergedValues('', gateway()));
});

test('a write that fails rejects, and changes nothing', async () => {
  const home = createHome(USER_CONFIG);
  mkdirSync(`${home.config}.paperclip-state`);
  writeFileSync(`${home.config}.paperclip-state/occupied`, '');
  await expect(home.prepare()).rejects.toMatchObject({ name: 'CodexError', category: 'config' });
  expect([home.read(), home.files()]).toEqual([USER_CONFIG, ['config.toml', 'config.toml.paperclip-state']]);
});

test('wrong types are a TypeError that names the option', async () => {
  await expect(prepareCodexRuntimeConfig({ env: {}, codexHome: 1 })).rejects.toThrow(/`codexHome` must be a string/);
  await expect(prepareCodexRuntimeConfig({ env: { A: 1 }, codexHome: null })).rejects.toThrow(TypeError);
  expect(() => stripManagedCodexProviderBlocks(null)).toThrow(TypeError);
});

describe('stripManagedCodexProviderBlocks', () => {
  test("agrees with Paperclip's on a file that Paperclip merged", async () => {
    const home = createHome(USER_CONFIG);
    const providers = { ...gateway().providers, ...gateway('eu').providers };
    await home.prepare({ providers, model_provider: 'eu' }, paperclip.prepareCodexRuntimeConfig);
    expect(stripManagedCodexProviderBlocks(home.read())).toBe(paperclip.stripManagedCodexProviderBlocks(home.read()));
  });

  test.each([
    ['markers in a string', MARKERS_IN_A_STRING, MARKERS_IN_A_STRING],
    ['a table that Codex added inside', `${BEGIN}\n[model_providers.gw]\na = 1\n${PROJECT}${END}\n`, PROJECT],
    [
      'what follows a block that is never closed',
      `${BEGIN}\n[model_providers.gw]\na = 1\n[model_providers.mine]\n${PROJECT}`,
      `[model_providers.mine]\n${PROJECT}`,
    ],
    ['text that is not TOML', `= ?\r\n${BEGIN}\r\n[model_providers.gw]\r\n${END}\r\n`, '= ?\r\n'],
  ])('keeps %s', (_, content, stripped) => {
    expect(stripManagedCodexProviderBlocks(content)).toBe(stripped);
  });
});
