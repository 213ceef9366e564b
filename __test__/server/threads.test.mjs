import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { runCodexTurn } from 'codex-host';
import { call, code, say, sendEvent, shell, streamReply } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { processesOf, uniqueSleep } from '../support/processes.mjs';
import { callsOf, createWorld, gatewayFor, heavyTest, observe, providersOf } from '../support/world.mjs';

const never = () => new Promise(() => {});
const sent = (request) => JSON.stringify(request.body.input);
const open = ({ server, home }, options) => server.openThread({ cwd: home.cwd, model: 'gpt-5.5', ...options });
const turnOf = (thread, input, onEvent) =>
  observe((listen) => thread.runTurn({ prompt: 'Go.', ...input }, listen), onEvent);

function killCodex(home) {
  const codex = processesOf(home).find(({ argv }) => argv.includes('app-server'));
  process.kill(codex.pid, 'SIGKILL');
}

test('text and command output arrive while they are being produced', async () => {
  const heard = [];
  const world = await createWorld('server', async (_, index, response) => {
    if (index === 0) return [shell('until [ -e seen ]; do echo tick; sleep 0.1; done', { yield_time_ms: 30_000 })];
    const message = say('Hello, world.');
    sendEvent(response, 'response.output_item.added', { item: { ...message, content: [] } });
    sendEvent(response, 'response.output_text.delta', { delta: 'Hello' });
    while (heard.length === 0) await sleep(10);
    sendEvent(response, 'response.output_item.done', { item: message });
    streamReply(response, []);
  });
  const { text } = await world.run({}, (event) => {
    if (event.type === 'tool_output_delta' && event.delta.includes('tick'))
      writeFileSync(join(world.home.cwd, 'seen'), '');
    if (event.type === 'text_delta') heard.push(event.text);
  });
  expect([text, heard]).toEqual(['Hello, world.', ['Hello', ', world.']]);
});

test('a thread keeps its history, and each turn has its own usage', async () => {
  const world = await createWorld('server', [[say('Noted.')]]);
  const thread = await open(world);
  await thread.runTurn({ prompt: 'Remember the albatross.' });
  const { result, events } = await turnOf(thread);

  expect(result).toMatchObject({ threadId: thread.id, usage: { inputTokens: 100 } });
  expect(events[0]).toEqual({ type: 'thread_started', threadId: thread.id });
  expect(sent(world.gateway.requests[1])).toContain('albatross');
});

test('a fork has the history, gateway, variables, tools and guard, and goes its own way', async () => {
  const world = await createWorld('server', [[say('Wrong.')]]);
  const gateway = await gatewayFor((_, index) =>
    index === 1 ? [shell('echo $COLOUR'), call('ping', {}, { namespace: 'mcp__host_tools' })] : [say('Done.')],
  );
  const asked = [];
  const thread = await open(world, {
    providers: providersOf(gateway, { env_key: 'KEY' }),
    env: { KEY: 'thread-key', COLOUR: 'teal' },
    tools: [{ name: 'ping', description: 'Pings.', inputSchema: { type: 'object' }, execute: () => 'pong' }],
    guard: ({ name }) => void asked.push(name),
  });
  await thread.runTurn({ prompt: 'Remember the albatross.' });
  const fork = await thread.fork();
  const { result, events } = await turnOf(fork, { prompt: 'Only in the fork.' });
  await thread.runTurn({ prompt: 'Go.' });

  expect(fork.id).not.toBe(thread.id);
  expect(result.usage.inputTokens).toBe(200);
  expect(
    callsOf(events)
      .map(({ text }) => text)
      .toSorted(),
  ).toEqual(['pong', 'teal\n']);
  expect(asked.toSorted()).toEqual(['Bash', 'ping']);
  expect(gateway.requests.map(({ headers }) => headers.authorization)).toEqual(Array(4).fill('Bearer thread-key'));
  expect(sent(gateway.requests[1])).toContain('albatross');
  expect(sent(gateway.requests[3]).includes('Only in the fork.')).toBe(false);
  expect(world.gateway.requests).toEqual([]);
});

test('usage events come after each model request, and only when asked for', async () => {
  const { run } = await createWorld('server', (_, index) => [index % 2 ? say('Done.') : shell('true')]);
  const usagesOf = ({ events }) => events.filter(({ type }) => type === 'usage').map(({ usage }) => usage.inputTokens);

  expect(usagesOf(await run({ usageEvents: true }))).toEqual([100, 100]);
  expect(usagesOf(await run())).toEqual([]);
});

