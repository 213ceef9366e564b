// What `codex-host-gsd` adds: to a real host's start, and to a turn over the same turn on bare `codex-host`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { startCodexServer } from 'codex-host';
import { say, shell } from 'codex-host/testing';

import { build } from '../../hosts/gsd/build.mjs';
import { interleave, median } from '../measure.mjs';

const budget = (value) => ({ peer: { name: 'budget', value }, target: { ratio: 1 }, unit: 'ms' });
const TOOLS = ['bash', ...Array.from({ length: 15 }, (_, index) => `tool_${index}`)].map((name) => ({
  name,
  description: 'Does one thing. '.repeat(20),
  parameters: { type: 'object', properties: { value: { type: 'string' } } },
}));
const SYSTEM_PROMPT = 'Follow the plan. '.repeat(4500);

/** The time between two extensions that the host loads just before and just after ours. */
async function loading({ createWorld, PACKAGE, put }, scope, host) {
  const world = await createWorld(scope, host, [[say('Done.')]], { hostSettings: { packages: [], extensions: [] } });
  const [before, after, figure] = ['before.mjs', 'after.mjs', 'figure'].map((name) => join(world.home.root, name));
  put(before, 'export default () => { globalThis.loadStart = performance.now(); };');
  put(
    after,
    `import { writeFileSync } from 'node:fs';
     export default () => writeFileSync(${JSON.stringify(figure)}, String(performance.now() - globalThis.loadStart));`,
  );
  const samples = [];
  for (let round = 0; round < 8; round++) {
    await world.ask('Hi.', ...[before, join(PACKAGE, 'dist/index.js'), after].flatMap((path) => ['--extension', path]));
    samples.push(Number(readFileSync(figure, 'utf8')));
  }
  return { first: samples[0], later: median(samples.slice(1)) };
}

/** The extension in the least host that can drive it, so that no host's own time is counted. */
async function bareHost(world, history) {
  const handlers = {};
  const tools = {};
  let provider;
  const { default: extension } = await import('../../hosts/gsd/dist/index.js');
  await extension({
    on: (name, handler) => (handlers[name] = handler),
    registerProvider: (_, config) => (provider = config),
    registerTool: (tool) => (tools[tool.name] = tool),
    registerCommand() {},
    appendUsage() {},
    getActiveTools: () => Object.keys(tools),
  });
  const sessionManager = { getSessionId: () => 'bench', getEntries: () => [] };
  handlers.agent_start({}, { cwd: world.cwd, hasUI: true, ui: { notify() {} }, sessionManager });

  const messages = [...history];
  const model = { api: 'codex-reaper', provider: 'codex-reaper', id: 'codex-reaper:gpt-5.5' };
  const options = { sessionId: 'bench', beforeToolCall: async () => undefined };
  async function turn(prompt) {
    messages.push({ role: 'user', content: prompt, timestamp: Date.now() });
    for (;;) {
      const stream = provider.streamSimple(model, { systemPrompt: SYSTEM_PROMPT, tools: TOOLS, messages }, options);
      for await (const event of stream) if (event.type === 'error') throw new Error(event.error.errorMessage);
      const reply = await stream.result();
      messages.push(reply);
      if (reply.stopReason === 'stop') return;
      for (const { id, name } of reply.content.filter(({ type }) => type === 'toolCall')) {
        messages.push({ role: 'toolResult', toolCallId: id, toolName: name, ...(await tools[name].execute(id)) });
      }
    }
  }
  return { turn, close: handlers.session_shutdown };
}

async function overhead({ createWorld, PI }, scope, { prompt, replies }) {
  const script = ({ input }) => [
    input.at(-1).content?.at(-1).text === 'Run.' ? shell('true', { login: false }) : say('Done.'),
  ];
  const world = await createWorld(scope, PI, script);
  Object.assign(process.env, { HOME: world.env.HOME, CODEX_HOME: world.env.CODEX_HOME });
  const history = Array.from({ length: replies }, (_, timestamp) => [
    { role: 'user', content: 'Again.', timestamp },
    { role: 'assistant', content: [{ type: 'text', text: 'Done.' }], stopReason: 'stop', timestamp },
  ]).flat();
  const host = await bareHost(world, history);
  await host.turn('Begin.');

  const server = await startCodexServer();
  const thread = await server.openThread({
    cwd: world.cwd,
    model: 'gpt-5.5',
    sandbox: 'workspace-write',
    instructions: SYSTEM_PROMPT,
    guard() {},
    tools: TOOLS.slice(1).map((tool) => ({
      name: tool.name,
      description: tool.description,
      inputSchema: tool.parameters,
      execute: () => '',
    })),
  });
  await thread.runTurn({ prompt: world.requests[0].body.input.at(-1).content[0].text });

  const contenders = {
    ours: () => host.turn(prompt),
    floor: async () => void (await thread.runTurn({ prompt }, () => {})),
  };
  const figures = await interleave(contenders, { rounds: 60 });
  await Promise.all([host.close(), server.close()]);
  return figures;
}

export default async function* () {
  build();
  const worlds = await import('../../hosts/gsd/__test__/world.mjs');
  const cleanups = [];
  const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
  try {
    for (const host of [worlds.PI, worlds.GSD].filter(({ bin }) => bin)) {
      const { first, later } = await loading(worlds, scope, host);
      yield { work: `Load the extension in ${host.name}`, ours: later, ...budget(100) };
      yield { work: `Load the extension in ${host.name}, no cache yet`, ours: first, ...budget(100) };
    }
    for (const [work, load] of [
      ['a text turn', { prompt: 'Hi.', replies: 0 }],
      ['a turn with a command', { prompt: 'Run.', replies: 0 }],
      ['a text turn after 2,000 messages', { prompt: 'Hi.', replies: 1000 }],
    ]) {
      const { ours, floor } = await overhead(worlds, scope, load);
      yield { work: `GSD provider: ${work}`, unit: 'ms', ours: ours.wall, floor: floor.wall };
      yield {
        work: `GSD provider: main-thread CPU added to ${work}`,
        ours: Math.max(ours.cpu - floor.cpu, 0.01),
        ...budget(10),
      };
    }
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}
