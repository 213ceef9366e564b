// A throwaway Codex home, and an independent account of what a merge should give.
import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { prepareCodexRuntimeConfig } from 'codex-host';
import { parse } from 'smol-toml';
import { onTestFinished } from 'vitest';

export const SECRET = 'sk-gateway-secret';

export const gateway = (id = 'gw') => ({
  providers: { [id]: { name: 'New', base_url: `http://${id}.example/v1`, http_headers: { 'X-Key': SECRET } } },
  model_provider: id,
});

export const USER_CONFIG = `# my settings
model = "m"
model_provider = "old" # picked last spring

# the office proxy
[model_providers.gw]
name = "Old"
# rotated in May
base_url = "http://old.example/v1"

[tui]
notifications = true
`;

export const PROJECT = '\n[projects."/app"]\ntrust_level = "trusted"\n';

export const values = (text) => structuredClone(parse(text.replace(/^\uFEFF/, ''), { integersAsBigInt: 'asNeeded' }));

export function mergedValues(text, { providers, model_provider }) {
  const before = values(text);
  const model_providers = { ...before.model_providers, ...providers };
  return { ...before, model_providers, ...(model_provider && { model_provider }) };
}

/** A home whose config.toml holds `text`, or that has none. */
export function createHome(text) {
  const path = mkdtempSync(join(tmpdir(), 'codex-host-config-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  const config = join(path, 'config.toml');
  if (text !== undefined) writeFileSync(config, text);

  const read = (name = 'config.toml') => readFileSync(join(path, name), 'utf8');
  const prepare = (providers = gateway(), merge = prepareCodexRuntimeConfig) => {
    const json = typeof providers === 'string' ? providers : JSON.stringify(providers);
    return merge({ env: { PAPERCLIP_CODEX_PROVIDERS: json }, codexHome: path });
  };
  return {
    path,
    config,
    read,
    prepare,
    heal: () => prepare(''),
    files: () => readdirSync(path).filter((name) => process.platform !== 'win32' || !name.endsWith('-lock')),
    saved: () => readdirSync(path).flatMap((name) => (name.includes('-saved-') ? [read(name)] : [])),
    mode: (name = 'config.toml') => statSync(join(path, name)).mode & 0o777,
    append: (more) => appendFileSync(config, more),
    edit: (change) => writeFileSync(config, change(read())),
  };
}
