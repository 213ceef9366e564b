// Turns on a warm server in which the real Codex calls a host's tool, or meets its guard.
import assert from 'node:assert/strict';

import { startCodexServer } from 'codex-host';

import { interleave, SCALE } from '../measure.mjs';
import { AI_SDK, aiSdkOn } from '../turns/provider.mjs';
import { answered, codexPath, createStage, MODEL, rowOf } from '../turns/stage.mjs';
import { ourTools, providerTools } from '../turns/tools.mjs';

const TOOLS = 100 * SCALE;
const COMMANDS = 10 * SCALE;

/** What codex-host sets too, so that Codex does the same work for both. */
const lending = ({ url, bearerToken }) => ({
  mcp_servers: {
    host_tools: {
      url,
      http_headers: { Authorization: `Bearer ${bearerToken}` },
      required: true,
      default_tools_approval_mode: 'approve',
      omit_tools_from: ['deferred'],
    },
  },
});

async function toolsRow(stage, server) {
  const prompt = `call ${1000 * SCALE}`;
  const tools = ourTools(TOOLS);
  const provider = aiSdkOn(await stage.home());
  const lent = await providerTools(TOOLS);
  const contenders = {
    ours: async () => answered((await server.runTurn({ prompt, tools }, () => {})).text),
    peer: async () => void (await provider.run('persistent', prompt, lending(lent.config))),
  };
  const figures = await interleave(contenders, { rounds: 31, pauseMs: 60 });
  await Promise.all([lent.stop(), provider.close()]);
  return rowOf(`Warm server: a turn that calls one of ${TOOLS} tools`, figures, AI_SDK, { ratio: 1 });
}

async function guardRow(server) {
  const turn = { prompt: `writes ${COMMANDS}`, sandbox: 'workspace-write' };
  const contenders = {
    async ours() {
      let writes = 0;
      await server.runTurn({ ...turn, guard: (action) => void (writes += action.writes.length) });
      assert.equal(writes, COMMANDS);
    },
    floor: async () => answered((await server.runTurn(turn)).text),
  };
  const work = `A guard on ${COMMANDS} commands (floor: the same turn unguarded)`;
  return rowOf(work, await interleave(contenders, { rounds: 9, warmups: 1 }), undefined, { overFloor: 0.05 });
}

export default async function* () {
  const stage = await createStage();
  const server = await startCodexServer({ ...(await stage.home()).options, codexPath, model: MODEL });
  yield await toolsRow(stage, server);
  yield await guardRow(server);
  await server.close();
  await stage.close();
}
