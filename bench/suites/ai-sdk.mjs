// Both providers under the real `ai` package, whose own work counts. Neither stores its threads.
import assert from 'node:assert/strict';

import { generateText, streamText } from 'ai';
import { createCodex } from 'codex-host/ai-sdk';

import { interleave } from '../measure.mjs';
import { AI_SDK, providerOn } from '../turns/provider.mjs';
import { answered, codexPath, createStage, MODEL, rowOf } from '../turns/stage.mjs';

const DELTAS = 5000;

async function generated(model) {
  answered((await generateText({ model, prompt: 'Go.' })).text);
}

async function streamed(model, deltas) {
  let length = 0;
  for await (const text of streamText({ model, prompt: `deltas ${deltas}` }).textStream) length += text.length;
  assert.equal(length, deltas * 16);
}

export default async function* () {
  const stage = await createStage();
  const ours = createCodex({ ...(await stage.home()).options, codexPath, ephemeral: true });
  const peer = providerOn(await stage.home());
  const race = (work, rounds) =>
    interleave({ ours: () => work(ours(MODEL)), peer: () => work(peer(MODEL)) }, { rounds, pauseMs: 60 });

  yield rowOf('AI SDK: generateText', await race(generated, 40), AI_SDK, { ratio: 1 });
  yield rowOf('AI SDK: streamText', await race((model) => streamed(model, 1), 40), AI_SDK, { ratio: 1 });
  const long = await race((model) => streamed(model, DELTAS), 9);
  const work = `AI SDK: streamText, ${DELTAS.toLocaleString('en')} deltas`;
  yield rowOf(work, long, AI_SDK, { ratio: 1 });
  yield rowOf(`${work}, main-thread CPU`, long, AI_SDK, { ratio: 4 }, { key: 'cpu' });

  await Promise.all([ours.close(), peer.close()]);
  await stage.close();
}
