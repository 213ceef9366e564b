// `node bench/matrix/run.mjs [interface…]`: each feature through each interface, on turns of 3 and 30 commands.
// It needs Node 24, and an earlier run of the hosts' tests.
import { fork } from 'node:child_process';
import { once } from 'node:events';

import { interleave } from '../measure.mjs';
import { answered, codexPath } from '../turns/stage.mjs';
import { INTERFACES } from './interfaces.mjs';

const gateways = fork(new URL('gateways.mjs', import.meta.url));
const [urls] = await once(gateways, 'message');

const provider = (name, more) => ({ base_url: `${urls[name]}/v1`, env_key: 'GATEWAY_KEY', ...more });
const on = (api) => ({ providers: { up: provider(api, { wire_api: api }) }, model_provider: 'up' });
const failover = {
  providers: { down: provider('down', { request_max_retries: 0 }), up: provider('responses') },
  model_provider: 'down',
  fallbacks: [{ provider: 'up' }],
};

const PLAIN = { providers: on('responses'), sandbox: 'workspace-write' };
const FEATURES = {
  Responses: {},
  Chat: { providers: on('chat') },
  Anthropic: { providers: on('anthropic') },
  Failover: { providers: failover },
  Budget: { budget: { usd: 100 } },
  Approvals: { onApproval: () => 'accept' },
  "'development'": { sandbox: 'development' },
  Executor: { executor: { command: codexPath, args: ['exec-server', '--listen', 'stdio'] } },
};

let turns = 0;

/** The features take turns, so that they can be compared with each other. */
function time(asks, commands, plan) {
  const turnOf = (ask) => async () => answered(await ask(`work ${commands} id${turns++}`));
  return interleave(Object.fromEntries(asks.map(([feature, ask]) => [feature, turnOf(ask)])), plan);
}

async function cellsOf(open) {
  const cleanups = [];
  const scope = { url: urls.responses, after: (cleanup) => cleanups.unshift(cleanup) };
  try {
    const asks = [];
    for (const [feature, options] of Object.entries(FEATURES)) {
      const ask = await open(scope, { ...PLAIN, ...options });
      if (ask) asks.push([feature, ask]);
    }
    const sizes = [
      await time(asks, 3, { rounds: 5, warmups: 1, pauseMs: 60 }),
      await time(asks, 30, { rounds: 3, warmups: 0, pauseMs: 60 }),
    ];
    const cellOf = (feature) => sizes.flatMap((size) => (size[feature] ? Math.round(size[feature].wall) : []));
    return Object.keys(FEATURES).map((feature) => cellOf(feature).join(' / '));
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

const print = (cells) => console.log(`| ${cells.join(' | ')} |`);
print(['ms', ...Object.keys(FEATURES)]);
print(['---', ...Object.keys(FEATURES).map(() => '--:')]);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(INTERFACES)) {
  print([name, ...(await cellsOf(INTERFACES[name]))]);
}
gateways.disconnect();
