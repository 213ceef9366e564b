import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { attemptOn, inHost, standIn } from '../support/faults.mjs';
import { processesOf, uniqueSleep } from '../support/processes.mjs';
import { THREAD_ID } from '../support/stand-in.mjs';
import { callsOf, heavyTest } from '../support/world.mjs';

describe('a Codex that misbehaves', () => {
  test('a missing binary says how to install it', async () => {
    const options = standIn(() => {});
    const { error } = await attemptOn({ ...options, codexPath: join(options.cwd, 'absent') });
    expect(error).toMatchObject({ category: 'not_installed', message: expect.stringMatching(/absent.*npm install/) });
  });

  test('an exit before the prompt is read is a crash with its stderr', async () => {
    const options = standIn(() => {
      console.error('out of cheese');
      process.exit(7);
    });
    const { error } = await attemptOn({ ...options, prompt: 'x'.repeat(5e6) });
    expect(error).toMatchObject({ category: 'crash', exitCode: 7, stderr: 'out of cheese' });
    expect(error.message).toMatch(/7.*out of cheese/);
  });

  test('exit 0 with no ending is a crash, and its open call gets a result', async () => {
    const { error, events } = await attemptOn(
      standIn(async ({ begin, item }) => {
        await begin();
        await item({ type: 'command_execution', command: 'ls' }, 'started');
      }),
    );
    expect(error).toMatchObject({ category: 'crash', exitCode: 0, threadId: THREAD_ID });
    expect(callsOf(events)).toMatchObject([{ name: 'Bash', result: { isError: true } }]);
  });

  test.each([true, false])('a descendant that holds stdout is killed (ending printed: %s)', async (ends) => {
    const sleep = uniqueSleep();
    const main = async ({ require, say, end }, data) => {
      require('node:child_process')
        .spawn('sh', ['-c', `exec ${data.command}`], { stdio: 'inherit', detached: true })
        .unref();
      if (data.ends) await say('Done.').then(end);
    };
    const { events } = await attemptOn(standIn(main, { command: sleep.command, ends }));
    expect(events.at(-1).type).toBe(ends ? 'completion' : 'error');
    await expect.poll(sleep.running).toBe(0);
  });

  test('a descendant that cannot be found, and writes for ever, does not hold the turn', async () => {
    const { error } = await attemptOn(
      standIn(({ require }) => {
        require('node:child_process').spawn('/usr/bin/yes', { stdio: 'inherit', detached: true, env: {} }).unref();
      }),
    );
    expect(error.category).toBe('crash');
  });

  test.each(['an abort', 'its own ending', 'closing stdout'])(
    'a Codex that ignores signals is killed after %s',
    async (moment) => {
      const main = async ({ require, begin, say, end }, when) => {
        for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => {});
        setInterval(() => {}, 1000);
        await begin();
        if (when === 'its own ending') await say('Done.').then(end);
        if (when === 'closing stdout') require('node:fs').closeSync(1);
      };
      const options = standIn(main, moment);
      const controller = new AbortController();
      const { result, error } = await attemptOn(
        { ...options, signal: controller.signal },
        () => moment === 'an abort' && controller.abort(),
      );

      const expected = { 'an abort': 'cancel', 'its own ending': 'stop', 'closing stdout': 'crash' };
      expect(result?.stopReason ?? error.category).toBe(expected[moment]);
      expect(processesOf(options)).toEqual([]);
    },
  );

  test('noise, CRLF, U+2028 and split characters change nothing', async () => {
    const { result, events } = await attemptOn(
      standIn(async ({ write, sleep }) => {
        await write('Welcome!\r\n\r\n[1]\n{"type":"future.event"}\n{"type":"item.completed"}\n');
        await write(Buffer.from([0xff, 0xfe, 10]));
        const line = Buffer.from(
          '{"type":"item.completed","item":{"id":"a","type":"agent_message","text":"é\u2028😀"}}\r\n',
        );
        await write(line.subarray(0, -14));
        for (const byte of line.subarray(-14)) await Promise.all([write(Buffer.of(byte)), sleep(5)]);
        await write('{"type":"turn.completed"}');
      }),
    );
    expect(result.text).toBe('é\u2028😀');
    expect(Object.values(result.usage)).toEqual([0, 0, 0, 0, 0]);
    expect(events.map(({ type }) => type)).toEqual(['notice', 'text_delta', 'text_end', 'completion']);
  });

  test('an item of an unknown kind is a tool call', async () => {
    const { events } = await attemptOn(
      standIn(async ({ item, end }) => {
        await item({ type: 'teleport', path: '/moon', text: 1, status: 'in_progress' }, 'started');
        await item({ type: 'teleport', path: '/moon', text: 1, status: 'failed' });
        await end();
      }),
    );
    expect(callsOf(events)).toMatchObject([
      { name: 'teleport', detail: '/moon', args: { text: 1 }, result: { isError: true } },
    ]);
  });

  test('of endless stderr only the tail is kept', async () => {
    const options = standIn(async ({ begin }) => {
      const block = 'noise noise noise\n'.repeat(1e4);
      for (let count = 0; count < 500; count++) await new Promise((resolve) => process.stderr.write(block, resolve));
      await begin();
      process.stderr.write('last words');
    });
    const { error } = await attemptOn(options);
    expect(error.stderr).toMatch(/last words$/);
    expect(error.stderr.length).toBeLessThanOrEqual(16_384);
  });

  test('a line over the limit ends the turn', async () => {
    const options = standIn(async ({ write }) => {
      for (const block = Buffer.alloc(1 << 20, 'x'); ;) await write(block);
    });
    const { error } = await attemptOn(options);
    expect(error).toMatchObject({ category: 'crash', message: expect.stringContaining('128 MiB') });
    expect(processesOf(options)).toEqual([]);
  });
});

