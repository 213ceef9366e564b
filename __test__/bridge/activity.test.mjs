// The activity log of real turns, read back from the disk.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

import { call, say, shell, think } from 'codex-host/testing';
import { describe, expect, onTestFinished, test } from 'vitest';

import { callsOf, createWorld, providersOf, transports } from '../support/world.mjs';
import { add, tool } from './client.mjs';

const done = [say('done')];
const hostCall = (name, args = {}) => call(name, args, { namespace: 'mcp__host_tools' });
const logIn = (world, name = 'unit') => ({ dir: join(world.home.root, 'activity'), name });
const assistant = (part) => ({ role: 'assistant', content: [part] });

/** Fails unless the file is whole lines of JSON. */
function entriesOf(path) {
  const lines = readFileSync(path, 'utf8').split('\n');
  expect(lines.pop()).toBe('');
  return lines.map((line) => JSON.parse(line));
}

const messagesOf = (path) => entriesOf(path).flatMap(({ type, message }) => (type === 'message' ? [message] : []));

/** Runs `body` in a host process of its own, where `run(options)` runs a turn of `world`. */
function startHost(world, body, launcher = []) {
  const script = `
    import { runCodexTurn, startCodexServer } from 'codex-host';
    const base = ${JSON.stringify({ ...world.options, model: 'gpt-5.5', prompt: 'Go.' })};
    const server = ${world.server ? 'await startCodexServer({ ...base, prompt: undefined })' : 'undefined'};
    const run = (options, onEvent) => (server?.runTurn ?? runCodexTurn)({ ...base, ...options }, onEvent);
    ${body}
    await server?.close();`;
  const [program, ...args] = [...launcher, process.execPath, '--input-type=module', '-e', script];
  const host = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void host.kill('SIGKILL'));
  return host;
}

