// `npm run test:llama`: real Codex and a real model, over each of llama.cpp's APIs.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { runCodexTurn } from 'codex-host';
import { createQuietHome } from 'codex-host/testing';

import { startLlama } from './server.mjs';

const codexPath = fileURLToPath(new URL('../../node_modules/@openai/codex/bin/codex.js', import.meta.url));

const llama = await startLlama();
after(() => llama.close());

async function run(context, wire_api, turn) {
  const home = await createQuietHome(llama);
  context.after(() => home.remove());
  // Codex's own instructions are more than this model can follow.
  const model_instructions_file = join(home.root, 'instructions.md');
  writeFileSync(model_instructions_file, 'You are a helpful assistant.');
  const config = {
    model_instructions_file,
    include_permissions_instructions: false,
    include_environment_context: false,
    skills: { include_instructions: false },
  };
  const providers = { providers: { llama: { base_url: llama.baseUrl, wire_api } }, model_provider: 'llama' };
  return runCodexTurn({ codexPath, ...home.options, config, providers, timeouts: { hardMs: 120_000 }, ...turn });
}

function weatherTool(asked) {
  return {
    name: 'weather',
    description: 'The weather in a city.',
    inputSchema: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
    execute({ city }) {
      asked.push(city);
      return `Snow in ${city}`;
    },
  };
}

async function askForWeather(context, api, model) {
  const asked = [];
  const { text } = await run(context, api, { model, prompt: '<call weather> Oslo', tools: [weatherTool(asked)] });
  assert.deepEqual(asked, ['Oslo']);
  assert.match(text, /snow/i);
}

for (const api of ['responses', 'chat', 'anthropic']) {
  test(`${api}: the model answers`, async (context) => {
    const { text, usage } = await run(context, api, { model: 'smol', prompt: 'What is the capital of France?' });
    assert.match(text, /Paris/);
    assert(usage.inputTokens > 10 && usage.outputTokens > 1);
  });

  test(`${api}: the model calls a host tool and reads its result`, (context) => askForWeather(context, api, 'smol'));
}

test("responses: tools reach the model under one of OpenAI's names too", (context) =>
  askForWeather(context, 'responses', 'gpt-5.5'));

test('chat: an output schema does not keep the model from its tools', async (context) => {
  const asked = [];
  const outputSchema = { type: 'object', properties: { sky: { type: 'string' } }, required: ['sky'] };
  const turn = { model: 'smol', prompt: '<call weather> Oslo', tools: [weatherTool(asked)], outputSchema };
  // The model is too small to go on to write the JSON.
  await assert.rejects(run(context, 'chat', turn), { code: 'invalid_output' });
  assert.deepEqual(asked, ['Oslo']);
});
