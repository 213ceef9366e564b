import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { say, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { inHost, startHost } from '../support/faults.mjs';
import { processes, processesOf, uniqueSleep } from '../support/processes.mjs';
import { createWorld, models, transports } from '../support/world.mjs';

const never = () => new Promise(() => {});
const isFirstRequest = ({ input }) => !input.some(({ type }) => type?.endsWith('_output'));
const daemon = (command) => `perl -MPOSIX -e 'setsid; exec @ARGV' ${command} </dev/null >/dev/null 2>&1 &`;

async function hostTurn(host, { options, turn, isWarm }) {
  return isWarm ? (await host.startCodexServer(options)).runTurn(turn) : host.runCodexTurn({ ...options, ...turn });
}

describe.each(transports)('%s', (transport) => {
  const isWarm = transport === 'server';

  async function worldOf(script, codex) {
    const world = await createWorld(transport, script, codex);
    const inAHost = (turn) => ({ options: world.options, turn: { prompt: 'Go.', model: 'gpt-5.5', ...turn }, isWarm });
    return { ...world, inAHost };
  }

  describe.skipIf(process.platform !== 'linux')("the sandbox's placeholders", () => {
    const PLACEHOLDERS = ['.agents', '.aws', '.codex', '.git', 'STATE.md'];
    const confined = { sandbox: 'workspace-write', protectedPaths: ['STATE.md'], timeouts: { graceMs: 20_000 } };

    async function sleepingWorld({ command } = models[1]) {
      const sleeper = uniqueSleep();
      const world = await worldOf((body) => (isFirstRequest(body) ? [command(sleeper.command)] : never()));
      async function start(turn) {
        const controller = new AbortController();
        const before = sleeper.running();
        const running = world.run({ ...confined, ...turn, signal: controller.signal });
        await expect.poll(sleeper.running).toBe(before + 1);
        return () => (controller.abort(), running);
      }
      return { ...world, sleeper, start, files: () => readdirSync(world.home.cwd).sort() };
    }

    test.each(transport === 'default' ? models : [models[1]])('go with an abort, on $name', async (model) => {
      const { start, files } = await sleepingWorld(model);
      const abort = await start({ model: model.model });
      expect(files()).toEqual(PLACEHOLDERS);
      await abort();
      expect(files()).toEqual([]);
    });

    test('are gone when a turn returns that left a command running', async () => {
      const sleeper = uniqueSleep();
      const { run, home } = await worldOf([[shell(sleeper.command, { yield_time_ms: 500 })], [say('Done.')]]);
      await run(confined);
      expect(readdirSync(home.cwd)).toEqual([]);
    });

    test('go with a killed host', async () => {
      const { inAHost, sleeper, files } = await sleepingWorld();
      const host = startHost(hostTurn, inAHost(confined));
      await expect.poll(sleeper.running).toBe(1);
      expect(files()).toEqual(PLACEHOLDERS);
      host.kill('SIGKILL');
      await expect.poll(files).toEqual([]);
    });

    test("stay while another turn needs them, and the user's own empty files stay for good", async () => {
      const { start, files, home } = await sleepingWorld();
      mkdirSync(join(home.cwd, '.aws'));
      writeFileSync(join(home.cwd, 'STATE.md'), '');
      const abortFirst = await start();
      const abortSecond = await start();

      await abortFirst();
      expect(files()).toEqual(PLACEHOLDERS);
      writeFileSync(join(home.cwd, '.agents', 'mine.md'), 'Mine.');
      await abortSecond();
      expect(files()).toEqual(['.agents', '.aws', 'STATE.md']);
    });
  });

  describe.skipIf(process.platform === 'win32')('a process that left its group', () => {
    const MCP_SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, method } = JSON.parse(line);
      const hello = { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: { initialize: hello, 'tools/list': { tools: [] } }[method] ?? {} }));
    })`;

    /** Starts one sleep from the user's MCP server, one from the host's, and one from a command. */
    async function strayWorld(finish) {
      const sleeper = uniqueSleep();
      const args = ['-c', `${daemon(sleeper.command)} exec "$0" -e "$1"`, process.execPath, MCP_SERVER];
      const settings = `[shell_environment_policy]\ninclude_only = ["PATH"]\n[mcp_servers.users]\ncommand = "sh"\nargs = ${JSON.stringify(args)}\n`;
      const areRunning = () => expect.poll(sleeper.running).toBe(3);
      const world = await worldOf(
        (body) => (isFirstRequest(body) ? [shell(`${daemon(sleeper.command)} sleep 0.2`)] : finish()),
        { editConfig: (config) => config + settings },
      );
      const turn = { sandbox: 'danger-full-access', mcpServers: { hosts: { command: 'sh', args } } };
      return { ...world, sleeper, turn, areRunning };
    }

    test('ends with its turn', async () => {
      let finish;
      const finished = new Promise((resolve) => (finish = resolve));
      const { run, turn, sleeper, areRunning } = await strayWorld(() => finished);
      const running = run(turn);
      await areRunning();
      finish([say('Done.')]);
      await running;
      await expect.poll(sleeper.running).toBe(0);
    });

    test('ends with a killed host', async () => {
      const { inAHost, turn, sleeper, areRunning } = await strayWorld(never);
      const host = startHost(hostTurn, inAHost(turn));
      await areRunning();
      host.kill('SIGKILL');
      await expect.poll(sleeper.running).toBe(0);
    });
  });

  test.skipIf(process.platform === 'win32')("the user's notify finishes, and nobody waits for it", async () => {
    // It goes on only when the test says so, which is after the host has exited.
    const script = 'cd "$HOME"; (until [ -e go ]; do sleep 0.05; done; printf %s "$0" >part; mv part notified) &';
    const { inAHost, home } = await worldOf([[say('Done.')]], {
      editConfig: (config) => `notify = ${JSON.stringify(['sh', '-c', script])}\n${config}`,
    });
    expect((await inHost(hostTurn, inAHost())).text).toBe('Done.');
    const isCodex = ({ argv, env }) => env.includes(home.codexHome) && /codex (exec|app-server)/.test(argv);
    if (!isWarm) await expect.poll(() => processes().filter(isCodex)).toEqual([]);

    writeFileSync(join(home.env.HOME, 'go'), '');
    const notified = join(home.env.HOME, 'notified');
    await expect.poll(() => existsSync(notified)).toBe(true);
    expect(JSON.parse(readFileSync(notified))).toMatchObject({ 'last-assistant-message': 'Done.' });
    if (!isWarm) await expect.poll(() => processesOf(home)).toEqual([]);
  });
});
