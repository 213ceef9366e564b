// The tool bridge against the servers of the MCP SDK and the AI SDK provider, with the client in another process.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';

import { openSession } from '../bridge/client.mjs';
import { interleave } from '../measure.mjs';

const PEERS = { session: 'MCP SDK, one session', stateless: 'MCP SDK, stateless', provider: 'ai-sdk-provider' };

const argumentsOf = (times) => ({ text: 'ten bytes ', times });

async function boot(contender, toolCount, times = 1) {
  const words = [contender, toolCount, argumentsOf(times)].map((value) => JSON.stringify(value));
  const child = fork(new URL('../bridge/server.mjs', import.meta.url), words, { execArgv: [] });
  const answer = async () => (await once(child, 'message'))[0];
  await answer();
  return {
    ask: (message) => (child.send(message), answer()),
    stop: () => (child.disconnect(), once(child, 'exit')),
  };
}

async function callTool(request, times) {
  const body = await request('tools/call', { name: 'tool_0', arguments: argumentsOf(times) });
  assert(body.length > times * 10 && body.includes('"text":"ten bytes '));
}

function row(work, unit, figures, key, peer, ratio) {
  return {
    work,
    unit,
    ours: figures.ours[key],
    peer: { name: PEERS[peer], value: figures[peer][key] },
    floor: key === 'wall' ? figures.floor?.wall : undefined,
    target: { ratio },
  };
}

/** Microseconds per call, of wall time and of the server's main thread. */
async function timeCalls({ peers, toolCount = 1, connections = 16, calls = 1000, times = 10 }) {
  const [servers, contenders] = [[], {}];
  for (const name of ['ours', 'floor', ...peers]) {
    const server = await boot(name, toolCount, times);
    const requests = await openSession(await server.ask('start'), connections);
    servers.push(server);
    contenders[name] = async () => {
      const [cpu, start] = [await server.ask('cpu'), performance.now()];
      let left = calls;
      const work = async (request) => {
        while (left-- > 0) await callTool(request, times);
      };
      await Promise.all(requests.map(work));
      const wall = performance.now() - start;
      return { wall: (wall * 1000) / calls, cpu: (((await server.ask('cpu')) - cpu) * 1000) / calls };
    };
  }
  const figures = await interleave(contenders, { rounds: 15, warmups: 4 });
  await Promise.all(servers.map((server) => server.stop()));
  return figures;
}

/** `targets` are those against the MCP SDK, where they are over 2x. */
async function* callRows(work, { peers = ['session', 'provider'], ...load }, targets = {}) {
  const figures = await timeCalls({ peers, ...load });
  for (const peer of peers) {
    const { wall = 2, cpu = 2 } = peer === 'provider' ? {} : targets;
    yield row(`${work}: time per call`, 'µs', figures, 'wall', peer, wall);
    yield row(`${work}: main-thread CPU per call`, 'µs', figures, 'cpu', peer, cpu);
  }
}

async function timeFirstCall(name, toolCount) {
  const server = await boot(name, toolCount);
  const start = performance.now();
  const [request] = await openSession(await server.ask('start'), 1);
  const list = await request('tools/list');
  await callTool(request, 1);
  const wall = performance.now() - start;
  assert(list.includes(`"tool_${toolCount - 1}"`));
  await server.stop();
  return { wall };
}

export default async function* () {
  const targets = { wall: 4, cpu: 10 };
  yield* callRows('Bridge, 1 tool, 16 calls at once', { peers: ['session', 'stateless', 'provider'] }, targets);
  yield* callRows('Bridge, 150 tools, 16 calls at once', { toolCount: 150, peers: ['session'] }, targets);
  yield* callRows('Bridge, 1,000 tools, 16 calls at once', { toolCount: 1000 }, targets);
  yield* callRows('Bridge, 1 tool, one call at a time', { connections: 1 });
  for (const [megabytes, calls] of Object.entries({ 1: 30, 10: 3, 100: 1 })) {
    const load = { connections: 1, calls, times: megabytes * 1e5 };
    yield* callRows(`Bridge, a ${megabytes} MB result`, load);
  }

  for (const [tools, toolCount] of Object.entries({
    '1 tool': 1,
    '150 tools': 150,
    '1,000 tools': 1000,
    '10,000 tools': 10_000,
  })) {
    const contenders = ['ours', 'session', 'provider'].map((name) => [name, () => timeFirstCall(name, toolCount)]);
    const figures = await interleave(Object.fromEntries(contenders), { rounds: 9, warmups: 1 });
    yield row(`Bridge, ${tools}: import to first call`, 'ms', figures, 'wall', 'session', toolCount > 1000 ? 2 : 10);
    yield row(`Bridge, ${tools}: import to first call`, 'ms', figures, 'wall', 'provider', 2);
  }
}