test('a thread with no turns forks, and a fork resumes on exec with its own usage', async () => {
  const world = await createWorld('server', [[say('Done.')]]);
  const thread = await (await open(world)).fork();
  await thread.runTurn({ prompt: 'Go.' });
  const fork = await thread.fork();
  await fork.close();

  const { usage } = await runCodexTurn({ ...world.options, threadId: fork.id, model: 'gpt-5.5', prompt: 'Go.' });
  expect(usage.inputTokens).toBe(100);
});

test('a resume changes the variables and the sandbox', async () => {
  const { run, home } = await createWorld('server', (_, index) => [
    index % 2 ? say('Done.') : shell('touch $A$B 2>&-; echo $A$B'),
  ]);
  const first = await run({ env: { A: 'a' }, sandbox: 'workspace-write' });
  const second = await run({ threadId: first.threadId, env: { B: 'b' }, sandbox: 'read-only' });

  expect([first, second].map(({ events }) => callsOf(events)[0].text)).toEqual(['a\n', 'b\n']);
  expect(['a', 'b'].map((name) => existsSync(join(home.cwd, name)))).toEqual([true, false]);
});

test("one thread sees neither another's variables nor a key that another has named", async () => {
  const world = await createWorld('server', [[shell('env')], [say('Done.')]], {
    env: { SHARED_KEY: 'in-the-process' },
  });
  await open(world, {
    providers: providersOf(world.gateway, { env_key: 'SHARED_KEY' }),
    env: { THEIRS: 'in-the-thread' },
  });
  await world.run();
  expect(sent(world.gateway.requests[1]).match(/in-the-\w+|CODEX_HOME/g)).toEqual(['CODEX_HOME']);
});

test('a key that a command prints in pieces is in no delta', async () => {
  // Each piece waits until the host has heard the one before it.
  const command = `until [ -e heard-dot ]; do printf .; sleep 0.05; done; printf "a sk-in"
    until [ -e heard-a ]; do sleep 0.05; done; printf -- "-pieces b sk"`;
  const replies = [[shell(command, { yield_time_ms: 30_000 })], [say('Done.')]];
  const { run, gateway, home } = await createWorld('server', replies);
  let output = '';
  await run({ providers: providersOf(gateway, { experimental_bearer_token: 'sk-in-pieces' }) }, ({ type, delta }) => {
    if (type !== 'tool_output_delta') return;
    output += delta;
    writeFileSync(join(home.cwd, output.includes('a') ? 'heard-a' : 'heard-dot'), '');
  });
  expect(output).toMatch(/^\.+a \[redacted\] b sk$/);
});

test("a server's thread options are defaults, and a turn cannot change its thread's", async () => {
  const given = await gatewayFor([[say('Right.')]]);
  const providers = providersOf(given);
  const world = await createWorld('server', [[say('Wrong.')]], { providers });
  const thread = await open(world);

  expect((await thread.runTurn({ prompt: 'Go.', providers: providersOf(given) })).text).toBe('Right.');
  await expect(thread.runTurn({ prompt: 'Go.', guard() {} })).rejects.toThrow(/`guard` belongs to the thread/);
});

test('steers reach the model in order, even before the turn has begun', async () => {
  let steered;
  const world = await createWorld('server', async () => (await steered) && [say('Done.')]);
  const thread = await open(world);
  const running = thread.runTurn({ prompt: 'Go.' });
  steered = Promise.all([thread.steer('Steer one.'), thread.steer('Steer two.')]);
  await running;

  expect(sent(world.gateway.requests.at(-1)).match(/Steer \w+/g)).toEqual(['Steer one', 'Steer two']);
  await expect(thread.steer('Too late.')).rejects.toMatchObject({ category: 'session' });
});

test('the soft timeout asks the model to wrap up', async () => {
  const { run } = await createWorld('server', (body) => [
    JSON.stringify(body).includes('nearly up') ? say('Wrapped up.') : shell('sleep 0.1'),
  ]);
  expect((await run({ timeouts: { softMs: 300 } })).text).toBe('Wrapped up.');
});

test('a second turn on a busy thread is an error that leaves the first alone', async () => {
  const thread = await open(await createWorld('server', [[say('First.')]]));
  const [first, second] = await Promise.all([turnOf(thread), turnOf(thread)]);
  expect(first.result.text).toBe('First.');
  expect(second.error).toMatchObject({ category: 'session', message: expect.stringContaining('busy') });
});

test('a thread takes another turn after an abort at any moment', async () => {
  const world = await createWorld('server', (body) =>
    body.input.at(-1).content?.[0].text === 'Answer.' ? [say('Back.')] : never(),
  );
  const thread = await open(world);
  for (const ms of [0, 1, 3, 10, 30, 100]) {
    expect((await turnOf(thread, { signal: AbortSignal.timeout(ms) })).result.stopReason).toBe('cancel');
    expect((await turnOf(thread, { prompt: 'Answer.' })).result.text).toBe('Back.');
  }
});

