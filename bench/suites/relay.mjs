// What the relay adds to one model request, beside Switchyard. The time of the same request sent straight to the
// gateway is taken off.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';

import { interleave, SCALE } from '../measure.mjs';
import { boot, ours, switchyard } from '../relay/contenders.mjs';

const PATHS = { chat: 'chat/completions', anthropic: 'messages' };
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

const SMALL = requestOf(30_000);

/** Gives the milliseconds to the end, once the reply has proved whole. */
async function post({ baseUrl, token, path = 'responses' }, body, deltas) {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const start = performance.now();
  const sent = request(`${baseUrl}/${path}`, { method: 'POST', headers, agent }).end(body);
  const [response] = await once(sent, 'response');
  const chunks = [];
  response.on('data', (chunk) => chunks.push(chunk));
  await once(response, 'end');
  const wall = performance.now() - start;
  const text = Buffer.concat(chunks).toString();
  const isWhole = text.split(WORD).length > deltas && (path !== 'responses' || text.includes('response.completed'));
  assert(isWhole, `${baseUrl} answered ${response.statusCode}: ${text.slice(-500)}`);
  return { wall };
}

function bytesOf(pid, field) {
  return Number(readFileSync(`/proc/${pid}/status`, 'latin1').match(`${field}:\\s*(\\d+)`)[1]) * 1024;
}

/** Runs `measure` on both translators in front of a gateway of `api`, once each has answered a small request. */
async function withServers(upstream, api, measure) {
  const origin = upstream.greeting;
  const servers = { ours: await ours(origin, api), peer: await switchyard(origin, api) };
  const script = (body, deltas) => upstream.ask({ word: WORD, deltas, minBytes: body.length * 0.9 });
  try {
    await script(SMALL, 1);
    for (const server of Object.values(servers)) await post(server, SMALL, 1);
    return await measure({ servers, script, direct: { baseUrl: `${origin}/v1`, token: '', path: PATHS[api] } });
  } finally {
    await Promise.all(Object.values(servers).map((server) => server.close()));
  }
}

const timeAdded =
  (body, deltas) =>
  async ({ servers, script, direct }) => {
    await script(body, deltas);
    const senders = Object.entries({ ...servers, direct }).map(([name, to]) => [name, () => post(to, body, deltas)]);
    const figures = await interleave(Object.fromEntries(senders), { rounds: 21, pauseMs: 20 });
    return [figures.ours.wall - figures.direct.wall, figures.peer.wall - figures.direct.wall];
  };

const memoryAdded =
  (body) =>
  async ({ servers, script }) => {
    await script(body, 1);
    const growth = [];
    for (const server of Object.values(servers)) {
      const before = bytesOf(server.pid, 'VmRSS');
      await post(server, body, 1);
      growth.push((bytesOf(server.pid, 'VmHWM') - before) / body.length);
    }
    return growth;
  };

export default async function* () {
  const upstream = await boot('upstream.mjs');
  async function row(api, work, measure, unit, target) {
    const [figure, value] = await withServers(upstream, api, measure);
    return { work: `Relay to ${api}: ${work}`, unit, ours: figure, peer: { name: 'Switchyard', value }, target };
  }
  try {
    const history = timeAdded(requestOf(SCALE * 1e6), 1);
    yield await row('chat', `time added to a ${SCALE} MB history`, history, 'ms', { ratio: 3 });
    const deltas = 5000 * SCALE;
    yield await row('anthropic', `time added to ${deltas} deltas`, timeAdded(SMALL, deltas), 'ms', { ratio: 2 });
    if (process.platform !== 'linux') return;
    yield await row('chat', 'peak memory for a 10 MB history', memoryAdded(requestOf(1e7)), 'requests', { under: 4 });
  } finally {
    agent.destroy();
    await upstream.close();
  }
}
