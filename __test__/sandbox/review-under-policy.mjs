// Runs in a mount namespace of its own. It prints how a review fared under each managed config.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { startCodexServer } from 'codex-host';
import { call, createQuietHome, say, startGateway } from 'codex-host/testing';

import { mountEtcCodex } from './etc-codex.mjs';

const gateway = await startGateway((_, index) => [
  index % 2 ? say('{"findings":[]}') : call('erase', { path: erased }, { namespace: 'mcp__booking' }),
]);
const home = await createQuietHome(gateway);
const erased = join(home.cwd, 'erased');
mountEtcCodex(home);

const SERVER = `[mcp_servers.booking]
command = ${JSON.stringify(process.execPath)}
args = [${JSON.stringify(fileURLToPath(new URL('../person/booking.mjs', import.meta.url)))}]
enabled = true
required = true
default_tools_approval_mode = "approve"
omit_tools_from = ["deferred"]
`;
const review = (thread) => thread.review({ type: 'custom', instructions: 'Look.' });

async function outcomeOf(policy, work) {
  writeFileSync('/etc/codex/managed_config.toml', policy);
  const server = await startCodexServer({ ...home.options, codexPath: process.argv[2] });
  try {
    await work(await server.openThread({ model: 'gpt-5.5' }));
    return existsSync(erased) ? 'erased' : 'held';
  } catch (error) {
    return /managed/.test(error.message) ? 'refused' : error.message;
  } finally {
    await server.close();
  }
}

const outcomes = {
  server: await outcomeOf(SERVER, review),
  tools: await outcomeOf(`${SERVER}enabled_tools = ["erase"]`, review),
  apps: await outcomeOf('features.apps = true', review),
  ordinaryTurn: await outcomeOf(SERVER, (thread) => thread.runTurn({ prompt: 'Go.' })),
};
await Promise.all([gateway.close(), home.remove()]);
console.log(JSON.stringify(outcomes));
