// What needs no second machine. `npm run test:executor` has the rest.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough, Duplex } from 'node:stream';

import { checkCodex, runCodexTurn } from 'codex-host';
import { say, shell } from 'codex-host/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { createShell } from '../cli/command.mjs';
import { processes, processesOf } from '../support/processes.mjs';
import { callsOf, createWorld, transports } from '../support/world.mjs';
import { nearbyMachine } from './nearby.mjs';

const askPlace = (_, index) => [index % 2 ? say('Done.') : shell('echo ${PLACE-here}')];
const DOWN = { command: 'sh', args: ['-c', 'echo "No route to the box." >&2; exit 255'] };

async function atAnAddress(machine, token) {
  const auth = ['--ws-auth', 'capability-token', '--ws-token-sha256', createHash('sha256').update(token).digest('hex')];
  const { stdout } = machine.start(['exec-server', '--listen', 'ws://127.0.0.1:0', ...auth]);
  const [url] = await once(createInterface(stdout), 'line');
  return url;
}

/** An executor that keeps all that is sent to `machine`. */
function tapped(machine) {
  const streams = [];
  const ended = vi.fn();
  let sent = '';
  async function executor() {
    const [far, tap] = [machine.stream(), new PassThrough()];
    tap.on('data', (chunk) => (sent += chunk)).pipe(far);
    streams.push(far);
    const near = Duplex.from({ readable: far, writable: tap });
    const end = near.end.bind(near);
    near.end = (...args) => (ended(), end(...args));
    return near;
  }
  return { executor, streams, ended, sent: () => sent };
}

