// Files in which an edit cannot be told from the merge: broken ones, and what racing MCP writers leave.
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { createHome, gateway, PROJECT, SECRET, USER_CONFIG, values } from './home.mjs';
import { RUN_TOKEN, writeMcpBlock } from './paperclip.mjs';

const savedName = (home) => home.files().find((name) => name.includes('-saved-'));

/** What Paperclip's writer makes of a file that it read as `before`. */
async function withMcpBlock(before, names) {
  const home = createHome(before);
  await writeMcpBlock(home.path, names);
  return home.read();
}

describe.each([
  ['is not valid TOML', (text) => `${text}[projects\n`, /line 19 is not valid TOML/],
  ['is not UTF-8', (text) => Buffer.from(`${text}# café\n`, 'latin1'), /line 19 is not UTF-8/],
  ['has a changed provider', (text) => text.replace('"New"', '"Newer"') + PROJECT, /"gw" was changed/],
  ['has a key appended to a provider', (text) => `${text}animations = false\n`, /"gw" was changed/],
  ['has our key commented out', (text) => text.replace('http_headers', '# $&'), /"gw" was changed/],
  ['has our provider under another name', (text) => text.replaceAll('gw', 'mine'), /"gw" was changed/],
  ['was read as empty, and then edited', async () => (await withMcpBlock('')) + PROJECT, /MCP block/],
])('a file that %s', (_, change, cause) => {
  async function changedHome() {
    const home = createHome(USER_CONFIG);
    chmodSync(home.config, 0o644);
    const { notes, cleanup } = await home.prepare();
    const changed = Buffer.from(await change(home.read()));
    home.edit(() => changed);
    return { home, notes, cleanup, changed };
  }

  function expectSavedWhole(home, changed) {
    expect([home.read(), home.files()]).toEqual([USER_CONFIG, ['config.toml', savedName(home)]]);
    expect(readFileSync(join(home.path, savedName(home)))).toEqual(changed);
    if (process.platform !== 'win32') expect(home.files().map(home.mode)).toEqual([0o644, 0o600]);
  }

  test('is saved whole by the cleanup, which names it, as the next call does', async () => {
    const { home, notes, cleanup, changed } = await changedHome();
    await cleanup();
    expectSavedWhole(home, changed);
    expect(notes.at(-1)).toContain(savedName(home));
    expect((await home.heal()).notes).toEqual([expect.stringContaining(savedName(home))]);
  });

  test.each([
    ['healing', ''],
    ['a newer run', gateway('eu')],
  ])('is saved whole by %s, with a note on why and where', async (_name, providers) => {
    const { home, changed } = await changedHome();
    const { notes, cleanup } = await home.prepare(providers);
    await cleanup();
    expectSavedWhole(home, changed);
    expect(notes[0]).toMatch(cause);
    expect(notes[0]).toContain(join(home.path, savedName(home)));
    expect(notes.join()).not.toContain(SECRET);
  });
});

/** The home after a run in which the file became `change(merged)`, and that content. */
async function after(change) {
  const home = createHome(USER_CONFIG);
  const { cleanup } = await home.prepare();
  const changed = await change(home.read());
  home.edit(() => changed);
  await cleanup();
  return { home, changed };
}

test.each([
  ['read the merge', (merged) => withMcpBlock(merged, ['tools'])],
  ['read the merge and had no servers', (merged) => merged],
  ['read nothing', () => withMcpBlock('', ['tools'])],
])('when a second MCP writer %s, any tail of the first leaves the original settings', async (_, second) => {
  for (let length = 1; length < 600; length += 11) {
    const { home } = await after(
      async (merged) => (await second(merged)) + (await withMcpBlock(merged)).slice(-length),
    );
    expect(values(home.read()), `a tail of ${length}`).toEqual(values(USER_CONFIG));
    expect(home.read()).not.toMatch(new RegExp(`${RUN_TOKEN}|${SECRET}`));
  }
});

test.each([
  ['a comment on a merged line', (text) => text.replace('"New"', '$& # ask about this')],
  ["a setting on Paperclip's server", (text) => text.replace('[mcp_servers."tools"]\n', '$&enabled = false\n')],
])('%s is saved with the file, and an edit beside it stays', async (_, edit) => {
  const { home, changed } = await after(async (merged) => edit(await withMcpBlock(merged)) + PROJECT);
  expect([home.read(), home.saved()]).toEqual([USER_CONFIG + PROJECT, [changed]]);
});

test("the user's new server stays outside whole markers, even in the shape of Paperclip's", async () => {
  const mine = '[mcp_servers.mine]\nurl = "http://mine.example"\nheaders = { Authorization = "Bearer mine" }\n';
  const { home } = await after(async (merged) => (await withMcpBlock(merged)) + mine);
  expect([home.read(), home.saved()]).toEqual([USER_CONFIG + mine, []]);
});
