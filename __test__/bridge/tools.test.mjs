// Host tools as the real Codex uses them.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, say, shell, streamReply } from 'codex-host/testing';
import { describe, expect, test, vi } from 'vitest';

import { callsOf, createWorld, gatewayFor, transports } from '../support/world.mjs';
import { add, openBridge, PNG, tool, waitingTool } from './client.mjs';
import { setups, toldToModel, usersServer } from './model.mjs';

const done = [say('done')];
const hostCall = (name, args = {}, server = 'host_tools') => call(name, args, { namespace: `mcp__${server}` });

describe.each(setups)('$transport, $style', ({ transport, model, tools: use }) => {
  test("a host tool's result reaches the model, and its call appears once with the id that execute got", async () => {
    const world = await createWorld(transport, [use(['host_tools', 'add', { a: 40, b: 2 }]), done]);
    const execute = vi.fn(add.execute);
    const { events } = await world.run({ model, tools: [{ ...add, execute }] });
    expect(toldToModel(world.gateway)).toContain('sum=42');
    expect(execute).toHaveBeenCalledOnce();
    const [, { toolCallId: id }] = execute.mock.calls[0];
    expect(callsOf(events)).toMatchObject([{ id, name: 'add', args: { a: 40, b: 2 }, text: 'sum=42' }]);
  });

  test('parallel calls overlap, also when they are alike and guarded', async () => {
    const world = await createWorld(transport, [use(...Array(3).fill(['host_tools', 'wait'])), done]);
    const { wait, calls } = waitingTool();
    const turn = world.run({ model, tools: [wait], guard() {} });
    await expect.poll(() => calls.length).toBe(3);
    for (const { resolve, toolCallId } of calls.toReversed()) resolve(`result of ${toolCallId}`);
    const shown = callsOf((await turn).events);
    expect(shown.map(({ text }) => text)).toEqual(shown.map(({ id }) => `result of ${id}`));
    for (const { toolCallId } of calls) expect(toldToModel(world.gateway)).toContain(`result of ${toolCallId}`);
  });

  test('bad arguments, a throw and a malformed result reach the model as errors', async () => {
    const calls = use(['host_tools', 'add', { a: 'one', b: 2 }], ['host_tools', 'fail'], ['host_tools', 'mumble']);
    const world = await createWorld(transport, [calls, done]);
    const tools = [add, tool('fail', () => Promise.reject(new Error('disk full'))), tool('mumble', () => 7)];
    const { events } = await world.run({ model, tools });
    expect(callsOf(events).map(({ result }) => result.isError)).toEqual([true, true, true]);
    for (const words of ['arguments/a', 'disk full', 'malformed']) expect(toldToModel(world.gateway)).toContain(words);
  });

  test('text beside structured content reaches the model too', async () => {
    const world = await createWorld(transport, [use(['host_tools', 'plan']), done]);
    const [content, structuredContent] = [[{ type: 'text', text: 'Review it next.' }], { rows: 31337 }];
    const { events } = await world.run({ model, tools: [tool('plan', () => ({ content, structuredContent }))] });
    expect(toldToModel(world.gateway)).toMatch(/Review it next.*31337/);
    expect(callsOf(events)).toMatchObject([{ result: { content, details: structuredContent } }]);
  });

  test('an abort fires the signal of a running call', async () => {
    const world = await createWorld(transport, [use(['host_tools', 'wait']), done]);
    const [{ wait, calls }, controller] = [waitingTool(), new AbortController()];
    const turn = world.run({ model, tools: [wait], signal: controller.signal });
    await expect.poll(() => calls.length).toBe(1);
    controller.abort();
    const { stopReason, events } = await turn;
    expect(stopReason).toBe('cancel');
    expect(callsOf(events)).toMatchObject([{ name: 'wait', result: { isError: true } }]);
    await expect.poll(() => calls[0].signal.aborted).toBe(true);
  });
});

