// A named sandbox gives the model the same AGENTS.md files as Codex alone, and its search leaves nothing behind.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { createShell, write } from './commands.mjs';
import { wires } from '../support/world.mjs';

const LAYOUTS = {
  'no file': { files: [], read: null },
  'a file in a plain folder, and one above it': { files: ['AGENTS.md', 'app/AGENTS.md'], cwd: 'app', read: ['1'] },
  'a file at the top of a checkout': { isCheckout: true, files: ['AGENTS.override.md'], read: ['0'] },
  'a fallback name': { config: 'project_doc_fallback_filenames = ["TEAM.md"]', files: ['TEAM.md'], read: ['0'] },
  "the user's own root marker": {
    config: 'project_root_markers = ["ROOT"]',
    files: ['AGENTS.md', 'ROOT'],
    cwd: 'app',
    read: ['0'],
  },
  'a subfolder of a checkout': {
    isCheckout: true,
    files: ['AGENTS.md', 'app/AGENTS.md'],
    cwd: 'app',
    read: ['0', '1'],
  },
  'a subfolder of a checkout whose .git is a file': {
    isCheckout: true,
    gitFlags: ['--separate-git-dir', '../git'],
    files: ['AGENTS.md', 'apps/web/AGENTS.md'],
    cwd: 'apps/web',
    read: ['0', '1'],
  },
};

describe.each(wires)('%s', (transport) => {
  test.each(Object.entries(LAYOUTS))('with %s', async (_, layout) => {
    const { home, gateway, configure, run } = await createShell(transport);
    const cwd = join(home.cwd, layout.cwd ?? '');
    mkdirSync(cwd, { recursive: true });
    if (layout.isCheckout) execFileSync('git', ['init', '--quiet', ...(layout.gitFlags ?? [])], { cwd: home.cwd });
    for (const [index, file] of layout.files.entries()) write(join(home.cwd, file), `project-doc-${index}`);
    write(join(home.codexHome, 'AGENTS.md'), 'Mind the albatross.');
    configure(layout.config ?? '');

    const docsIn = async (turn) => {
      await run({ cwd, ...turn });
      const request = JSON.stringify(gateway.requests.at(-1).body);
      expect(request).toContain('albatross');
      return request.match(/(?<=project-doc-)\d/g);
    };
    const before = readdirSync(cwd);
    expect(await docsIn({})).toEqual(layout.read);
    expect(await docsIn({ sandbox: 'workspace-write' })).toEqual(layout.read);
    expect(readdirSync(cwd)).toEqual(before);
  });

  test('skills in two folders, which Codex reads at the same time, are found and leave nothing', async () => {
    const { home, gateway, run } = await createShell(transport);
    const cwd = join(home.cwd, 'apps/web');
    mkdirSync(cwd, { recursive: true });
    execFileSync('git', ['init', '--quiet'], { cwd: home.cwd });
    for (const [index, folder] of ['.', 'apps'].entries()) {
      write(join(home.cwd, folder, '.agents/skills/one/SKILL.md'), `---\nname: own-${index}\ndescription: One.\n---`);
    }
    await run({ cwd, sandbox: 'workspace-write', protectedPaths: ['STATE.md'] });
    expect(JSON.stringify(gateway.requests[0].body)).toMatch(/(?=.*own-0)(?=.*own-1)/);
    expect(readdirSync(cwd)).toEqual([]);
  });
});
