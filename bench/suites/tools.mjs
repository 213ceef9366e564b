// Whole turns in which real Codex calls a host's tool. The SDK has the MCP SDK's server beside it.
import assert from 'node:assert/strict';

import { runCodexTurn, startCodexServer } from 'codex-host';

import { bareServer as bareMcp, ourTools, providerServer, sdkServer, zodTools } from '../bridge/contenders.mjs';
import { interleave, TWICE_OR_FLOOR } from '../measure.mjs';
import { bareExec, bareServer } from '../turns/floor.mjs';
import { AI_SDK, aiSdkOn } from '../turns/provider.mjs';
import { answered, codexPath, createStage, MODEL, rowOf, sdkOn } from '../turns/stage.mjs';

const PEER = 'codex-sdk and MCP SDK';

/** What codex-host sets too, so that Codex does the same work for all. */
const lending = ({ url, token }) => ({
  mcp_servers: {
    host_tools: {
      url,
      http_headers: { Authorization: `Bearer ${token}` },
      required: true,
      default_tools_approval_mode: 'approve',
      omit_tools_from: ['deferred'],
    },
  },
});

export default async function* () {
  const stage = await createStage();
  const [home, warmHome, bareHome] = [await stage.home(), await stage.home(), await stage.home()];
  const [warm, bare] = [await startCodexServer({ ...warmHome.options, codexPath }), await bareServer(bareHome)];
  const provider = aiSdkOn(await stage.home());

  for (const [work, count, times, rounds] of [
    ['1 tool', 1, 10, 31],
    ['150 tools', 150, 10, 31],
    ['1,000 tools', 1000, 10, 21],
    ['a 1 MB tool result', 1, 1e5, 21],
    ['a 10 MB tool result', 1, 1e6, 11],
  ]) {
    const turn = { model: MODEL, prompt: `call ${times}`, tools: ourTools(count) };
    const tools = await zodTools(count);
    const [floor, lent] = [await bareMcp(count, { text: 'ten bytes ', times }), await providerServer(tools)];
    const ours = (run, options) => async () => {
      let length;
      const measure = ({ type, result }) => void (type === 'tool_result' && (length = result.content[0].text.length));
      answered((await run({ ...options, ...turn }, measure)).text);
      assert.equal(length, times * 10);
    };
    const figures = await interleave(
      {
        exec: ours(runCodexTurn, { ...home.options, codexPath, transport: 'exec' }),
        server: ours(warm.runTurn, { cwd: warmHome.cwd }),
        async peer() {
          const server = await sdkServer(tools, { session: true });
          answered((await sdkOn(home, codexPath, lending(server))().run(turn.prompt)).finalResponse);
          server.close();
        },
        serverPeer: async () => void (await provider.run('persistent', turn.prompt, lending(lent))),
        execFloor: () => bareExec(home, { prompt: turn.prompt, config: lending(floor) }),
        serverFloor: () => bare.runTurn({ prompt: turn.prompt, config: lending(floor) }),
      },
      { rounds, warmups: 1, pauseMs: 60 },
    );
    await Promise.all([floor.close(), lent.close()]);
    const { exec, server, peer, serverPeer, execFloor, serverFloor } = figures;
    yield rowOf(`exec: a turn with ${work}`, { ours: exec, peer, floor: execFloor }, PEER, TWICE_OR_FLOOR);
    yield rowOf(
      `Server: a turn with ${work}`,
      { ours: server, peer: serverPeer, floor: serverFloor },
      AI_SDK,
      TWICE_OR_FLOOR,
    );
    yield rowOf(`exec: a turn with ${work}, main-thread CPU`, { ours: exec, peer }, PEER, { ratio: 2 }, { key: 'cpu' });
  }
  await Promise.all([warm.close(), bare.close(), provider.close()]);
  await stage.close();
}
