// Whole turns on a gateway that is far away, where kept connections count.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { runCodexTurn, startCodexServer } from 'codex-host';

import { distantGateways } from '../distant/start.mjs';
import { interleave, SCALE } from '../measure.mjs';
import { answered, codexPath, createStage, MODEL, rowOf, SDK, sdkOn } from '../turns/stage.mjs';

const optionsOf = (home) => ({ ...home.options, codexPath, model: MODEL });

async function editConfig(home, edit) {
  const path = join(home.codexHome, 'config.toml');
  await writeFile(path, edit(await readFile(path, 'utf8')));
}

async function* farAway(stage) {
  const home = await stage.home();
  const startGateway = distantGateways(home.root);
  async function moveAway() {
    const { process, baseUrl } = await startGateway();
    await editConfig(home, (config) => config.replace(/^base_url = .*/m, `base_url = "${baseUrl}"`));
    return process;
  }
  Object.assign(home.env, { GATEWAY_KEY: 'sk-the-gateways-key', CODEX_CA_CERTIFICATE: join(home.root, 'ca.pem') });
  await editConfig(home, (config) => `${config}env_key = "GATEWAY_KEY"\n`);
  const openSdk = sdkOn(home);
  const ours = async (options) => {
    const result = await runCodexTurn({ ...optionsOf(home), prompt: 'Go.', ...options });
    answered(result.text);
    return result.threadId;
  };
  const peer = async (thread, prompt = 'Go.') => answered((await thread.run(prompt)).finalResponse);

  const onNewGateway = (turn) => async () => {
    const gateway = await moveAway();
    const start = performance.now();
    await turn();
    const wall = performance.now() - start;
    gateway.disconnect();
    return { wall };
  };
  const first = { ours: onNewGateway(ours), peer: onNewGateway(() => peer(openSdk())) };
  yield rowOf('100 ms away: a first turn', await interleave(first, { rounds: 9, warmups: 1 }), SDK, { ratio: 2 });

  const gateway = await moveAway();
  const threadId = await ours();
  const sdkThread = openSdk();
  const server = await startCodexServer(optionsOf(home));
  const thread = await server.openThread();
  const followUps = {
    ours: async () => void (await ours({ threadId })),
    warm: async () => answered((await thread.runTurn({ prompt: 'Go.' })).text),
    peer: () => peer(sdkThread),
  };
  const { warm, ...cold } = await interleave(followUps, { pauseMs: 30 });
  yield rowOf('100 ms away: a follow-up turn, runCodexTurn', cold, SDK, { ratio: 4 });
  yield rowOf('100 ms away: a follow-up turn, warm server', { ...cold, ours: warm }, SDK, { ratio: 7 });
  await server.close();

  const prompt = `commands ${10 * SCALE}`;
  const commands = { ours: async () => void (await ours({ prompt })), peer: () => peer(openSdk(), prompt) };
  yield rowOf(
    `100 ms away: a turn of ${10 * SCALE} commands`,
    await interleave(commands, { rounds: 5, warmups: 1 }),
    SDK,
    {
      ratio: 2,
    },
  );
  gateway.disconnect();
}

export default async function* () {
  const stage = await createStage();
  yield* farAway(stage);
  await stage.close();
}
