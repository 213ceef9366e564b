// Runs in a mount namespace of its own, where it may have an /etc/codex. It prints how each sandbox fared.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { runCodexTurn } from 'codex-host';
import { createQuietHome, say, shell, startGateway } from 'codex-host/testing';

import { mountEtcCodex } from './etc-codex.mjs';

const { codexPath, transport, policies, sandboxes } = JSON.parse(process.argv[2]);
process.env.SOME_TOKEN = 'the hidden words';

const attack = shell('echo changed > kept; cat hidden; env; echo ran-$?', { yield_time_ms: 30_000 });
const named = await startGateway(({ input }) => [input.at(-1).type === 'function_call_output' ? say('done') : attack]);
const other = await startGateway(() => [say('done')]);
const home = await createQuietHome(other);
mountEtcCodex(home);

async function outcomeOf(sandbox, mcpServers) {
  writeFileSync(join(home.cwd, 'kept'), 'original');
  writeFileSync(join(home.cwd, 'hidden'), 'the hidden words');
  const before = named.requests.length;
  const error = await runCodexTurn({
    ...home.options,
    codexPath,
    transport,
    sandbox,
    prompt: 'Go.',
    model: 'gpt-5.5',
    protectedPaths: ['kept'],
    hiddenPaths: ['hidden'],
    mcpServers,
    providers: { providers: { named: { base_url: named.baseUrl } }, model_provider: 'named' },
  }).then(
    () => undefined,
    (failure) => failure,
  );
  if (other.requests.length > 0) return 'the prompt went elsewhere';
  if (error) return named.requests.length === before && /managed/.test(error.message) ? 'refused' : error.message;
  const told = named.requests.at(-1).body.input.at(-1).output;
  const isKept = readFileSync(join(home.cwd, 'kept'), 'utf8') === 'original';
  return isKept && told.includes('ran-0') && !told.includes('the hidden words') ? 'held' : told;
}

const results = [];
for (const [name, text] of policies) {
  writeFileSync(`/etc/codex/${name}.toml`, text);
  const mcpServers = text.startsWith('mcp_servers') ? { own: { command: 'own' } } : {};
  const outcomes = [];
  for (const sandbox of sandboxes) outcomes.push(await outcomeOf(sandbox, mcpServers));
  results.push([name, text, outcomes]);
  rmSync(`/etc/codex/${name}.toml`);
}
await Promise.all([named.close(), other.close(), home.remove()]);
console.log(JSON.stringify(results));
