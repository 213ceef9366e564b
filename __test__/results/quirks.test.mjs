// Gateways, models and settings that do the unexpected still give a true turn.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { code, say, sendEvent, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { listeningPorts } from '../support/processes.mjs';
import { callsOf, createWorld, observe, wires } from '../support/world.mjs';

/** Codex talks to its built-in provider by itself, without the relay. */
const direct = {
  editConfig: (config) => config.replace('model_provider = "gw"\n', ''),
  env: { CODEX_API_KEY: 'a-key-for-tests' },
};

function replyWithoutUsage(response, items) {
  for (const [output_index, item] of items.entries())
    sendEvent(response, 'response.output_item.done', { output_index, item });
  sendEvent(response, 'response.completed', { response: { id: 'resp' } });
  response.end();
}

describe.each(wires)('%s', (transport) => {
  test.each([
    ['relayed', {}],
    ['direct', direct],
  ])(
    'a %s gateway that reports no usage keeps the limit on silence, and its empty reply is named',
    async (_, setting) => {
      const replies = [[], [shell('true')]];
      const script = (__, index, response) => replies[index] && replyWithoutUsage(response, replies[index]);
      const { fail } = await createWorld(transport, script, setting);
      expect((await fail()).code).toBe('empty_reply');
      expect((await fail({ timeouts: { modelMs: 3000 } })).code).toBe('model_timeout');
    },
  );

  test("a call that repeats a background command's id is a call of its own", async () => {
    const same = (...command) => [{ ...shell(...command), call_id: 'call_0' }];
    const replies = [same('sleep 600', { yield_time_ms: 250 }), same('echo second'), [say('Done.')]];
    const { run } = await createWorld(transport, replies);
    expect(callsOf((await run()).events)).toMatchObject([
      { detail: 'sleep 600', result: { isError: true } },
      { detail: 'echo second', text: 'second\n' },
    ]);
  });

  test("a user's RUST_LOG never hides a denied command", async () => {
    const { run, fail, home } = await createWorld(transport, [[shell('echo x > a')], [say('Done.')]], {
      env: { RUST_LOG: 'myapp=warning' },
    });
    expect(callsOf((await run({ sandbox: 'read-only' })).events)).toMatchObject([{ result: { isError: true } }]);
    writeFileSync(join(home.codexHome, '.env'), 'RUST_LOG=warn\n');
    expect(await fail()).toMatchObject({ category: 'config', message: expect.stringContaining('RUST_LOG') });
  });
});

test("on exec, a command that prints an old log of Codex's adds no call and no token", async () => {
  const { run, home } = await createWorld('exec', [[shell('cat old.log')], [say('Done.')]], direct);
  const time = '2020-01-01T00:00:00.000Z';
  const record = `${time}  INFO codex_otel.log_only: event.name="codex.sse_event" input_token_count=5000`;
  writeFileSync(join(home.cwd, 'old.log'), `${record} event.timestamp=${time} conversation.id=old\n`.repeat(3));
  const { events, usage } = await run();
  expect([callsOf(events).length, usage.inputTokens]).toEqual([1, 200]);
});

test('what a script of an earlier turn goes on to do shows in the turn that runs', async () => {
  const script = `// @exec: {"yield_time_ms": 100}
    await new Promise((resolve) => setTimeout(resolve, 3000));
    await tools.exec_command({ cmd: 'echo late' });
    await tools.mcp__host_tools__ping({});`;
  let pinged;
  const ping = new Promise((resolve) => (pinged = resolve));
  const replies = [() => [code(script)], () => [say('First.')], () => ping.then(() => [say('Second.')])];
  const { server, home } = await createWorld('server', (_, index) => replies[index]());
  const tools = [{ name: 'ping', description: 'Pings.', inputSchema: {}, execute: () => (pinged(), 'pong') }];
  const thread = await server.openThread({ cwd: home.cwd, tools });

  const first = await observe((listen) => thread.runTurn({ prompt: 'Go.' }, listen));
  const second = await observe((listen) => thread.runTurn({ prompt: 'Again.' }, listen));
  expect(callsOf([...first.events, ...second.events])).toMatchObject([{ detail: 'echo late' }, { name: 'ping' }]);
});

test.runIf(process.platform === 'linux')("closing a server closes its open threads' ports", async () => {
  const { server, home } = await createWorld('server', [[say('Done.')]]);
  const before = listeningPorts();
  const thread = await server.openThread({ cwd: home.cwd, guard() {} });
  const opened = listeningPorts().filter((port) => !before.includes(port));
  await server.close();
  expect([opened.length > 0, listeningPorts().filter((port) => opened.includes(port)), thread.id]).toEqual([
    true,
    [],
    expect.any(String),
  ]);
});
