// What a guard adds to a turn of real Codex.
import assert from 'node:assert/strict';

import { runCodexTurn } from 'codex-host';
import { createQuietHome, say, shell, startGateway } from 'codex-host/testing';

import { ourTools } from '../bridge/contenders.mjs';
import { interleave } from '../measure.mjs';
import { codexPath, MODEL } from '../turns/stage.mjs';

const WRITE = 'echo done > out.txt';

/** How a model writes a file. */
const heredoc = (kB) => `cat > out.txt <<'EOF'\n${'const answer = "forty-two"; // one line\n'.repeat(kB * 25)}EOF`;

/** The most that there can be to parse. */
const script = (kB) => `${'true word; '.repeat(kB * 90)}${WRITE}`;

async function guardRow(name, commands, rounds, tools) {
  let replies;
  const gateway = await startGateway(() => [replies.shift()]);
  const home = await createQuietHome(gateway);
  const turn = (lent) => {
    replies = [...commands.map((command) => shell(command)), say('done')];
    gateway.requests.length = 0;
    return runCodexTurn({
      ...home.options,
      codexPath,
      model: MODEL,
      sandbox: 'workspace-write',
      prompt: 'go',
      ...lent,
    });
  };
  const figures = await interleave(
    {
      plain: async () => void (await turn({ tools })),
      async guarded() {
        let writes = 0;
        await turn({ tools, guard: (action) => void (writes += action.writes.length) });
        assert.equal(writes, commands.length);
      },
    },
    { rounds, warmups: 1 },
  );
  await Promise.all([gateway.close(), home.remove()]);
  const work = `Guard: ${name} (floor: the same turn unguarded)`;
  return { work, unit: 'ms', ours: figures.guarded.wall, floor: figures.plain.wall, target: { overFloor: 0.05 } };
}

export default async function* () {
  yield await guardRow('30 commands', Array(30).fill(WRITE), 9);
  yield await guardRow('one short command', [WRITE], 31);
  // With a tool lent, Codex connects to the bridge in both turns, and what is left is the cost of the command's length.
  for (const kB of [10, 100]) {
    yield await guardRow(`a ${kB} kB heredoc, tools lent`, [heredoc(kB)], 31, ourTools(1));
    yield await guardRow(`a ${kB} kB script of tiny commands, tools lent`, [script(kB)], 31, ourTools(1));
  }
}
