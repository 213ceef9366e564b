// Merging a gateway into config.toml and restoring it, beside Paperclip's own function.
import { closeSync, fsyncSync, mkdirSync, mkdtempSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

import { prepareCodexRuntimeConfig } from 'codex-host';

import { paperclip } from '../../__test__/config/paperclip.mjs';
import { interleave } from '../measure.mjs';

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

function sync(path) {
  const descriptor = openSync(path, 'r');
  fsyncSync(descriptor);
  closeSync(descriptor);
}

/** The four writes of a run (state, backup, merge, restore) and nothing else, each made durable. */
function durableWrites(folder, text) {
  for (const content of ['{}', text, text, text]) {
    writeFileSync(join(folder, 'new'), content, { flush: true });
    renameSync(join(folder, 'new'), join(folder, 'file'));
    if (process.platform !== 'win32') sync(folder);
  }
}

export default async function* () {
  // The system's temp folder is often in memory, where syncing is free.
  const cache = join(homedir(), '.cache', 'codex-host');
  mkdirSync(cache, { recursive: true });
  const parent = mkdtempSync(join(cache, 'bench-'));
  try {
    for (const [size, bytes, rounds] of [
      ['1 kB', 1e3, 201],
      ['1 MB', 1e6, 21],
      ['10 MB', 1e7, 5],
    ]) {
      const text = configOf(bytes);
      const contenders = {
        ours: mergeAndRestore(prepareCodexRuntimeConfig, parent, text),
        theirs: mergeAndRestore(paperclip.prepareCodexRuntimeConfig, parent, text),
        floor: () => durableWrites(parent, text),
      };
      const { ours, theirs, floor } = await interleave(contenders, { rounds });
      const row = (figure, title) => ({
        work: `Merge and restore a ${size} config.toml, ${title}`,
        unit: 'ms',
        ours: ours[figure],
        peer: { name: 'Paperclip', value: theirs[figure] },
      });
      yield { ...row('cpu', 'main-thread CPU'), target: { ratio: 2 } };
      yield { ...row('wall', 'wall time (floor: the synced writes alone)'), floor: floor.wall };
    }
  } finally {
    rmSync(parent, { recursive: true });
  }
}
