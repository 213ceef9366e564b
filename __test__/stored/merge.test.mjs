// Homes in which a merge of version 0.1.0 crashed.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { createHome, gateway, mergedValues, PROJECT, USER_CONFIG, values } from '../config/home.mjs';
import { namesIn, readFixture } from './fixtures.mjs';

function crashedHome(name) {
  const home = createHome();
  for (const file of namesIn(`merges/${name}`)) {
    writeFileSync(join(home.path, file), readFixture(`merges/${name}/${file}`), { mode: 0o600 });
  }
  return home;
}

function expectRestored(home, text) {
  expect([home.read(), home.files()]).toEqual([text, ['config.toml']]);
  if (process.platform !== 'win32') expect(home.mode()).toBe(0o640);
}

describe.each([
  ['untouched', USER_CONFIG],
  ['taken-over', USER_CONFIG],
  ['mcp-block', USER_CONFIG],
  ['edited', USER_CONFIG + PROJECT],
  ['mcp-block-edited', USER_CONFIG + PROJECT],
])('%s', (name, expected) => {
  test("heals to the user's own file, with its mode", async () => {
    const home = crashedHome(name);
    await home.heal();
    expectRestored(home, expected);
  });

  test("is taken over by a new run, whose cleanup gives the user's own file", async () => {
    const home = crashedHome(name);
    const { cleanup } = await home.prepare(gateway('us'));
    expect(values(home.read())).toEqual(mergedValues(expected, gateway('us')));
    await cleanup();
    expectRestored(home, expected);
  });
});

test('the same merge stores the same files today', async () => {
  const home = createHome(USER_CONFIG);
  await home.prepare();
  const [before, today] = [crashedHome('untouched'), home].map(({ read }) => {
    const [{ run, mergedSha256, origin, ...merge }] = JSON.parse(read('config.toml.paperclip-state')).merges;
    return {
      config: read().replace(run, ''),
      backup: read('config.toml.paperclip-backup'),
      merge: { ...merge, origin: Object.keys(origin), hashLength: mergedSha256.length },
    };
  });
  expect(today).toEqual(before);
});
