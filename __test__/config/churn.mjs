// A process that merges and cleans up in a home: `node churn.mjs HOME ID ROUNDS`.
import { prepareCodexRuntimeConfig } from 'codex-host';

const [codexHome, id, rounds] = process.argv.slice(2);

function prepare(name) {
  const providers = { providers: { [name]: { base_url: `http://${id}.example/v1` } }, model_provider: name };
  return prepareCodexRuntimeConfig({ env: { PAPERCLIP_CODEX_PROVIDERS: JSON.stringify(providers) }, codexHome });
}

await prepareCodexRuntimeConfig({ env: {}, codexHome: null });
process.stdout.write('loaded\n');
for (let round = 0; round < Number(rounds); round++) {
  const runs = [await prepare('gw'), await prepare(id)];
  for (const { notes, cleanup } of runs) {
    if (!notes.at(-1).startsWith('Merged')) throw new Error(notes.join('\n'));
    await cleanup();
  }
}