describe.runIf(process.platform === 'linux')('an executor', () => {
  test.each(transports.filter((wire) => wire !== 'server'))(
    'on %s, a thread that began behind a command never goes on here',
    async (wire) => {
      const { run, fail, gateway } = await createWorld(wire, askPlace);
      const { events, threadId } = await run({ executor: (await nearbyMachine()).command });
      expect(callsOf(events)[0].text).toBe('there\n');

      // An ephemeral resume is a fork.
      for (const ephemeral of [false, true]) {
        expect(await fail({ threadId, ephemeral })).toMatchObject({
          category: 'session',
          message: expect.stringContaining('executor'),
        });
      }
      expect(gateway.requests).toHaveLength(2);
    },
  );

  test('a function is called again after its stream breaks, and no key or variable is sent', async () => {
    const machine = await nearbyMachine();
    const { executor, streams, ended, sent } = tapped(machine);
    const env = { GW_KEY: 'the-gateways-key', OPENAI_API_KEY: 'the-login' };
    const editConfig = (config) => `${config}env_key = "GW_KEY"\n`;
    const { run, home, server } = await createWorld('server', askPlace, { executor, env, editConfig });
    const first = await run({ guard: () => {}, env: { GIVEN: 'on-purpose' } });
    streams[0].destroy(new Error('The cable broke.'));
    // A turn that starts before the core has heard of the cut is itself cut.
    await expect.poll(() => ended).toHaveBeenCalled();
    const leftThere = () => processes().filter(({ env }) => env.includes(machine.home.root));
    await expect.poll(leftThere).toEqual([]);
    const { events } = await run({ threadId: first.threadId });
    await server.close();
    await expect.poll(leftThere).toEqual([]);

    expect(events.filter(({ type }) => type === 'notice')).toMatchObject([
      { kind: 'retry', message: expect.stringContaining('cable broke') },
    ]);
    expect([callsOf(events)[0].text, streams.length]).toEqual(['there\n', 2]);
    expect(sent()).toContain('on-purpose');
    for (const text of [env.GW_KEY, env.OPENAI_API_KEY, home.env.HOME, process.env.PATH, '127.0.0.1:'])
      expect(sent()).not.toContain(text);
  });

  test("no value of the server's env or of process.env is sent, unless sendEnv names it", async () => {
    onTestFinished(() => vi.unstubAllEnvs());
    const { executor, sent } = tapped(await nearbyMachine());
    const settings = { executor, env: { TENANT_B: 'another-threads-key' } };
    const { run, options } = await createWorld('server', askPlace, settings);
    vi.stubEnv('OF_THE_HOST', 'only-inherited');
    vi.stubEnv('CHOSEN_TOKEN', 'chosen-by-name');
    await run();
    await run({ env: { ...options.env, A: 'beside-the-servers' } });
    await run({ env: { ...process.env, A: 'beside-the-hosts' } });
    const { events } = await run({ env: { TENANT_B: 'another-threads-key', OF_THE_HOST: 'only-inherited' } });
    const single = await createWorld('default', askPlace, { executor });
    await single.run({ env: { ...process.env, ...single.home.env, A: 'in-one-turn' } });

    for (const text of ['another-threads-key', 'only-inherited', 'chosen-by-name', process.env.PATH])
      expect(sent()).not.toContain(text);
    expect(events.filter(({ type }) => type === 'notice')).toMatchObject([
      { message: expect.stringMatching(/do not get OF_THE_HOST, TENANT_B, .* sendEnv/) },
    ]);
    await single.run({ sendEnv: ['CHOSEN_TOKEN'] });
    for (const text of ['beside-the-servers', 'beside-the-hosts', 'in-one-turn', 'chosen-by-name'])
      expect(sent()).toContain(text);
  });

  test('an address takes its token, and the CLI takes both', async () => {
    const url = await atAnAddress(await nearbyMachine(), 'the-right-token');
    const { cli, fail } = await createShell(askPlace);
    const flags = ['run', '-m', 'gpt-5.5', '--json', '--executor', url, '--executor-token-env', 'TOKEN', 'Go.'];
    const { stdout, status } = await cli(flags, { env: { TOKEN: 'the-right-token' } });
    expect([status, stdout]).toEqual([0, expect.stringContaining('"there\\n"')]);

    const refused = await fail({ executor: { url, token: 'the-wrong-token' } });
    expect(refused).toMatchObject({ category: 'config', message: expect.stringContaining('refuses the token') });
  });

  test('our port needs a token, which is in no argv and reaches no command', async () => {
    const replies = [[shell('env')], [say('Done.')]];
    const { run, home, server } = await createWorld('server', replies, { executor: (await nearbyMachine()).command });
    const { events } = await run({ inheritEnv: 'all' });
    const variables = processesOf(home).map(({ env }) => env);
    const [, origin, token] = /CODEX_EXEC_SERVER_URL=ws(\S+)\/(\w{32})/.exec(variables.join(' '));
    const headers = {
      connection: 'Upgrade',
      upgrade: 'websocket',
      'sec-websocket-version': '13',
      'sec-websocket-key': 'dGhlIHNhbXBsZSBub25jZQ==',
    };
    const knock = async () => (await once(get(`http${origin}/`, { headers }), 'response'))[0].statusCode;

    expect(await knock()).toBe(401);
    expect(JSON.stringify([events, processes().map(({ argv }) => argv)])).not.toContain(token);
    await server.close();
    await expect(knock()).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  });

  test.each(transports)('on %s, one that is down fails before any request', async (wire) => {
    const { fail, gateway } = await createWorld(wire, askPlace, { executor: DOWN });
    expect(await fail()).toMatchObject({
      code: 'executor_unavailable',
      retryable: true,
      exitCode: 255,
      stderr: 'No route to the box.',
      message: expect.stringContaining('No route to the box.'),
    });
    expect(gateway.requests).toEqual([]);
  });

  test('what cannot work is refused by name', async () => {
    const { fail, home, gateway } = await createWorld('default', [[shell('touch ran')], [say('Done.')]]);
    const executor = (await nearbyMachine()).command;
    const greeting = { id: 'codex-host-1', result: { environmentInfo: { executorVersion: '0.150.0' } } };
    const tooOld = { command: 'sh', args: ['-c', `read _; echo Welcome.; echo '${JSON.stringify(greeting)}'; read _`] };
    const cases = [
      [{ executor: { command: 'ssh box codex' } }, /was not found/],
      [{ executor: () => Promise.reject(new Error('No sandbox is free.')) }, /No sandbox is free/],
      [{ executor: () => 'a string' }, /must give a Duplex/],
      [{ executor: tooOld }, /needs Codex 0.169.0 or newer, and has 0.150.0/],
      [{ executor, cwd: '/no/such/folder' }, /not a folder on the executor's machine/],
    ];
    for (const [options, message] of cases) expect((await fail(options)).message).toMatch(message);
    writeFileSync(join(home.codexHome, 'environments.toml'), '');
    expect((await fail({ executor })).message).toMatch(/environments.toml/);
    expect([gateway.requests, existsSync(join(home.cwd, 'ran'))]).toEqual([[], false]);
  });

  test.each(
    [null, 'ssh box', ['ssh', 'box'], {}, { command: 'ssh', url: 'ws://box' }, { url: 'https://box' }].map((it) => [
      it,
    ]),
  )('%j is no executor', async (executor) => {
    await expect(runCodexTurn({ prompt: 'Go.', executor })).rejects.toMatchObject({
      name: 'TypeError',
      message: expect.stringContaining('`executor'),
    });
  });

  test('checkCodex and doctor try the link, its Codex and its sandbox', async () => {
    const { options, cli } = await createShell(askPlace);
    const { ok, checks } = await checkCodex({ ...options, executor: (await nearbyMachine()).stream });
    expect([ok, ...checks.slice(-2)]).toMatchObject([
      true,
      { id: 'executor', message: expect.stringMatching(/its Codex \d+\.\d+/) },
      { id: 'sandbox', message: expect.stringContaining("executor's sandbox starts") },
    ]);

    const { status, stdout } = await cli(['doctor', '--executor', DOWN.args[1]]);
    expect([status, stdout]).toEqual([1, expect.stringMatching(/✗ executor .*No route to the box/)]);
  });
});
