import { describe, expect } from 'vitest';

import { standIn } from '../support/faults.mjs';
import { wires } from '../support/world.mjs';
import { cappedTest, inCappedHost, MiB } from './capped.mjs';

/** Prints a command's result as one line of `bytes`, whose `field` holds `unit` over and over. */
async function printLine(
  { write, emit, say, end, serve },
  { bytes, unit = 'x', around = ['"', '"'], field = 'aggregated_output' },
) {
  async function print(before, after) {
    const head = `${before}{"id":"a","type":"command_execution","command":"cat","${field}":${around[0]}`;
    const tail = `${around[1]}}${after}`;
    const block = Buffer.alloc(1 << 20, unit);
    await write(head);
    for (let left = bytes - head.length - tail.length; left > 0; left -= block.length) {
      await write(block.subarray(0, left));
    }
    await write(`${tail}\n`);
  }
  if (process.argv[2] === 'exec')
    return print('{"type":"item.completed","item":', '}')
      .then(() => say('Done.'))
      .then(() => end());
  const turn = { id: 'turn', status: 'completed' };
  async function play({ id, params: { threadId } }) {
    await emit({ id, result: { turn } });
    await print(`{"method":"item/completed","params":{"threadId":"${threadId}","turnId":"turn","item":`, '}}');
    const item = { id: 'm', type: 'agentMessage', text: 'Done.' };
    await emit({ method: 'item/completed', params: { threadId, turnId: 'turn', item } });
    await emit({ method: 'turn/completed', params: { threadId, turn } });
  }
  serve(undefined, (message) => message.method === 'turn/start' && play(message));
}

async function measureTurn(host, { options, transport, promptBytes }) {
  const server = transport === 'server' ? await host.startCodexServer({ ...options, prompt: undefined }) : undefined;
  const prompt = promptBytes ? 'x'.repeat(promptBytes) : options.prompt;
  const sizes = [];
  const listen = ({ result }) => result && sizes.push(result.content[0].text.length);
  const ending = await (server?.runTurn ?? host.runCodexTurn)({ ...options, prompt }, listen).catch((error) => error);
  const { text, stopReason, category, message, stderr } = ending;
  return { sizes, text, stopReason, category, message, stderrLength: stderr?.length };
}

describe.each(wires)('on %s', (transport) => {
  const turnOn = (caps, main, data, more) =>
    inCappedHost(caps, measureTurn, { options: { ...standIn(main, data), transport }, transport, ...more });

  cappedTest('a line of exactly 128 MiB arrives', async () => {
    const { sizes, stopReason } = await turnOn({ memoryMiB: 1280 }, printLine, { bytes: 128 * MiB });
    expect(stopReason).toBe('stop');
    expect(sizes[0]).toBeGreaterThan(128 * MiB - 300);
  });

  const tooLong = { category: 'crash', message: expect.stringContaining('128 MiB') };

  cappedTest(`a longer line ${transport === 'exec' ? 'ends the turn' : 'has its text cut'}`, async () => {
    const ending = await turnOn({ memoryMiB: 1280 }, printLine, { bytes: 130 * MiB });
    const cut = { stopReason: 'stop', sizes: [expect.closeTo(128 * MiB, -6)] };
    expect(ending).toMatchObject(transport === 'exec' ? tooLong : cut);
  });

  cappedTest('a line of a terabyte ends the turn', async () => {
    expect(await turnOn({}, printLine, { bytes: 2 ** 40 })).toMatchObject(tooLong);
  });

  cappedTest('a line that is nested a million deep does not overflow the stack', async () => {
    const line = { bytes: MiB, field: 'extra', unit: '[', around: ['', ''] };
    expect(await turnOn({}, printLine, line)).toMatchObject({ stopReason: 'stop', sizes: [] });
  });

  // The event and its item are two levels, and a server's envelope is a third.
  for (const [depth, count] of [
    [127, 1],
    [129, 0],
  ]) {
    cappedTest(`a line that is nested ${depth} deep gives ${count} results`, async () => {
      const levels = depth - (transport === 'exec' ? 2 : 3);
      const line = { bytes: 1000, field: 'extra', unit: ' ', around: ['['.repeat(levels), ']'.repeat(levels)] };
      expect((await turnOn({}, printLine, line)).sizes).toHaveLength(count);
    });
  }

  cappedTest('of 600 MiB on stderr, 16 KiB are kept', async () => {
    const shout = ({ require, serve }) => {
      function run() {
        require('node:child_process').execSync('yes | head -c 600M >&2', { stdio: 'inherit' });
        process.exit(1);
      }
      return process.argv[2] === 'exec' ? run() : serve(run);
    };
    const { category, stderrLength } = await turnOn({}, shout);
    expect(category).toBe('crash');
    expect(stderrLength).toBeLessThanOrEqual(16 * 1024);
  });

  cappedTest('a prompt of 32 MiB arrives whole', async () => {
    const count = async ({ require, say, end, serve }) => {
      if (process.argv[2] === 'exec') return say(String(require('node:fs').readFileSync(0).length)).then(() => end());
      serve((notify, { input }) =>
        notify('item/completed', { item: { id: 'a', type: 'agentMessage', text: String(input[0].text.length) } }),
      );
    };
    const { text } = await turnOn({ memoryMiB: 768 }, count, undefined, { promptBytes: 32 * MiB });
    expect(text).toBe(String(32 * MiB));
  });
});

cappedTest('a check stops reading a Codex that prints without end', async () => {
  const options = standIn(async ({ write }) => {
    for (const block = Buffer.alloc(1 << 20, 'x'); ;) await write(block);
  });
  const message = await inCappedHost({}, (host, data) => host.listCodexModels(data).catch(String), {
    ...options,
    prompt: undefined,
  });
  expect(message).toMatch(/more than 64 MiB|within 10 seconds/);
});
