// What the relay adds to one model request, beside Switchyard and LiteLLM. The floor is a request straight to
// the gateway, and is taken off every time.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';

import { interleave } from '../measure.mjs';
import { boot, litellm, ours, switchyard } from '../relay/contenders.mjs';

const PATHS = { chat: 'chat/completions', anthropic: 'messages', responses: 'responses' };
const WORD = ' lorem';
const agent = new Agent({ keepAlive: true });

/** A request whose history is commands that printed source code, with its quotes and line breaks. */
function requestOf(bytes) {
  const message = (role, text) => ({
    type: 'message',
    role,
    content: [{ type: role === 'assistant' ? 'output_text' : 'input_text', text }],
  });
  const source = readFileSync(new URL('../../node_modules/typescript/lib/typescript.js', import.meta.url), 'latin1');
  const input = [message('developer', 'You are a coding agent. '.repeat(500)), message('user', 'Fix the build.')];
  for (let size = 0, step = 0; size < bytes; step++) {
    const start = (step * 4000) % (source.length - 4000);
    const call_id = `call_${step}`;
    const items = [
      message('assistant', `I will read part ${step} next.`),
      { type: 'function_call', name: 'exec_command', arguments: JSON.stringify({ cmd: `cat ${step}.js` }), call_id },
      { type: 'function_call_output', call_id, output: source.slice(start, start + 4000) },
    ];
    input.push(...items);
    size += JSON.stringify(items).length;
  }
  const parameters = { type: 'object', properties: { cmd: { type: 'string' } }, required: ['cmd'] };
  const tools = [{ type: 'function', name: 'exec_command', description: 'Runs a command.', parameters }];
  return Buffer.from(JSON.stringify({ model: 'coder', stream: true, input, tools, store: false }));
}

/** Gives the milliseconds to the first text and to the end, once the reply has proved whole. */
async function post({ baseUrl, token, path = 'responses' }, body, deltas) {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const start = performance.now();
  const sent = request(`${baseUrl}/${path}`, { method: 'POST', headers, agent }).end(body);
  const [response] = await once(sent, 'response');
  const chunks = [];
  let first;
  response.on('data', (chunk) => {
    if (first === undefined && chunk.includes(WORD)) first = performance.now() - start;
    chunks.push(chunk);
  });
  await once(response, 'end');
  const wall = performance.now() - start;
  const text = Buffer.concat(chunks).toString();
  const isWhole = text.split(WORD).length > deltas && (path !== 'responses' || text.includes('response.completed'));
  assert(isWhole, `${baseUrl} answered ${response.statusCode}: ${text.slice(-500)}`);
  return { wall, first };
}

function bytesOf(pid, field) {
  return Number(readFileSync(`/proc/${pid}/status`, 'latin1').match(`${field}:\\s*(\\d+)`)[1]) * 1024;
}

async function* rowsOf(api, upstream, bodies) {
  const origin = upstream.greeting;
  const servers = { ours: await ours(origin, api), Switchyard: await switchyard(origin, api) };
  if (api === 'chat') servers.LiteLLM = await litellm(origin);
  const peers = Object.keys(servers).slice(1);
  const direct = { baseUrl: `${origin}/v1`, token: '', path: PATHS[api] };
  const script = (body, deltas, pauseMs) => upstream.ask({ word: WORD, deltas, pauseMs, minBytes: body.length * 0.9 });

  /** One row for each peer. The target is set against the faster. */
  function* rows(work, unit, figureOf, target) {
    const best = peers.toSorted((a, b) => figureOf(a) - figureOf(b))[0];
    for (const name of peers) {
      const peer = { name, value: figureOf(name) };
      yield {
        work: `Relay to ${api}, ${work}`,
        unit,
        ours: figureOf('ours'),
        peer,
        target: name === best ? target : {},
      };
    }
  }

  async function* added(work, { body, deltas = 1, pauseMs, key = 'wall', rounds = 15, ratio }) {
    await script(body, deltas, pauseMs);
    const senders = Object.entries({ ...servers, direct }).map(([name, to]) => [name, () => post(to, body, deltas)]);
    const figures = await interleave(Object.fromEntries(senders), { rounds, pauseMs: 20 });
    yield* rows(`${work}: time added`, 'ms', (name) => figures[name][key] - figures.direct[key], { ratio });
  }

  try {
    await script(bodies.small, 1);
    for (const server of Object.values(servers)) await post(server, bodies.small, 1);
    // First, while each process's peak is still that of its start.
    if (process.platform === 'linux') {
      await script(bodies[10], 1);
      const growth = {};
      for (const [name, server] of Object.entries(servers)) {
        const before = bytesOf(server.pid, 'VmRSS');
        await post(server, bodies[10], 1);
        growth[name] = (bytesOf(server.pid, 'VmHWM') - before) / bodies[10].length;
      }
      yield* rows('a 10 MB history: peak memory added', 'requests', (name) => growth[name], { under: 4 });
    }
    yield* added('a 1 MB history', { body: bodies[1], rounds: 31, ratio: 3 });
    yield* added('a 10 MB history', { body: bodies[10], ratio: 3 });
    yield* added('5,000 deltas', { body: bodies.small, deltas: 5000, rounds: 9, ratio: 2 });
    // The rest of the reply comes much later, so a delta that was held back would show.
    yield* added('the first delta', { body: bodies.small, pauseMs: 100, key: 'first' });

    await script(bodies[10], 5000);
    const before = await servers.ours.mainThreadMs();
    for (let count = 0; count < 10; count++) await post(servers.ours, bodies[10], 5000);
    const cpu = ((await servers.ours.mainThreadMs()) - before) / 10;
    yield {
      work: `Relay to ${api}, 10 MB and 5,000 deltas: main-thread CPU`,
      unit: 'ms',
      ours: cpu,
      target: { under: 0.5 },
    };
  } finally {
    await Promise.all(Object.values(servers).map((server) => server.close()));
  }
}

export default async function* () {
  const upstream = await boot('upstream.mjs');
  const bodies = { small: requestOf(30_000), 1: requestOf(1e6), 10: requestOf(1e7) };
  try {
    for (const api of Object.keys(PATHS)) yield* rowsOf(api, upstream, bodies);
  } finally {
    agent.destroy();
    await upstream.close();
  }
}