describe('large output', () => {
  heavyTest('a 50 MB line arrives whole', async () => {
    const { events } = await attemptOn(
      standIn(async ({ item, end }) => {
        await item({ type: 'command_execution', command: 'cat', aggregated_output: 'line é\n'.repeat(6e6) });
        await end();
      }),
    );
    expect(callsOf(events)[0].text === 'line é\n'.repeat(6e6)).toBe(true);
  });

  heavyTest.each(['exec', 'server'])(
    '500 MB through a slow consumer grows the host by under 50 MB, on %s',
    async (transport) => {
      const flood = async ({ item, end, serve }) => {
        const command = { command: 'cat', aggregated_output: 'x'.repeat(100_000) };
        const repeat = async (send) => {
          for (let count = 0; count < 5000; count++) await send();
        };
        if (process.argv[2] === 'app-server') {
          return serve((notify) =>
            repeat(() => notify('item/completed', { item: { id: 'a', type: 'commandExecution', ...command } })),
          );
        }
        await repeat(() => item({ type: 'command_execution', ...command }));
        await end();
      };
      const answer = ({ say, end }) => say('Done.').then(() => end({ input_tokens: 1, output_tokens: 1 }));
      const consume = async (host, { firstTurn, options, isWarm }) => {
        // The price table is loaded once, by the first turn that has a cost.
        await host.runCodexTurn(firstTurn);
        const stream = isWarm
          ? (await host.startCodexServer({ ...options, prompt: undefined })).streamTurn(options)
          : host.streamCodexTurn(options);
        let [bytes, before, peak] = [0, 0, 0];
        for await (const event of stream) {
          before ||= process.memoryUsage.rss();
          if (event.type !== 'tool_result') continue;
          await new Promise((resolve) => setTimeout(resolve, bytes === 0 ? 2000 : 1));
          bytes += event.result.content[0].text.length;
          peak = Math.max(peak, process.memoryUsage.rss());
        }
        return { bytes, growth: peak - before };
      };
      const { bytes, growth } = await inHost(consume, {
        firstTurn: { ...standIn(answer), model: 'gpt-5.5' },
        options: { ...standIn(flood), transport },
        isWarm: transport === 'server',
      });
      expect(bytes).toBe(500e6);
      expect(growth).toBeLessThan(50e6);
    },
  );
});
