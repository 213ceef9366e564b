// What is on disk after edits, overlapping calls and interrupted runs.
import { chmodSync, lstatSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';

import { stringify } from 'smol-toml';
import { describe, expect, test } from 'vitest';

import { createHome, gateway, mergedValues, PROJECT, SECRET, USER_CONFIG, values } from './home.mjs';
import { paperclip, RUN_TOKEN, writeMcpBlock } from './paperclip.mjs';

describe.each([
  ['cleanup', (_, run) => run.cleanup()],
  ['healing', async (home) => (await home.heal()).cleanup()],
  ['a newer run', async (home) => (await home.prepare(gateway('eu'))).cleanup()],
])('after %s', (_, finish) => {
  async function run(original, during) {
    const home = createHome(original);
    const prepared = await home.prepare();
    await during(home);
    await finish(home, prepared);
    return home;
  }

  test.each([
    ['an appended table', (text) => text + PROJECT],
    ['a changed value', (text) => text.replace('model = "m"', 'model = "n"')],
    ['a removed table', (text) => text.replace('[tui]\nnotifications = true\n', '')],
    ['a new comment', (text) => text.replace('[tui]\n', '[tui]\n# quieter\n')],
    ['a marker in a new string', (text) => `${text}[a]\nb = '''\n# END PAPERCLIP MANAGED MCP\n'''\n`],
  ])('%s is all that differs from the original', async (_name, edit) => {
    const home = await run(USER_CONFIG, (during) => during.edit(edit));
    expect([home.read(), home.files()]).toEqual([edit(USER_CONFIG), ['config.toml']]);
  });

  test('an absent file is absent again', async () => {
    expect((await run(undefined, (home) => writeMcpBlock(home.path))).files()).toEqual([]);
  });

  test('an edit to a file that was absent survives', async () => {
    expect((await run(undefined, (home) => home.append(PROJECT))).read()).toBe(PROJECT);
  });

  test('a provider added between the markers survives', async () => {
    const mine = '[model_providers.mine]\nname = "Mine"\n';
    const home = await run(USER_CONFIG, ({ edit }) => edit((text) => text.replace(/# <<<.*tables/, `${mine}$&`)));
    expect(home.read()).toBe(USER_CONFIG + mine);
  });

  test('a changed selection wins, and the replaced provider still comes back', async () => {
    const home = await run(USER_CONFIG, ({ edit }) => edit((text) => text.replace('= "gw"', '= "mine"')));
    expect(values(home.read())).toEqual({ ...values(USER_CONFIG), model_provider: 'mine' });
  });

  test('a rewrite without comments keeps its edit and none of our secrets', async () => {
    const home = await run(USER_CONFIG, async ({ path, edit }) => {
      await writeMcpBlock(path);
      edit((text) => stringify({ ...values(text), model: 'n' }));
    });
    expect(values(home.read())).toEqual({ ...values(USER_CONFIG), model: 'n' });
    expect(home.saved()).toContain(USER_CONFIG);
  });

  test("a whole new file keeps its own provider of our name, and the backup's is kept aside", async () => {
    const fresh = 'model_provider = "gw"\n[model_providers.gw]\nname = "Fresh"\n';
    const home = await run(USER_CONFIG, ({ edit }) => edit(() => fresh));
    expect([home.read(), home.saved()]).toEqual([fresh, [USER_CONFIG]]);
  });

  test('dotted keys come back as a table when their header has gone', async () => {
    const original = '[model_providers]\ngw.name = "Old"\n';
    const home = await run(original, ({ edit }) => edit((text) => text.replace('[model_providers]\n', '[tui]\n')));
    expect(values(home.read())).toEqual({ ...values(original), tui: {} });
  });

  test.each([
    ['emptied', (home) => home.edit(() => '')],
    ['deleted', (home) => rmSync(home.config)],
    ["given Paperclip's MCP block", (home) => writeMcpBlock(home.path)],
  ])('a file that was %s is restored exactly', async (_name, during) => {
    const home = await run(USER_CONFIG + '\n\n', during);
    expect([home.read(), home.files()]).toEqual([USER_CONFIG + '\n\n', ['config.toml']]);
  });

  test('the MCP block goes, and an edit beside it stays', async () => {
    const home = await run(USER_CONFIG, async ({ path, append }) => {
      await writeMcpBlock(path);
      append(PROJECT);
    });
    expect(home.read()).toBe(USER_CONFIG + PROJECT);
  });

  test('a server added inside the MCP block stays', async () => {
    const mine = '[mcp_servers."my.tools"]\ncommand = "mine"\n';
    const home = await run(USER_CONFIG, async ({ path, edit }) => {
      await writeMcpBlock(path);
      edit((text) => text.replace('# END PAPERCLIP', `${mine}$&`));
    });
    expect(values(home.read())).toEqual(values(USER_CONFIG + mine));
  });

  test("an earlier run's MCP block is part of the original", async () => {
    const earlier = createHome(USER_CONFIG);
    await writeMcpBlock(earlier.path, ['tools'], 'earlier-token');
    expect((await run(earlier.read(), (home) => writeMcpBlock(home.path))).read()).toBe(earlier.read());
    expect((await run(earlier.read(), (home) => home.append(PROJECT))).read()).toBe(earlier.read() + PROJECT);
  });
});

test('a second cleanup does not undo a later edit', async () => {
  const home = createHome(USER_CONFIG);
  const { cleanup } = await home.prepare();
  await Promise.all([cleanup(), cleanup()]);
  home.append(PROJECT);
  await cleanup();
  expect(home.read()).toBe(USER_CONFIG + PROJECT);
});

test.each(['backup', 'state'])('cleanup restores even when the %s was deleted', async (file) => {
  const home = createHome(USER_CONFIG);
  const { cleanup } = await home.prepare();
  rmSync(`${home.config}.paperclip-${file}`);
  await cleanup();
  expect([home.read(), home.files()]).toEqual([USER_CONFIG, ['config.toml']]);
});

test('cleanup does not bring back a home that was removed', async () => {
  const home = createHome(USER_CONFIG);
  const { cleanup } = await home.prepare();
  rmSync(home.path, { recursive: true });
  await cleanup();
  expect(home.files).toThrow('ENOENT');
});

test('without a backup, stale blocks are stripped', async () => {
  const home = createHome('model = "m"\n');
  await home.prepare();
  rmSync(`${home.config}.paperclip-backup`);
  expect((await home.heal()).notes).toEqual([expect.stringContaining('stale')]);
  expect([home.read(), home.files()]).toEqual(['model = "m"\n', ['config.toml']]);
});

test.each([
  ["Paperclip's own merge", (home) => home.prepare(gateway(), paperclip.prepareCodexRuntimeConfig)],
  ['a merge whose backup is gone', (home) => home.prepare().then(() => rmSync(`${home.config}.paperclip-backup`))],
])('a provider that was added between the markers of %s is not lost', async (_, crash) => {
  const home = createHome('model = "m"\n');
  await crash(home);
  home.edit((text) =>
    text.replace('# <<< paperclip codex providers (tables)', '[model_providers.mine]\nname = "M"\n$&'),
  );
  const edited = home.read();
  const { notes } = await home.heal();
  expect([home.read(), home.saved()]).toEqual(['model = "m"\n', [edited]]);
  expect(notes.join()).toContain('-saved-');
});

test('a half-written temporary file is swept away', async () => {
  const home = createHome(USER_CONFIG);
  writeFileSync(`${home.config}.paperclip-tmp`, SECRET);
  expect((await home.heal()).notes).toEqual([]);
  expect(home.files()).toEqual(['config.toml']);
});

test.each([
  ['older', 'newer'],
  ['newer', 'older'],
])('of overlapping calls the newest owns the file (%s ends first)', async (first, second) => {
  const home = createHome(USER_CONFIG);
  const runs = { older: await home.prepare(), newer: await home.prepare(gateway('eu')) };
  expect(runs.newer.notes[0]).toContain('The newest run owns the file');
  await runs[first].cleanup();
  expect(values(home.read())).toEqual(
    first === 'older' ? mergedValues(USER_CONFIG, gateway('eu')) : values(USER_CONFIG),
  );
  await runs[second].cleanup();
  expect([home.read(), home.files()]).toEqual([USER_CONFIG, ['config.toml']]);
});

describe("beside Paperclip's own code", () => {
  test('an edit after its crash survives, and its token does not', async () => {
    const home = createHome(USER_CONFIG);
    await home.prepare(gateway(), paperclip.prepareCodexRuntimeConfig);
    await writeMcpBlock(home.path);
    home.append(PROJECT);
    await (await home.prepare(gateway('eu'))).cleanup();
    expect(values(home.read())).toEqual(values(USER_CONFIG + PROJECT));
    expect(home.read()).not.toContain(RUN_TOKEN);
  });

  test.each([
    ['a setting', 'model = "m"\n'],
    ['a trusted project', '[projects."/app"]\ntrust_level = "trusted"\n'],
    ['another provider', '[model_providers.mine]\nname = "Mine"\n'],
  ])('%s that was deleted after its crash stays deleted', async (_, deleted) => {
    const original = `${USER_CONFIG}${PROJECT}[model_providers.mine]\nname = "Mine"\n`;
    const home = createHome(original);
    await home.prepare(gateway(), paperclip.prepareCodexRuntimeConfig);
    home.edit((text) => text.replace(deleted, ''));
    await home.heal();
    expect(values(home.read())).toEqual(values(original.replace(deleted, '')));
  });

  test('a table that its merge dropped is not lost to an edit', async () => {
    const original = '[model_providers.gw]\nname = "Old"\n[[skills.config]]\npath = "a"\n';
    const home = createHome(original);
    await home.prepare(gateway(), paperclip.prepareCodexRuntimeConfig);
    home.append(PROJECT);
    expect((await home.heal()).notes[0]).toContain('.paperclip-saved-');
    expect(home.saved()).toEqual([original]);
  });

  test('its merge over a crashed one of ours is healed too', async () => {
    const home = createHome(USER_CONFIG);
    await home.prepare();
    await home.prepare(gateway('eu'), paperclip.prepareCodexRuntimeConfig);
    await home.heal();
    expect([home.read(), home.files()]).toEqual([USER_CONFIG, ['config.toml']]);
  });

  test.each(['before', 'after'])('its MCP writer may put an older merge back %s the newer cleanup', async (when) => {
    const home = createHome(USER_CONFIG);
    const older = await home.prepare();
    const readByTheWriter = home.read();
    const newer = await home.prepare(gateway('eu'));
    if (when === 'after') await newer.cleanup();
    home.edit(() => readByTheWriter);
    await writeMcpBlock(home.path);
    await newer.cleanup();
    await older.cleanup();
    expect([home.read(), home.files()]).toEqual([USER_CONFIG, ['config.toml']]);
  });

  test('it can heal from our backup', async () => {
    const home = createHome(USER_CONFIG);
    await home.prepare();
    await home.prepare('', paperclip.prepareCodexRuntimeConfig);
    expect(home.read()).toBe(USER_CONFIG);
  });
});

describe.skipIf(process.platform === 'win32')('modes and links', () => {
  test.each(['644', '640', '444'])('every file is private during the run, and mode %s comes back', async (mode) => {
    const home = createHome(USER_CONFIG);
    chmodSync(home.config, mode);
    await home.prepare();
    expect(home.files().map(home.mode)).toEqual([0o600, 0o600, 0o600]);
    await (await home.prepare()).cleanup();
    expect(home.mode().toString(8)).toBe(mode);
  });

  test('a file that still holds our key after a rewrite stays private', async () => {
    const home = createHome(USER_CONFIG);
    chmodSync(home.config, 0o644);
    const { cleanup } = await home.prepare();
    home.edit((text) => stringify(values(text)).replace('"New"', '"Mine now"'));
    await cleanup();
    expect(home.read()).toContain(SECRET);
    expect(home.mode()).toBe(0o600);
  });

  function linkedHome() {
    const [home, dotfiles] = [createHome(), createHome(USER_CONFIG)];
    symlinkSync(dotfiles.config, home.config);
    return { home, dotfiles };
  }

  test('a symlink comes back after a crash, and its target is never written', async () => {
    const { home, dotfiles } = linkedHome();
    await home.prepare();
    expect(dotfiles.read()).toBe(USER_CONFIG);
    dotfiles.append(PROJECT);
    const { cleanup } = await home.prepare();
    expect(values(home.read())).toEqual(mergedValues(USER_CONFIG + PROJECT, gateway()));
    await writeMcpBlock(home.path);
    await cleanup();
    expect([readlinkSync(home.config), home.files()]).toEqual([dotfiles.config, ['config.toml']]);
    expect(dotfiles.read()).toBe(USER_CONFIG + PROJECT);
  });

  test('a dangling symlink comes back', async () => {
    const home = createHome();
    symlinkSync('nowhere.toml', home.config);
    await (await home.prepare()).cleanup();
    expect([readlinkSync(home.config), home.files()]).toEqual(['nowhere.toml', ['config.toml']]);
  });

  test('an edit to a symlinked file stays in the home, with the link beside it', async () => {
    const { home, dotfiles } = linkedHome();
    const { cleanup } = await home.prepare();
    home.append(PROJECT);
    await cleanup();
    expect([home.read(), dotfiles.read()]).toEqual([USER_CONFIG + PROJECT, USER_CONFIG]);
    expect(lstatSync(home.config).isFile()).toBe(true);
    expect(readlinkSync(`${home.config}.paperclip-link`)).toBe(dotfiles.config);
  });
});
