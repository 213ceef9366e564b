// Every `js` example in the manual compiles against the public types, and runs on the real Codex.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';

import { code, say, startGateway } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { createWorld } from './support/world.mjs';

const root = dirname(import.meta.dirname);
const node = (args, options) => promisify(execFile)(process.execPath, args, options);
const pages = [
  'README.md',
  'CONTRIBUTING.md',
  'CHANGELOG.md',
  ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`),
]
  .filter((page) => page.endsWith('.md'))
  .map((page) => ({ page, text: readFileSync(join(root, page), 'utf8') }));

// Inside the package, so that `codex-host` resolves by name.
const folder = join(root, '.cache', 'examples');
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });
const examples = pages.flatMap(({ page, text }) =>
  [...text.matchAll(/^```js\n([^]*?)^```/gm)].map(([, source], index) => {
    const name = `${page.replace('docs/', '')}-${index + 1}`;
    const file = join(folder, `${name}.mjs`);
    writeFileSync(file, source);
    return { name, source, file };
  }),
);

test('the examples compile', async () => {
  const flags = '--noEmit --strict --checkJs --skipLibCheck --module nodenext --target esnext --types node'.split(' ');
  const compiled = node(
    [join(root, 'node_modules/typescript/bin/tsc'), ...flags, ...examples.map(({ file }) => file)],
    { cwd: root },
  );
  expect((await compiled.catch((error) => error)).stdout).toBe('');
});

test.each(examples)('$name runs', async ({ name, source }) => {
  // The model works on until an example that steers has done so.
  const [, steer = ''] = /\.steer\('([^']+)'/.exec(source) ?? [];
  const reply = (body) => [JSON.stringify(body).includes(steer) ? say('{"summary":"Done."}') : code('text(1)')];
  const { gateway, home } = await createWorld('exec', reply);
  const file = join(folder, `${name}.loopback.mjs`);
  const anthropic = await startGateway(reply, { api: 'anthropic' });
  onTestFinished(() => anthropic.close());
  const onGateway = source.replaceAll(/https:\/\/\w+\.example\/v1/g, gateway.baseUrl);
  writeFileSync(
    file,
    onGateway.replaceAll('https://api.anthropic.com', anthropic.url).replaceAll('/srv/app', home.cwd),
  );
  // The other machine of an example is this one.
  writeFileSync(join(home.root, 'ssh'), '#!/bin/sh\nshift\nexec "$@"\n', { mode: 0o755 });
  const PATH = [home.root, join(root, 'node_modules/.bin'), process.env.PATH].join(delimiter);
  const env = { ...process.env, ...home.env, PATH, GATEWAY_KEY: 'key', ANTHROPIC_API_KEY: 'key' };
  await expect(node([file], { cwd: home.cwd, env })).resolves.toBeDefined();
});

test('every link to a page or a heading resolves', () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/^#+ |[^\w\s-]/g, '')
      .replaceAll(' ', '-');
  const broken = pages.flatMap(({ page, text }) =>
    [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(root, dirname(page), path) : join(root, page);
      const anchors = () =>
        readFileSync(target, 'utf8')
          .match(/^#+ .*/gm)
          .map(anchorOf);
      return existsSync(target) && (!anchor || anchors().includes(anchor)) ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});