describe.each(transports)('%s', (transport) => {
  test('images and structured content reach the model and the events', async () => {
    const world = await createWorld(transport, [[hostCall('draw'), hostCall('count')], done]);
    const content = [{ type: 'image', data: PNG, mimeType: 'image/png' }];
    const tools = [tool('draw', () => ({ content })), tool('count', () => ({ structuredContent: { rows: 31337 } }))];
    const { events } = await world.run({ tools });
    expect(toldToModel(world.gateway)).toContain('data:image/png;base64,');
    expect(toldToModel(world.gateway)).toContain('31337');
    const results = Object.fromEntries(callsOf(events).map(({ name, result }) => [name, result]));
    expect(results).toMatchObject({ draw: { content }, count: { details: { rows: 31337 } } });
  });

  test('toolNamespace names the server, and a tool keeps its own name', async () => {
    const world = await createWorld(transport, [[hostCall('look_up', {}, 'my_host')], done]);
    const { events } = await world.run({ tools: [tool('look-up', () => 'found')], toolNamespace: 'my-host' });
    expect(callsOf(events)).toMatchObject([{ name: 'look-up', text: 'found' }]);
  });

  test('a duplicate name fails the turn before any request', async () => {
    const world = await createWorld(transport, [done]);
    expect(await world.fail({ tools: [add, add] })).toMatchObject({
      category: 'config',
      message: expect.stringContaining('duplicate'),
    });
    expect(world.gateway.requests).toEqual([]);
  });

  test('calls do not go through HTTP_PROXY', async () => {
    // It answers 404 to all but model requests.
    const proxy = await gatewayFor([[hostCall('add', { a: 1, b: 2 })], done]);
    const env = { HTTP_PROXY: proxy.url, http_proxy: proxy.url, NO_PROXY: undefined, no_proxy: undefined };
    const world = await createWorld(transport, [[hostCall('add', { a: 1, b: 2 })], done], { env });
    expect(callsOf((await world.run({ tools: [add], guard() {} })).events)).toMatchObject([{ text: 'sum=3' }]);
  });

  test.each([
    ['another name', 'notes', 'host_tools'],
    ['the same name', 'host_tools', 'host_tools_2'],
  ])("tools work beside a user's server with %s", async (_, users, ours) => {
    const editConfig = usersServer(users, await openBridge([tool('note', () => 'noted')]));
    const replies = [[hostCall('note', {}, users)], [hostCall('add', { a: 1, b: 2 }, ours)], done];
    const world = await createWorld(transport, replies, { editConfig });
    const { events } = await world.run({ tools: [add] });
    expect(callsOf(events).map(({ text }) => text)).toEqual(['noted', 'sum=3']);
  });
});

// Only on exec can the bridge's address and token be read from outside, by a wrapper around Codex.
test("the token is not in argv or the model's shell, and the bridge is gone when the turn ends", async () => {
  const world = await createWorld('exec', [[shell('env')], [hostCall('add', { a: 1, b: 2 })], done]);
  const [wrapper, argvFile, envFile] = ['codex', 'argv', 'env'].map((name) => join(world.home.root, name));
  const script = `#!/bin/sh\necho "$@" > '${argvFile}'\nenv > '${envFile}'\nexec '${world.options.codexPath}' "$@"\n`;
  writeFileSync(wrapper, script, { mode: 0o755 });
  const { events } = await world.run({ codexPath: wrapper, tools: [add] });

  const argv = readFileSync(argvFile, 'utf8');
  const [, token] = /^CODEX_HOST\w*=(?:Bearer )?([\da-f]{64})$/m.exec(readFileSync(envFile, 'utf8'));
  expect(toldToModel(world.gateway)).toMatch(/PATH=.*sum=3/);
  expect(argv + JSON.stringify([events, world.gateway.requests])).not.toContain(token);
  // Codex would give up on a call after five minutes.
  expect(Number(/tool_timeout_sec=(\d+)/.exec(argv)[1])).toBeGreaterThan(24 * 3600);
  const [url] = /http:\/\/127\.0\.0\.1:\d+\/mcp/.exec(argv);
  await expect(fetch(url)).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } });
});

test('a tool with endsTurn ends the turn once it succeeds, also in a full, guarded thread, which goes on', async () => {
  const full = { input_tokens: 260_000, output_tokens: 1, total_tokens: 260_001 };
  const { run, gateway } = await createWorld('server', (_, index, response) => {
    if (index === 0) return [hostCall('add', { a: 'one' })];
    if (index === 1) return [hostCall('add', { a: 40, b: 2 })];
    if (index === 2) return streamReply(response, [hostCall('add', { a: 1, b: 1 })], full);
    if (index === 3) return [say('A summary.')];
  });
  const tools = [{ ...add, endsTurn: true }];
  const { stopReason, events, threadId } = await run({ tools, outputSchema: { type: 'object' } });
  expect([stopReason, gateway.requests.length]).toEqual(['tool', 2]);
  expect(events.filter(({ type }) => type === 'notice')).toEqual([]);

  const second = await run({ tools, threadId, guard() {} });
  expect([second.stopReason, second.events.some(({ type }) => type === 'compaction')]).toEqual(['tool', true]);
  expect(JSON.stringify(gateway.requests[2].body)).toContain('sum=42');
  expect(JSON.stringify(gateway.requests[2].body)).not.toContain('ended this turn');

  const exec = await createWorld('exec', [done]);
  expect((await exec.fail({ tools })).message).toContain('endsTurn');
});
