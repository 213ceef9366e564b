// `codex-host-gsd` in real Pi: what it adds to the start, and prompts on a gateway that is far away.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { say } from 'codex-host/testing';

import { createWorld, PACKAGE, PI, put } from '../../hosts/gsd/__test__/world.mjs';
import { build } from '../../hosts/gsd/build.mjs';
import { distantGateways } from '../distant/start.mjs';
import { interleave, median } from '../measure.mjs';
import { startChat } from '../turns/chat.mjs';
import { answered, codexPath, rowOf, SDK, sdkOn } from '../turns/stage.mjs';

/** The time between two extensions that the host loads just before and just after ours. */
async function loading(scope) {
  const world = await createWorld(scope, PI, [[say('Done.')]], { hostSettings: { packages: [], extensions: [] } });
  const [before, after, figure] = ['before.mjs', 'after.mjs', 'figure'].map((name) => join(world.home.root, name));
  put(before, 'export default () => { globalThis.loadStart = performance.now(); };');
  put(
    after,
    `import { writeFileSync } from 'node:fs';
     export default () => writeFileSync(${JSON.stringify(figure)}, String(performance.now() - globalThis.loadStart));`,
  );
  const samples = [];
  for (let round = 0; round < 6; round++) {
    await world.ask('Hi.', ...[before, join(PACKAGE, 'dist/index.js'), after].flatMap((path) => ['--extension', path]));
    samples.push(Number(readFileSync(figure, 'utf8')));
  }
  return median(samples.slice(1));
}

async function* farAway(scope) {
  const world = await createWorld(scope, PI, [], { settings: { codexPath }, hostSettings: { extensions: [] } });
  const { home } = world;
  const gateway = await distantGateways(home.root)();
  scope.after(() => gateway.process.disconnect());
  const config = join(home.codexHome, 'config.toml');
  const farConfig = readFileSync(config, 'utf8').replace(/^base_url = .*/m, `base_url = "${gateway.baseUrl}"`);
  put(config, `${farConfig}env_key = "GATEWAY_KEY"\n`);
  Object.assign(world.env, { GATEWAY_KEY: 'sk-the-gateways-key', CODEX_CA_CERTIFICATE: join(home.root, 'ca.pem') });
  const ask = startChat(scope, PI, world);
  const thread = sdkOn(world)();

  for (const [work, text, rounds] of [
    ['a follow-up prompt', 'Go.', 11],
    ['a follow-up prompt with three commands', 'commands 3', 5],
  ]) {
    const contenders = {
      ours: async () => answered(await ask(text)),
      peer: async () => answered((await thread.run(text)).finalResponse),
    };
    yield rowOf(`Pi, 100 ms away: ${work}`, await interleave(contenders, { rounds, pauseMs: 30 }), SDK, { ratio: 2 });
  }
}

export default async function* () {
  build();
  const cleanups = [];
  const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
  try {
    const budget = { peer: { name: 'budget', value: 100 }, target: { ratio: 1 }, unit: 'ms' };
    yield { work: 'Load the extension in Pi', ours: await loading(scope), ...budget };
    yield* farAway(scope);
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}
