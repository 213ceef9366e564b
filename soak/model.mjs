// The models behind the real Codex, one for each dialect. They do the work that a prompt, `soak WORK ID`, names,
// and keep a record of it to which each turn's result is held.
import assert from 'node:assert/strict';

import { call, cutReply, say, sendEvent, shell, startGateway, streamReply, think } from 'codex-host/testing';

import { APIS, COMPACT_AT, PRICE } from './routes.mjs';

const hang = () => shell('sleep 600', { login: false });

const FIRST_STEPS = {
  command: () => [think('Looking.'), shell('echo out; sleep 600 >/dev/null 2>&1 &', { login: false })],
  tool: (id) => [say('Asking.', 'commentary'), call('echo', { id }, { namespace: 'mcp__host_tools' })],
  hang: () => [hang()],
  // A chat reply is one message, so the answer needs a reply of its own.
  flood: () => [say('word '.repeat(2000), 'commentary'), shell('echo out', { login: false })],
  escalate: () => [
    shell('echo out', { login: false, sandbox_permissions: 'require_escalated', justification: 'Why.' }),
  ],
  compact: () => [shell('echo out', { login: false })],
};

function replyTo(work, id, step) {
  if (work === 'loop') return [shell('echo out', { login: false })];
  if (step === 0 && work in FIRST_STEPS) return FIRST_STEPS[work](id);
  if (work === 'hang') return [say('Still waiting.', 'commentary'), hang()];
  return [say(JSON.stringify({ id }), 'final_answer')];
}

export async function startModel() {
  const records = new Map();
  const gateways = {};

  const script = (api) => (body, _, response) => {
    gateways[api].requests.length = 0;
    const [, work, id] = [...JSON.stringify(body).matchAll(/soak (\w+) ([\w-]+)/g)].at(-1);
    const record = records.get(id) ?? { api, requests: 0, inputTokens: 0, outputTokens: 0 };
    records.set(id, record);
    if (work === 'cut' && api !== 'responses') return cutReply(response, [say('Half a')]);
    if (work === 'cut') {
      const answer = say('Half a', 'final_answer');
      sendEvent(response, 'response.output_item.added', { item: { ...answer, content: [] } });
      sendEvent(response, 'response.output_text.delta', { item_id: answer.id, delta: 'Half a' });
      return void response.socket.end();
    }
    const step = record.requests++;
    const input = work === 'compact' && step === 0 ? COMPACT_AT + 1 : 100 + body.model.length + id.length + step;
    const output = 7 + (records.size % 13);
    record.inputTokens += input;
    record.outputTokens += output;
    const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output };
    streamReply(response, replyTo(work, id, step), usage);
  };
  for (const api of APIS) gateways[api] = await startGateway(script(api), { api });

  let failures = 0;
  gateways.down = await startGateway((_body, _index, response) => {
    gateways.down.requests.length = 0;
    const status = [503, 429, undefined][failures++ % 3];
    if (status) response.writeHead(status, { 'retry-after': 0 }).end();
    else response.destroy();
  });

  /** Throws unless what a turn says that it used is what its gateway served. */
  function check({ id, api, isWhole, mostRequests = Infinity, usage, costUsd, isEstimate }) {
    const record = records.get(id) ?? { api, requests: 0, inputTokens: 0, outputTokens: 0 };
    records.delete(id);
    assert.equal(record.api, api, 'It reached another gateway');
    assert(record.requests <= mostRequests, `It made ${record.requests} requests`);
    if (!isWhole) return;
    assert(!isEstimate, 'Its usage is an estimate, though no reply was cut');
    assert.deepEqual([usage.inputTokens, usage.outputTokens], [record.inputTokens, record.outputTokens]);
    const cost = (record.inputTokens * PRICE.input + record.outputTokens * PRICE.output) / 1e6;
    assert(Math.abs(costUsd - cost) < 1e-9, `It cost ${costUsd}, and the gateway counted ${cost}`);
  }

  return {
    url: gateways.responses.url,
    baseUrls: Object.fromEntries(Object.entries(gateways).map(([name, { baseUrl }]) => [name, baseUrl])),
    check,
    close: () => Promise.all(Object.values(gateways).map((gateway) => gateway.close())),
  };
}
