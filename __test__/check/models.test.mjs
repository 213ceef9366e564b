import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { listCodexModels } from 'codex-host';
import { expect, test } from 'vitest';

import { createSetting, script } from './setting.mjs';

function rawCatalog({ codexPath, env }) {
  const how = { env: { ...process.env, ...env }, maxBuffer: Infinity };
  return JSON.parse(execFileSync(codexPath, ['debug', 'models'], how)).models;
}

test("the list is Codex's catalog, and its default is what a turn asks for", async () => {
  const { options, run, gateway } = await createSetting();
  const models = await listCodexModels(options);

  const raw = rawCatalog(options).toSorted((a, b) => a.priority - b.priority);
  expect(models.find(({ id }) => id === 'gpt-5.5').price).toMatchObject({ input: 5, output: 30, cacheRead: 0.5 });
  expect(models.map(({ id, contextWindow, efforts, hidden }) => [id, contextWindow, efforts.length, hidden])).toEqual(
    raw.map((it) => [it.slug, it.context_window, it.supported_reasoning_levels.length, it.visibility !== 'list']),
  );
  await run({ model: undefined });
  const { model, reasoning } = gateway.requests[0].body;
  expect(models.filter(({ isDefault }) => isDefault)).toMatchObject([{ id: model, defaultEffort: reasoning.effort }]);
});

test("a user's own catalog takes its place, also for the probe", async () => {
  const { options, home, check, gateway } = await createSetting();
  const own = {
    slug: 'house-coder',
    display_name: 'House Coder',
    description: 'Ours.',
    context_window: 64_000,
    supported_reasoning_levels: [{ effort: 'high', description: '' }],
    default_reasoning_level: 'high',
    input_modalities: ['text'],
  };
  const config = { model_catalog_json: join(home.root, 'catalog.json') };
  writeFileSync(config.model_catalog_json, JSON.stringify({ models: [{ ...rawCatalog(options)[0], ...own }] }));

  expect(await listCodexModels({ ...options, config })).toEqual([
    {
      id: 'house-coder',
      displayName: 'House Coder',
      description: 'Ours.',
      contextWindow: 64_000,
      efforts: ['high'],
      defaultEffort: 'high',
      inputModalities: ['text'],
      isDefault: true,
      hidden: false,
    },
  ]);
  await check({ config, probe: true });
  const path = join(home.codexHome, 'config.toml');
  writeFileSync(path, `model_catalog_json = "../../catalog.json"\n${readFileSync(path, 'utf8')}`);
  await check({ probe: true });
  expect(gateway.requests.map(({ body }) => body.model)).toEqual(['house-coder', 'house-coder']);
});

test('a Codex that cannot list is a CodexError', async () => {
  const { options, home } = await createSetting({ editConfig: (config) => `${config}broken = "` });
  const list = (more) => expect(listCodexModels({ ...options, ...more })).rejects;
  await list({}).toMatchObject({ name: 'CodexError', category: 'config' });
  await list({ codexPath: join(home.root, 'none') }).toMatchObject({ category: 'not_installed' });
  await list({ codexPath: script(home, 'codex', 'echo hello') }).toThrow(/catalog cannot be read/);
});
