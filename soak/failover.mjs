// `npm run soak:failover [-- --turns N] [-- --seed N]`: real Codex on three gateways that keep failing.
import { parseArgs } from 'node:util';

import { startCodexServer } from 'codex-host';
import { createQuietHome, startGateway } from 'codex-host/testing';

import { runFlakyTurns } from '../__test__/relay/flaky.mjs';

const { values } = parseArgs({
  options: { turns: { type: 'string', default: '1000' }, seed: { type: 'string', default: '1' } },
});
const unused = await startGateway([[]]);
const home = await createQuietHome(unused);
const server = await startCodexServer(home.options);
try {
  const job = { server, cwd: home.cwd, turns: Number(values.turns), seed: values.seed };
  const { problems, requests, failures } = await runFlakyTurns(job);
  console.log(`${values.turns} turns, ${requests} requests, ${failures} of them failed; ${problems.length} problems.`);
  for (const problem of problems) console.log(problem);
  if (problems.length > 0) process.exitCode = 1;
} finally {
  await server.close();
  await Promise.all([unused.close(), home.remove()]);
}
