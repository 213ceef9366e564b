// Real Codex, through real LiteLLM, to a scripted model.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { checkCodex, runCodexTurn } from 'codex-host';
import { createQuietHome } from 'codex-host/testing';

import { startLiteLlm } from './proxy.mjs';
import { startChatUpstream, startResponsesUpstream } from './upstreams.mjs';

const codexPath = fileURLToPath(new URL('../../node_modules/@openai/codex/bin/codex.js', import.meta.url));
const MASTER_KEY = 'sk-litellm-master-5f1c9a7e3b2d4086a1c7';
const UPSTREAM_KEY = 'sk-upstream-0b7d2c';

const weather = {
  name: 'weather',
  description: 'The weather in a city.',
  inputSchema: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
  execute: ({ city }) => `Snow in ${city}`,
};

const upstreams = { responses: await startResponsesUpstream(), chat: await startChatUpstream() };
let litellm;

before(async () => {
  const route = (name, { baseUrl }, more) => ({
    model_name: name,
    litellm_params: { model: `openai/${name}`, api_base: baseUrl, api_key: UPSTREAM_KEY, ...more },
  });
  const models = [
    route('gpt-5.5', upstreams.responses),
    route('coder', upstreams.chat, { use_chat_completions_api: true }),
    route('unbridged', upstreams.chat),
  ];
  litellm = await startLiteLlm(models, MASTER_KEY);
});

after(() => Promise.all([litellm, ...Object.values(upstreams)].map((server) => server?.close())));

async function optionsFor(context, model, key = MASTER_KEY, wire_api = 'responses') {
  const home = await createQuietHome(upstreams.responses);
  context.after(() => home.remove());
  const provider = { base_url: litellm.baseUrl, env_key: 'LITELLM_API_KEY', wire_api };
  const providers = { providers: { litellm: provider }, model_provider: 'litellm' };
  return { codexPath, ...home.options, env: { ...home.env, LITELLM_API_KEY: key }, model, providers };
}

for (const [api, model] of Object.entries({ responses: 'gpt-5.5', chat: 'coder' })) {
  for (const transport of ['exec', 'server']) {
    test(`${transport}: a turn runs a command and a host tool over a ${api} upstream`, async (context) => {
      const options = await optionsFor(context, model);
      const turn = { prompt: 'Go.', sandbox: 'workspace-write', tools: [weather], timeouts: { hardMs: 120_000 } };
      const { requests } = upstreams[api];
      const earlier = requests.length;
      const events = [];
      const { text, usage } = await runCodexTurn({ ...options, ...turn, transport }, (event) => events.push(event));

      const results = events.filter(({ type }) => type === 'tool_result');
      assert.deepEqual(
        results.map(({ toolName, result }) => `${toolName} ${result.isError}`),
        ['Bash false', 'weather false'],
      );
      assert.equal(readFileSync(join(options.cwd, 'answer.txt'), 'utf8'), '42\n');
      assert.match(text, /42\n[^]*Snow in Oslo/);
      assert.equal(usage.inputTokens, 300);
      // Only LiteLLM has the upstream's key.
      const keys = requests.slice(earlier).map(({ headers }) => headers.authorization);
      assert.deepEqual(keys, Array(3).fill(`Bearer ${UPSTREAM_KEY}`));
    });
  }
}

for (const [api, model] of Object.entries({ chat: 'unbridged', anthropic: 'coder' })) {
  test(`a turn runs a command and a host tool over LiteLLM's own ${api} API`, async (context) => {
    const options = await optionsFor(context, model, MASTER_KEY, api);
    const { text } = await runCodexTurn({ ...options, prompt: 'Go.', sandbox: 'workspace-write', tools: [weather] });
    assert.match(text, /42[^]*Snow in Oslo/);
  });
}

const PROBES = [
  ['a Responses upstream', undefined, 'gpt-5.5'],
  ['a bridged chat upstream', undefined, 'coder'],
  ['a chat upstream without the bridge', 'chat_only', 'unbridged'],
  ['a model that it lacks', 'unknown_model', 'nonesuch'],
  ["Codex's default model", 'unknown_model', undefined],
  ['a wrong key', 'key_rejected', 'gpt-5.5', 'sk-wrong-4d81c0ffee'],
];

for (const [setup, diagnosis, model, key] of PROBES) {
  test(`the probe finds ${diagnosis ?? 'no fault'} for ${setup}`, async (context) => {
    const options = await optionsFor(context, model, key);
    let report;
    // LiteLLM loads much of itself on its first requests.
    for (let tries = 0; tries < 20 && (!report || report.checks.at(-1).diagnosis === 'slow'); tries++) {
      report = await checkCodex({ ...options, probe: true });
    }
    const gateway = report.checks.at(-1);
    assert.deepEqual([gateway.id, gateway.diagnosis, report.ok], ['gateway', diagnosis, !diagnosis], gateway.message);
    assert.doesNotMatch(JSON.stringify(report), /sk-/);
  });
}
