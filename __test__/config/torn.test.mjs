// Paperclip's MCP writers when they overlap, and the edits that look like their work.
import { describe, expect, test } from 'vitest';

import { createHome, gateway, PROJECT, SECRET, USER_CONFIG, values } from './home.mjs';
import { RUN_TOKEN, writeMcpBlock } from './paperclip.mjs';

const MCP_END = '# END PAPERCLIP MANAGED MCP\n';
const TABLES_END = '# <<< paperclip codex providers (tables) <<<\n';

const SERVERS = {
  'a server': '[mcp_servers.mine]\ncommand = "mine"\n',
  'a quoted server': '[mcp_servers."mine"]\nurl = "http://mine.example"\n',
};
const TABLES = { ...SERVERS, 'a project': PROJECT.trimStart(), 'a provider': '[model_providers.mine]\nname = "M"\n' };
const LINES = { ...TABLES, 'a comment': '# ask about this\n', 'a key': 'colors = { text = "red" }\n' };

/** What the writer makes of a file that it read as `before`. */
async function written(home, before, names, token = RUN_TOKEN) {
  home.edit(() => before);
  await writeMcpBlock(home.path, names, token);
  return home.read();
}

const onTopOf = (longer, shorter) => shorter + longer.slice(shorter.length);
const saved = (home) => home.files().flatMap((name) => (name.includes('-saved-') ? [home.read(name)] : []));

/** The home after a run in which the file became `change(merged, home)`. */
async function after(change, original = USER_CONFIG) {
  const home = createHome(original);
  const { cleanup } = await home.prepare();
  const text = await change(home.read(), home);
  home.edit(() => text);
  await cleanup();
  return home;
}

function expectOnly(home, text) {
  expect([home.read(), home.files()]).toEqual([text, ['config.toml']]);
}

describe('two writers, one on top of the other', () => {
  test.each([
    ['read the merge', true, ['tools']],
    ['read the merge and had no servers', true, []],
    ['read nothing', false, ['tools']],
  ])('leave no trace when the second %s', async (_, hasRead, names) => {
    for (let extra = 1; extra < 120; extra += 3) {
      const home = await after(async (merged, during) => {
        const longer = await written(during, merged, extra % 2 ? ['tools'] : ['tools', 'more'], 't'.repeat(extra));
        return onTopOf(longer, await written(during, hasRead ? merged : '', names, 't'.repeat(1 + (extra % 7))));
      });
      expectOnly(home, USER_CONFIG);
    }
  });

  test('leave no trace wherever in an MCP block the shorter text ends', async () => {
    const block = await written(createHome(''), '', ['tools']);
    for (let cut = 1; cut < block.length; cut++) {
      expectOnly(await after((merged) => merged + block.slice(cut)), USER_CONFIG);
    }
  });

  test('leave no trace wherever in the tables block the shorter text ends', async () => {
    const block = await written(createHome(''), '', ['tools']);
    for (let length = 1; length < 300; length += 3) {
      expectOnly(await after((merged) => block + merged.slice(-length)), USER_CONFIG);
    }
  });

  test('leave no trace when the shorter text ends inside a character, or inside the closing marker', async () => {
    const original = `${USER_CONFIG}# 日本語の設定\n`;
    const block = await written(createHome(''), '', ['tools']);
    const tear = (landmark, offset) => async (merged, during) => {
      const longer = Buffer.from(await written(during, merged, ['tools']));
      return Buffer.concat([Buffer.from(block), longer.subarray(longer.indexOf(landmark) + offset)]);
    };
    for (const landmark of ['日', TABLES_END]) {
      for (const offset of [1, 2, 3, 4, 20]) expectOnly(await after(tear(landmark, offset), original), original);
    }
  });

  test('leave no trace when the first read the file before the merge', async () => {
    const original = USER_CONFIG + PROJECT;
    const tear = async (_, home) => onTopOf(await written(home, original, ['tools']), await written(home, '', ['a']));
    expectOnly(await after(tear, original), original);
  });

  test('leave the key of a longer merge only in a private file, and their tokens nowhere', async () => {
    const other = createHome(USER_CONFIG);
    await other.prepare({ ...gateway(), providers: { gw: { name: 'x'.repeat(400), http_headers: { a: SECRET } } } });
    const home = await after(async (merged, during) =>
      onTopOf(await written(during, other.read()), await written(during, merged, ['tools'])),
    );
    expect([home.read(), saved(home)]).toEqual([USER_CONFIG, [expect.not.stringContaining(RUN_TOKEN)]]);
  });

  test('keep an edit aside that only their trail holds', async () => {
    const home = await after(async (merged, during) => {
      const longer = await written(during, merged.replace(TABLES_END, `${PROJECT}$&`));
      return onTopOf(longer, await written(during, '', ['tools']));
    });
    expect([home.read(), saved(home)]).toEqual([USER_CONFIG, [expect.stringContaining(PROJECT)]]);
  });
});

describe.each(Object.entries(LINES))('%s', (_, mine) => {
  test('stays above a stray MCP end marker', async () => {
    expectOnly(await after((merged) => merged + mine + MCP_END), USER_CONFIG + mine);
  });

  test('stays between an MCP block and a stray end marker', async () => {
    const home = await after(async (merged, during) => (await written(during, merged)) + mine + MCP_END);
    expectOnly(home, USER_CONFIG + mine);
  });

  test('stays above an MCP block that has lost its first lines, and the token goes', async () => {
    const home = await after(async (merged, during) =>
      (await written(during, merged)).replace(/\n# BEGIN.*\n.*\n/, mine),
    );
    expectOnly(home, USER_CONFIG + mine);
  });

  test('is kept aside from above a second end marker of the tables', async () => {
    const home = await after((merged) => merged + mine + TABLES_END);
    expect([home.read(), saved(home)]).toEqual([USER_CONFIG, [expect.stringContaining(mine)]]);
  });
});

describe.each([
  ['first', '\n[mcp_servers."tools"]'],
  ['last', MCP_END],
])('%s in an MCP block', (_, below) => {
  const withBlock = (mine, before) => async (merged, home) =>
    (await written(home, before ?? merged)).replace(below, `${mine}$&`);

  test.each(Object.entries(TABLES))('that is the whole file, %s joins the original', async (_name, mine) => {
    expectOnly(await after(withBlock(mine, '')), USER_CONFIG + mine);
  });

  test('that is the whole file, a table that the original has too wins, and the original is kept aside', async () => {
    const home = await after(withBlock('[tui]\nnotifications = false\n', ''));
    expect([values(home.read()).tui, saved(home)]).toEqual([{ notifications: false }, [USER_CONFIG]]);
  });

  test.each(Object.entries(SERVERS))('below the merge, %s stays', async (_name, mine) => {
    expectOnly(await after(withBlock(mine)), USER_CONFIG + mine);
  });
});

test('a merged provider below an MCP block does not join the original', async () => {
  const unclosed = (merged) => merged.slice(merged.lastIndexOf('# >>>')).replace(TABLES_END, PROJECT);
  const home = await after(async (merged, during) => (await written(during, '')) + unclosed(merged), '[tui]\n');
  expect([values(home.read()), saved(home)]).toEqual([values(PROJECT), ['[tui]\n']]);
});

test('a stray marker in the original costs nothing', async () => {
  const original = `${TABLES_END}${USER_CONFIG}${MCP_END}`;
  const home = await after((merged) => merged + PROJECT, original);
  expect(values(home.read())).toEqual(values(original + PROJECT));
});
