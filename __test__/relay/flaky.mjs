// Seeded turns on three gateways that each fail a fifth of their requests, though never all three the same one.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { cutReply, say, shell, startGateway, streamReply, think } from 'codex-host/testing';

const COMMANDS = 2;
const WIDTH = 4;
const APIS = ['responses', 'chat', 'anthropic'];
const MODELS = ['gpt-5.5', 'chat-model', 'anthropic-model'];
/** Dollars for a million tokens. */
const PRICES = [
  { input: 5, output: 30 },
  { input: 0.3, output: 1.2 },
  { input: 3, output: 15 },
];

/** Gives what went wrong, and how much was tried. */
export async function runFlakyTurns({ server, cwd, turns, seed }) {
  const draw = (...subject) => createHash('sha256').update(`${seed} ${subject}`).digest().readUInt32BE() / 2 ** 32;
  const billed = new Map();
  const cut = new Set();
  const tally = { requests: 0, failures: 0 };

  const script = (place) => (body, _, response) => {
    gateways[place].requests.length = 0;
    const history = JSON.stringify(body);
    const [, turn] = /Turn (\d+)\./.exec(history);
    const step = new Set(history.match(/ran-\d+-\d+/g)).size;
    const items =
      step < COMMANDS
        ? [think('Next.'), say('Working.'), shell(`echo ran-${turn}-${step} >> turn-${turn}.log`)]
        : [say(`Done ${turn}.`)];
    tally.requests++;

    const wouldFail = APIS.map((api) => draw(api, turn, step) < 0.2);
    if (!wouldFail[place] || (place === 2 && wouldFail.every(Boolean))) {
      const [input, output] = [1000, 100].map((most) => 1 + Math.floor(draw(most, turn, step) * most));
      bill(turn, place, input, output);
      return streamReply(response, items, { input_tokens: input, output_tokens: output, total_tokens: input + output });
    }
    tally.failures++;
    const fault = Math.floor(draw('fault', place, turn, step) * 4);
    if (fault === 0) return void response.destroy();
    if (fault === 1) {
      cut.add(turn);
      return cutReply(response, items, { input_tokens: 500, output_tokens: 0, total_tokens: 500 });
    }
    response.writeHead(fault === 2 ? 429 : 503, { 'retry-after': 0 }).end();
  };
  function bill(turn, place, input, output) {
    billed.set(turn, (billed.get(turn) ?? 0) + (input * PRICES[place].input + output * PRICES[place].output) / 1e6);
  }
  const gateways = await Promise.all(APIS.map((api, place) => startGateway(script(place), { api })));

  const problems = [];
  async function runTurn(turn) {
    // A gateway rests for one key. With a single key, most requests would pass the resting ones by.
    const provider = ({ api, baseUrl }) => [
      api,
      {
        base_url: baseUrl,
        wire_api: api,
        request_max_retries: 0,
        stream_max_retries: 0,
        experimental_bearer_token: `key-${turn % 50}`,
      },
    ];
    const providers = {
      providers: Object.fromEntries(gateways.map(provider)),
      model_provider: APIS[0],
      fallbacks: [1, 2].map((place) => ({ provider: APIS[place], model: MODELS[place] })),
    };
    const models = Object.fromEntries(MODELS.map((model, place) => [model, { price: PRICES[place] }]));
    const options = { cwd, providers, models, model: MODELS[0], sandbox: 'danger-full-access', ephemeral: true };
    const { text, costUsd, isEstimate = false } = await server.runTurn({ ...options, prompt: `Turn ${turn}.` });

    const ran = readFileSync(join(cwd, `turn-${turn}.log`), 'utf8');
    const wanted = Array.from({ length: COMMANDS }, (_, step) => `ran-${turn}-${step}\n`).join('');
    const cost = billed.get(String(turn));
    if (text !== `Done ${turn}.`) throw new Error(`it said ${JSON.stringify(text)}`);
    if (ran !== wanted) throw new Error(`it ran ${JSON.stringify(ran)}`);
    if (isEstimate !== cut.has(String(turn))) throw new Error(`its isEstimate is ${isEstimate}`);
    const isRight = isEstimate ? costUsd > cost : Math.abs(costUsd - cost) < 1e-12;
    if (!isRight) throw new Error(`it cost ${costUsd}, and the gateways counted ${cost}`);
  }
  let next = 0;
  const work = async () => {
    for (let turn = next++; turn < turns; turn = next++) {
      await runTurn(turn).catch((error) => problems.push(`Turn ${turn}: ${error.message}`));
    }
  };
  await Promise.all(Array.from({ length: WIDTH }, work));
  await Promise.all(gateways.map((gateway) => gateway.close()));
  return { problems, ...tally };
}
