// Every action of the model is one whole tool call, with its real output.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, code, patch, say, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { setups } from '../bridge/model.mjs';
import { callsOf, createWorld, heavyTest, transports } from '../support/world.mjs';
import { delegate, isFromSubagent } from './agents.mjs';

describe.each(setups)('$transport with $style', ({ transport, model, ...act }) => {
  test('a denied command, one that only looks so and a plain failure each show once, in order', async () => {
    // Codex reads stdout and stderr in no fixed order.
    const commands = ['seq 3000; echo x 2>&1 > /etc/a', 'echo "Permission denied"; exit 7', 'echo plain; exit 2'];
    const replies = [...commands.map((command) => act.shell(command)), [say('Done.')]];
    const { run } = await createWorld(transport, replies);
    const { events, text } = await run({ model, sandbox: 'workspace-write' });

    const failed = (exitCode) => ({ isError: true, details: { exitCode } });
    expect(callsOf(events)).toMatchObject([
      {
        name: 'Bash',
        detail: commands[0],
        text: expect.stringMatching(/^1\n2\n[^]*\n3000\n.*Read-only/),
        result: failed(1),
      },
      { name: 'Bash', detail: commands[1], text: 'Permission denied\n', result: failed(7) },
      { name: 'Bash', detail: commands[2], text: 'plain\n', result: failed(2) },
    ]);
    expect([text, events.at(-3).type]).toEqual(['Done.', 'text_delta']);
  });

  test('a patch that does not apply, or cannot be written, shows with the reason', async () => {
    const replies = [
      act.patch('*** Update File: a.txt\n@@\n-absent\n+b'),
      act.patch('*** Add File: kept/new.txt\n+b'),
      [say('Done.')],
    ];
    const { run, home } = await createWorld(transport, replies);
    writeFileSync(join(home.cwd, 'a.txt'), 'a\n');
    writeFileSync(join(home.cwd, 'kept'), 'A file, not a folder.');
    const patches = callsOf((await run({ model, sandbox: 'workspace-write' })).events);

    expect(patches).toMatchObject([
      {
        name: 'apply_patch',
        args: { changes: [{ path: join(home.cwd, 'a.txt'), kind: 'update' }] },
        text: expect.stringContaining('Failed to find expected lines'),
        result: { isError: true },
      },
      { name: 'apply_patch', text: expect.stringMatching(/Failed to (write|create)/), result: { isError: true } },
    ]);
  });

  test("a sub-agent's commands and tools show, and its words do not", async () => {
    const childs = [
      act.shell('echo from child'),
      act.shell('echo x > /etc/a'),
      act.tools(['host_tools', 'ping']),
      [say('Child.')],
    ];
    const roots = delegate(model, [say('Root.')]);
    const { run, gateway } = await createWorld(transport, (body) =>
      isFromSubagent(body) ? childs.shift() : roots(body),
    );
    const tools = [{ name: 'ping', description: 'Pings.', inputSchema: {}, execute: () => 'pong' }];
    const { events, text, usage } = await run({ model, tools, sandbox: 'workspace-write' });

    expect(callsOf(events).filter(({ name }) => ['Bash', 'ping'].includes(name))).toMatchObject([
      { text: 'from child\n', result: { isError: false, details: { exitCode: 0 } } },
      { text: expect.stringContaining('Read-only'), result: { isError: true, details: { exitCode: 1 } } },
      { name: 'ping', text: 'pong' },
    ]);
    expect([text, events.map((event) => event.text ?? '').join('')]).toEqual(['Root.', 'Root.']);
    expect(usage.inputTokens).toBe(100 * gateway.requests.length);
  });

  test("commands get the user's own log variables, not those that Codex runs with", async () => {
    const replies = (_, index) =>
      index % 2 ? [say('Done.')] : act.shell('echo "${RUST_LOG-none} ${LOG_FORMAT-none}"');
    const { run } = await createWorld(transport, replies, { env: { RUST_LOG: undefined, LOG_FORMAT: undefined } });
    expect(callsOf((await run({ model })).events)[0].text).toBe('none none\n');
    expect(callsOf((await run({ model, env: { RUST_LOG: 'warn' } })).events)[0].text).toBe('warn none\n');
  });
});

describe.each(transports)('%s', (transport) => {
  test('a script that throws, and a call of no tool, are failed calls', async () => {
    const { run } = await createWorld(transport, [
      [code('throw new Error("Boom")')],
      [call('nope', { a: 1 })],
      [say('Done.')],
    ]);
    expect(callsOf((await run({ model: undefined })).events)).toMatchObject([
      { name: 'exec', text: expect.stringContaining('Boom'), result: { isError: true } },
      { name: 'nope', args: { a: 1 }, text: expect.stringContaining('unsupported'), result: { isError: true } },
    ]);
  });

  test('a gateway that gives each call the same id loses none', async () => {
    const same = (command) => [{ ...shell(command), call_id: 'call_0' }];
    const replies = [
      same('echo x > /etc/a'),
      same('echo one'),
      same('exit 3'),
      same('echo x > /etc/b'),
      [say('Done.')],
    ];
    const { run } = await createWorld(transport, replies);
    const calls = callsOf((await run({ sandbox: 'workspace-write' })).events);
    expect(calls.map(({ result }) => result.details.exitCode)).toEqual([1, 0, 3, 1]);
  });

  test('an MCP server that is slow to start is waited for, and a broken one is an error that names it', async () => {
    const { run, fail, gateway, home } = await createWorld(transport, [[say('Done.')]]);
    const script = join(home.root, 'slow.cjs');
    writeFileSync(script, `setTimeout(${serveOneTool}, 2500)`);
    await run({ mcpServers: { slow: { command: process.execPath, args: [script] } } });
    expect(JSON.stringify(gateway.requests[0].body.tools)).toContain('late_tool');

    const error = await fail({ mcpServers: { tickets: { command: join(home.root, 'missing') } } });
    expect(error).toMatchObject({ code: 'mcp_server_failed', message: expect.stringContaining('tickets') });
    expect(gateway.requests).toHaveLength(1);
  });
});

function serveOneTool() {
  const results = {
    initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
    'tools/list': { tools: [{ name: 'late_tool', inputSchema: { type: 'object' } }] },
  };
  require('node:readline')
    .createInterface(process.stdin)
    .on('line', (line) => {
      const { id, method } = JSON.parse(line);
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }));
    });
}

heavyTest('deleting a file of 130 MiB ends neither its own turn nor another on the server', async () => {
  let finishOther;
  const deleted = new Promise((resolve) => (finishOther = resolve));
  const { run, home } = await createWorld('server', async (body) => {
    const text = JSON.stringify(body.input);
    if (text.includes('Wait.')) return deleted.then(() => [say('Other.')]);
    return text.includes('Delete File') ? [say('Gone.')] : [patch('*** Delete File: big/file.txt')];
  });
  mkdirSync(join(home.cwd, 'big'));
  writeFileSync(join(home.cwd, 'big/file.txt'), `${'x'.repeat(1023)}\n`.repeat(130 << 10));

  const other = run({ prompt: 'Wait.' });
  const { events } = await run({ sandbox: 'workspace-write', ephemeral: true }).finally(finishOther);
  expect(callsOf(events)).toMatchObject([{ name: 'apply_patch', result: { isError: false } }]);
  expect(existsSync(join(home.cwd, 'big/file.txt'))).toBe(false);
  expect((await other).text).toBe('Other.');
});