test("a sub-agent's work ends with the turn", async () => {
  const sleeper = uniqueSleep();
  const { run, gateway } = await createWorld('server', async (body, index) => {
    if (index === 0)
      return [
        call(
          'spawn_agent',
          { task_name: 'child', message: 'Sleep.', fork_turns: 'none' },
          { namespace: 'collaboration' },
        ),
      ];
    if (JSON.stringify(body).includes('Say hello.')) return [say('Hello.')];
    if (!JSON.stringify(body).includes('Delegate it.'))
      return [code(`await tools.exec_command({ cmd: '${sleeper.command}' })`)];
    while (sleeper.running() === 0) await sleep(20);
    return [say('Done.')];
  });
  await run({ model: undefined, prompt: 'Delegate it.' });
  await expect.poll(sleeper.running).toBe(0);
  // A sub-agent that lived on would have asked the model again before a whole new thread has.
  await run({ prompt: 'Say hello.' });
  expect(gateway.requests).toHaveLength(4);
});

test('closing cancels running turns, even from inside onEvent, and refuses new ones', async () => {
  const world = await createWorld('server', never);
  const [one, two] = await Promise.all([open(world), open(world)]);
  const other = turnOf(two);
  expect((await turnOf(one, {}, () => one.close())).result.stopReason).toBe('cancel');
  expect((await turnOf(one)).error).toMatchObject({ category: 'session', message: expect.stringContaining('closed') });

  await Promise.all([world.server.close(), world.server.close()]);
  expect((await other).result.stopReason).toBe('cancel');
  expect(processesOf(world.home)).toEqual([]);
  expect((await world.fail()).category).toBe('session');
  await expect(open(world)).rejects.toMatchObject({ category: 'session' });
});

test('if Codex dies, running turns fail with their thread ids, and the next turn starts a new process', async () => {
  const world = await createWorld('server', [[say('Wrong.')]]);
  const gateway = await gatewayFor((_, index) => (index < 2 ? never() : [say('Back.')]));
  const providers = providersOf(gateway);
  const [stored, ephemeral, unused] = await Promise.all(
    [{}, { ephemeral: true }, {}].map((more) => open(world, { providers, ...more })),
  );
  const running = [stored, ephemeral].map((thread) => turnOf(thread, { prompt: 'Remember the albatross.' }));
  await expect.poll(() => gateway.requests.length).toBe(2);
  killCodex(world.home);

  expect((await Promise.all(running)).map(({ error }) => error)).toMatchObject(
    [stored, ephemeral].map(({ id }) => ({ category: 'crash', threadId: id })),
  );
  expect((await turnOf(stored)).result).toMatchObject({ text: 'Back.', threadId: stored.id });
  expect(sent(gateway.requests[2])).toContain('albatross');
  expect((await turnOf(unused)).result).toMatchObject({ text: 'Back.', threadId: unused.id });
  expect((await turnOf(ephemeral)).error).toMatchObject({
    category: 'session',
    message: expect.stringContaining('ephemeral'),
  });
});

heavyTest('64 threads at once on 8 gateways are all routed right, beside a consumer that never reads', async () => {
  const { run, stream, gateway: usersOwn } = await createWorld('server', [[say('x'.repeat(200_000))]]);
  const stuck = stream();
  await stuck.next();
  const echo = (body) => [say(body.input.at(-1).content[0].text)];
  const gateways = await Promise.all(Array.from({ length: 8 }, () => gatewayFor(echo)));
  const numbers = Array.from({ length: 64 }, (_, number) => `${number}`);
  const turn = (number) =>
    run({
      prompt: number,
      providers: providersOf(gateways[number % 8], { env_key: 'KEY' }),
      env: { KEY: `key-${number}` },
    });

  expect((await Promise.all(numbers.map(turn))).map(({ text }) => text)).toEqual(numbers);
  for (const [index, { requests }] of gateways.entries()) {
    const got = requests.map(({ headers, body }) => `${headers.authorization} ${echo(body)[0].content[0].text}`);
    expect(got.toSorted()).toEqual(
      numbers
        .filter((number) => number % 8 === index)
        .map((number) => `Bearer key-${number} ${number}`)
        .toSorted(),
    );
  }
  expect(usersOwn.requests).toHaveLength(1);
  let text = '';
  for await (const event of stuck) text += event.text ?? '';
  expect(text).toHaveLength(200_000);
});
