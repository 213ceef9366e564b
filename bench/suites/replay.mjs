// Recorded output, replayed by `cat`, so that only the reading of it is timed.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { runCodexTurn, streamCodexTurn } from 'codex-host';

import { interleave } from '../measure.mjs';
import { rowOf, SDK, sdkOn } from '../turns/stage.mjs';

const ASCII = 'src/index.ts:12: const answer = "forty-two";\n';
const NON_ASCII = 'Übersicht: 日本語のテキスト, привет 😀 "ok"\n';

/** For each size, a command with that many characters of output, and then a short message. */
function recording(sizes, text) {
  const lines = [{ type: 'thread.started', thread_id: crypto.randomUUID() }];
  for (const [index, size] of sizes.entries()) {
    const command = {
      id: `item_${index}`,
      type: 'command_execution',
      command: `/bin/bash -lc 'rg answer src/${index}'`,
    };
    const aggregated_output = text.repeat(Math.ceil(size / text.length));
    lines.push(
      { type: 'item.started', item: { ...command, aggregated_output: '', exit_code: null, status: 'in_progress' } },
      { type: 'item.completed', item: { ...command, aggregated_output, exit_code: 0, status: 'completed' } },
      { type: 'item.completed', item: { id: `message_${index}`, type: 'agent_message', text: text.repeat(3) } },
    );
  }
  lines.push({ type: 'turn.completed', usage: { input_tokens: 1, cached_input_tokens: 0, output_tokens: 1 } });
  return lines.map((line) => `${JSON.stringify(line)}\n`).join('');
}

const mixed = (count) =>
  Array.from({ length: count }, (_, index) => [80, 300, 1500, 200, 6000, 100, 40, 900, 150, 100_000][index % 10]);

async function counting(events, isResult) {
  let count = 0;
  for await (const event of events) count += isResult(event);
  return count;
}

export default async function* () {
  const cwd = mkdtempSync(join(tmpdir(), 'replay-'));
  const options = { codexPath: join(cwd, 'codex'), codexHome: cwd, cwd, transport: 'exec', prompt: 'Go.' };
  writeFileSync(options.codexPath, '#!/bin/sh\ncat >/dev/null\nexec cat "$0.jsonl"\n', { mode: 0o755 });
  const openSdk = sdkOn({ cwd }, options.codexPath);

  for (const [work, sizes, text = ASCII] of [
    ['mixed lines, 12 MB', mixed(1000)],
    ['mixed lines, 120 MB', mixed(10_000)],
    ['mixed lines, not ASCII, 20 MB', mixed(1000), NON_ASCII],
    ['mixed lines, not ASCII, 200 MB', mixed(10_000), NON_ASCII],
    ['30,000 small lines', Array(10_000).fill(80)],
    ['300,000 small lines', Array(100_000).fill(80)],
    ['one 5 MB line', [5e6]],
    ['one 50 MB line', [50e6]],
  ]) {
    writeFileSync(`${options.codexPath}.jsonl`, recording(sizes, text));
    const whole = (count) => assert.equal(count, sizes.length);
    const figures = await interleave(
      {
        async ours() {
          let count = 0;
          await runCodexTurn(options, ({ type }) => void (count += type === 'tool_result'));
          whole(count);
        },
        stream: async () => whole(await counting(streamCodexTurn(options), ({ type }) => type === 'tool_result')),
        peer: async () =>
          whole(await counting((await openSdk().runStreamed('Go.')).events, ({ item }) => item?.exit_code === 0)),
      },
      { rounds: 9, pauseMs: 30 },
    );
    yield rowOf(`Replay ${work}: main-thread CPU, callback`, figures, SDK, { ratio: 2 }, { key: 'cpu' });
    yield rowOf(
      `Replay ${work}: main-thread CPU, stream`,
      { ...figures, ours: figures.stream },
      SDK,
      { ratio: 2 },
      { key: 'cpu' },
    );
    yield rowOf(`Replay ${work}: wall`, figures, SDK, { ratio: 2 });
  }
  rmSync(cwd, { recursive: true });
}