describe.each(transports)('%s', (transport) => {
  test("a turn is logged in GSD's names and shapes, for its owner alone", async () => {
    const first = [think('Adding.'), say('Let me add\ntwo numbers.'), hostCall('add', { a: 1, b: 2 })];
    const world = await createWorld(transport, [first, done]);
    const activityLog = logIn(world, 'execute-task-M001/S01/T01');
    const { activityLogPath, events } = await world.run({ tools: [add], activityLog });

    expect(activityLogPath).toBe(join(activityLog.dir, '001-execute-task-M001-S01-T01.jsonl'));
    expect(statSync(activityLogPath).mode & 0o777).toBe(0o600);
    const [{ id }] = callsOf(events);
    expect(messagesOf(activityLogPath)).toEqual([
      assistant({ type: 'thinking', thinking: 'Adding.' }),
      assistant({ type: 'text', text: 'Let me add\ntwo numbers.' }),
      assistant({ type: 'toolCall', name: 'add', id, arguments: { a: 1, b: 2 } }),
      {
        role: 'toolResult',
        toolCallId: id,
        toolName: 'add',
        isError: false,
        content: [{ type: 'text', text: 'sum=3' }],
      },
      assistant({ type: 'text', text: 'done' }),
    ]);
    expect(entriesOf(activityLogPath).at(-1)).toMatchObject({ type: 'completion', stopReason: 'stop' });
  });

  test('a name cannot leave the folder', async () => {
    const world = await createWorld(transport, [done]);
    const activityLog = logIn(world, '/../../out');
    await world.run({ activityLog });
    expect(readdirSync(activityLog.dir)).toEqual(['001--..-..-out.jsonl']);
  });

  test('the log holds no gateway key', async () => {
    const key = 'sk-test-0123456789abcdef';
    const world = await createWorld(transport, [[hostCall('leak')], done]);
    const providers = providersOf(world.gateway, { env_key: 'KEY' });
    const turn = { providers, env: { KEY: key }, tools: [tool('leak', () => `key=${key}`)], activityLog: logIn(world) };
    const log = readFileSync((await world.run(turn)).activityLogPath, 'utf8');
    expect(log).toContain('key=[redacted]');
    expect(log).not.toContain(key);
  });

  test('a log that cannot be created is a warning, and the turn goes on', async () => {
    const world = await createWorld(transport, [done]);
    const activityLog = logIn(world);
    writeFileSync(activityLog.dir, 'a file in the way');
    const { text, events, activityLogPath } = await world.run({ activityLog });
    expect([text, activityLogPath]).toEqual(['done', undefined]);
    expect(events).toContainEqual({
      type: 'notice',
      kind: 'warning',
      message: expect.stringContaining('activity log'),
    });
  });

  test('a write that fails halfway is a warning and leaves no half line', async () => {
    const world = await createWorld(transport, [[hostCall('flood')], done]);
    const activityLog = logIn(world);
    const body = `
      const tools = [{ name: 'flood', description: '', inputSchema: {}, execute: () => 'x'.repeat(9e6) }];
      const onEvent = (event) => event.type === 'notice' && console.log(event.message);
      console.log((await run({ tools, ephemeral: true, activityLog: ${JSON.stringify(activityLog)} }, onEvent)).text);`;
    // Files may grow to 8,000 blocks: enough for Codex, and too little for the result.
    const host = startHost(world, body, ['sh', '-c', 'ulimit -f 8000 && exec "$@"', 'sh']);
    expect(await text(host.stdout)).toMatch(/activity log cannot be written.*\ndone\n$/);
    expect(messagesOf(join(activityLog.dir, '001-unit.jsonl'))).toMatchObject([assistant({ name: 'flood' })]);
  });

  test('after SIGKILL of the host mid-turn, the log holds every finished entry as whole lines', async () => {
    const world = await createWorld(transport, [
      [say('First.'), shell('echo one')],
      [say('Second.'), hostCall('die')],
    ]);
    const activityLog = logIn(world);
    const body = `
      const tools = [{ name: 'die', description: '', inputSchema: {}, execute: () => process.kill(process.pid, 9) }];
      await run({ tools, activityLog: ${JSON.stringify(activityLog)} });`;
    expect(await once(startHost(world, body), 'exit')).toEqual([null, 'SIGKILL']);
    expect(messagesOf(join(activityLog.dir, '001-unit.jsonl'))).toMatchObject([
      assistant({ text: 'First.' }),
      assistant({ name: 'Bash', arguments: { command: expect.stringContaining('echo one') } }),
      { role: 'toolResult', toolName: 'Bash', isError: false, content: [{ text: 'one\n' }] },
      assistant({ text: 'Second.' }),
      assistant({ name: 'die' }),
    ]);
  });
});

test('fifty concurrent writers in five processes get fifty files', async () => {
  // Each turn is held until all have begun, and then says which one it is.
  const held = [];
  const world = await createWorld('server', async ({ input }) => {
    await new Promise((release) => held.push(release) === 50 && held.forEach((each) => each()));
    return [say(input.at(-1).content[0].text)];
  });
  const { dir } = logIn(world);
  const body = `
    const names = Array.from({ length: 10 }, (_, index) => (index < 5 ? 'same' : process.pid + '.' + index));
    const turn = (name) => run({ prompt: name, ephemeral: true, activityLog: { dir: ${JSON.stringify(dir)}, name } });
    await Promise.all(names.map(turn));`;
  const exits = await Promise.all(Array.from({ length: 5 }, () => once(startHost(world, body), 'exit')));
  expect(exits.map(([code]) => code)).toEqual([0, 0, 0, 0, 0]);

  const files = readdirSync(dir).toSorted();
  expect(files.map((file) => Number.parseInt(file))).toEqual(Array.from({ length: 50 }, (_, index) => index + 1));
  for (const file of files) {
    expect(messagesOf(join(dir, file))).toEqual([assistant({ type: 'text', text: file.slice(4, -'.jsonl'.length) })]);
  }
});
