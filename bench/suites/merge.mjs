// Merging a gateway into config.toml and restoring it, beside Paperclip's own function.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

import { prepareCodexRuntimeConfig } from 'codex-host';

import { paperclip } from '../../__test__/config/paperclip.mjs';
import { interleave, SCALE } from '../measure.mjs';
import { rowOf } from '../turns/stage.mjs';

const providers = { gw: { base_url: 'http://gateway.example/v1', env_key: 'GATEWAY_KEY', wire_api: 'responses' } };
const env = { PAPERCLIP_CODEX_PROVIDERS: JSON.stringify({ providers, model_provider: 'gw' }) };

function configOf(bytes) {
  let text = 'model = "gpt-5.5"\nmodel_provider = "gw"\n\n[model_providers.gw]\nname = "Old"\n';
  for (let index = 0; text.length < bytes; index++) {
    text += `\n[projects."/home/dev/src/project-${index}"]\ntrust_level = "trusted"\n`;
  }
  return text;
}

function mergeAndRestore(prepare, parent, text) {
  const codexHome = mkdtempSync(join(parent, 'home-'));
  writeFileSync(join(codexHome, 'config.toml'), text);
  return async () => {
    const { notes, cleanup } = await prepare({ env, codexHome });
    if (!notes.at(-1).startsWith('Merged')) throw new Error(notes.join('\n'));
    await cleanup();
  };
}

export default async function* () {
  // The system's temp folder is often in memory, where syncing is free.
  const cache = join(homedir(), '.cache', 'codex-host');
  mkdirSync(cache, { recursive: true });
  const parent = mkdtempSync(join(cache, 'bench-'));
  try {
    const text = configOf(10_000 * SCALE);
    const contenders = {
      ours: mergeAndRestore(prepareCodexRuntimeConfig, parent, text),
      peer: mergeAndRestore(paperclip.prepareCodexRuntimeConfig, parent, text),
    };
    const figures = await interleave(contenders, { rounds: 101 });
    const work = `Merge and restore a ${10 * SCALE} kB config.toml`;
    yield rowOf(work, figures, 'Paperclip');
    yield rowOf(`${work}, main-thread CPU`, figures, 'Paperclip', { ratio: 2 }, { key: 'cpu' });
  } finally {
    rmSync(parent, { recursive: true });
  }
}
