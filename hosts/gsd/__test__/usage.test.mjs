// Tokens, costs and the size of the context, as the host shows and stores them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';

import { call, code, cutReply, refuse, say, shell, streamReply } from 'codex-host/testing';

import { byPrompt, createWorld, GSD, hostTool, inEachHost, put, threadOf } from './world.mjs';

/** A dollar for a thousand tokens in, and ten for a thousand out. */
const price = { input: 1000, cacheRead: 0, output: 10_000 };
const usageOf = (input, cached = 0) => ({
  input_tokens: input + cached,
  input_tokens_details: { cached_tokens: cached },
  output_tokens: 100,
  total_tokens: input + cached + 100,
});
/** A call that Codex shows nothing of. */
const unseen = () =>
  call('tool_search', {}, { type: 'tool_search_call', execution: 'client', arguments: { query: 'x' } });
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const count = ({ body }, words) => JSON.stringify(body.input).split(words).length - 1;

/** The usage of each message in the session's file, and of each of Pi's records. */
const stored = (world, sessionFile) =>
  world
    .lines(sessionFile)
    .map((line) => JSON.parse(line))
    .flatMap((entry) => entry.message?.usage ?? entry.usage ?? []);

inEachHost((host) => {
  test('a cut reply is booked by itself, and does not swell the context', async (t) => {
    const script = (_, index, response) => {
      if (index % 2 === 0) return cutReply(response, [say('Half a')]);
      streamReply(response, [index === 1 ? shell('true') : say('Done.')], usageOf(1000));
    };
    const world = await createWorld(t, host, script, {
      editConfig: (config) => config.replace('stream_max_retries = 0', 'stream_max_retries = 1'),
    });
    const run = world.rpc();
    assert.equal(await run.prompt('Go.'), 'Done.');
    const { sessionFile } = await run.send('get_session_stats');
    const inputs = stored(world, sessionFile).map(({ input }) => input);
    const kinds = inputs.filter(Boolean).map((input) => (input > 1000 ? 'estimate' : input));
    assert.deepEqual(kinds, ['estimate', 1000, 'estimate', 1000]);
  });

  test('ten prompts, a reload, a restart and a new file: one system prompt, and the totals of the gateway', async (t) => {
    const steps = byPrompt({
      'Work.': () => [shell('echo one'), hostTool('add', { a: 1, b: 2 })],
      'Add a file.': () => [shell('echo x > fresh-file.js && git add fresh-file.js && git commit -qm Add')],
    });
    const script = (body, index, response) => streamReply(response, steps(body), usageOf(1000 + index, 500));
    const world = await createWorld(t, host, script, { settings: { models: { 'gpt-5.5': { price } } } });
    put(world.path('first.js'), '');
    execFileSync('sh', ['-c', 'git add . && git commit -qm Start'], world.spawnOptions);
    world.linkState();
    const flags = ['--append-system-prompt', 'The password is swordfish.'];
    async function checkTotals(run) {
      const inputs = world.requests.map((_, index) => 1000 + index);
      const { tokens, cost, sessionFile } = await run.send('get_session_stats');
      const expected = [sum(inputs), 500 * inputs.length, 100 * inputs.length];
      assert.deepEqual([tokens.input, tokens.cacheRead, tokens.output], expected);
      assert.equal(cost.toFixed(6), (sum(inputs) / 1000 + inputs.length).toFixed(6));
      assert.deepEqual(
        stored(world, sessionFile)
          .map(({ input }) => input)
          .filter(Boolean),
        inputs,
      );
      return sessionFile;
    }

    const first = world.rpc(...flags);
    for (const prompt of ['Hi.', 'Work.', 'Add a file.', 'Be a pirate.']) await first.prompt(prompt);
    await first.send('prompt', { message: '/again' });
    await first.waitFor(() => world.hooks().some(({ hook }) => hook === 'reloaded'));
    for (const prompt of ['Hi.', 'Work.']) await first.prompt(prompt);
    const sessionPath = await checkTotals(first);
    await first.stop();
    const second = world.rpc(...flags);
    await second.send('switch_session', { sessionPath });
    await checkTotals(second);
    for (const prompt of ['Hi.', 'Work.', 'Be a pirate.', 'Hi.']) assert.equal(await second.prompt(prompt), 'Done.');
    await checkTotals(second);

    const last = world.requests.at(-1);
    assert.equal(new Set(world.requests.map(threadOf)).size, 1);
    assert.deepEqual([count(last, 'You are running inside another agent'), count(last, '+Talk like a parrot')], [1, 2]);
    assert.equal(count(last, 'These instructions replace'), 0);
    if (host === GSD) assert.match(JSON.stringify(last.body.input), /\\n\+[^\\]*fresh-file\.js/);
  });

  for (const transport of ['server', 'exec']) {
    test(`${transport}: requests that show nothing count, and are not taken for the context`, async (t) => {
      const replies = [shell('true'), unseen(), unseen(), shell('true'), unseen(), unseen(), unseen(), say('Done.')];
      const script = (_, index, response) => streamReply(response, [replies[index]], usageOf(20_000, 80_000));
      const world = await createWorld(t, host, script, { settings: { transport } });
      const run = world.rpc();
      assert.equal(await run.prompt('Work.'), 'Done.');

      const { tokens, cost, sessionFile } = await run.send('get_session_stats');
      assert.deepEqual([tokens.input, tokens.cacheRead, tokens.output], [160_000, 640_000, 800]);
      // At the list price of gpt-5.5.
      assert.equal(cost.toFixed(3), '1.144');
      assert.deepEqual(
        stored(world, sessionFile)
          .map(({ input }) => input)
          .filter(Boolean),
        Array(8).fill(20_000),
      );
      assert.equal(run.replies.at(-1).usage.input, 20_000);
      assert.deepEqual(run.compactions, []);
    });
  }

  test("a failed turn's requests count", async (t) => {
    const replies = [shell('true'), unseen(), unseen(), unseen()];
    const script = (_, index, response) =>
      replies[index]
        ? streamReply(response, [replies[index]], usageOf(100_000))
        : refuse(response, 400, { message: 'No.' });
    const run = (await createWorld(t, host, script)).rpc();
    assert.match(await run.prompt('Work.'), /No\./);
    assert.deepEqual([(await run.send('get_session_stats')).tokens.input, run.compactions], [400_000, []]);
  });

  test("a sub-agent's command shows its output, and its requests count", async (t) => {
    const agents = { namespace: 'multi_agent_v1' };
    const model = byPrompt({
      'Delegate.': (outputs) => [
        call('spawn_agent', { message: 'Help.' }, agents),
        call('wait_agent', { targets: [/[\da-f-]{36}/.exec(outputs[0])?.[0]], timeout_ms: 60_000 }, agents),
      ],
      'Help.': () => [shell('echo from the helper')],
    });
    const world = await createWorld(t, host, model);
    const run = world.rpc();
    assert.equal(await run.prompt('Delegate.'), 'Done.');
    assert.ok(run.tools.some(({ text, isError }) => text === 'from the helper' && !isError));
    assert.equal((await run.send('get_session_stats')).tokens.output, 7 * world.requests.length);
    assert.equal(run.replies.at(-1).usage.output, 7);
  });

  test('the gauge shows the latest request, also between the calls of one script', async (t) => {
    const twice = 'await tools.exec_command({ cmd: "echo a" }); await tools.exec_command({ cmd: "echo b" });';
    const replies = [code(twice), code(twice), say('Done.')];
    const script = (_, index, response) => streamReply(response, [replies[index]], usageOf(10_000 * (index + 1)));
    const world = await createWorld(t, host, script, { hostSettings: { defaultModel: undefined } });
    const run = world.rpc();
    await run.prompt('Work.');

    const readings = world.hooks().flatMap(({ hook, contextTokens }) => (hook === 'result' ? [contextTokens] : []));
    assert.deepEqual(
      readings.map((tokens) => Math.floor(tokens / 10_000)),
      [1, 1, 2, 2],
    );
    assert.equal((await run.send('get_session_stats')).tokens.input, 60_000);
  });

  test('with a dev server running, a changed system prompt holds straight after a compaction', async (t) => {
    const script = [shell('sleep 600', { yield_time_ms: 250 }), say('Serving.'), shell('true'), say('The gist.')];
    const world = await createWorld(t, host, (_, index, response) =>
      streamReply(response, [script[index] ?? say('Done.')], usageOf(index === 2 ? 265_000 : 100)),
    );
    const run = world.rpc();
    await run.prompt('Serve.');
    assert.equal(await run.prompt('Work, pirate.'), 'Done.');

    assert.deepEqual([count(world.requests[4], 'The gist.'), count(world.requests[4], 'Talk like a parrot')], [1, 1]);
    assert.doesNotMatch(run.notices.join(), /has been ended/);
  });

  test('a session that outgrows its context goes on, within a turn and between turns', async (t) => {
    const contextWindow = 60_000;
    const ran = [];
    let commandsLeft = 0;
    function script(body, _, response) {
      // A token for four characters, and each command's output as if it had 9,000.
      const size =
        Math.round(JSON.stringify(body.input).length / 4) + 9000 * body.input.filter(({ output }) => output).length;
      if (size > 1.2 * contextWindow)
        return refuse(response, 400, { code: 'context_length_exceeded', message: 'Too long.' });
      const isSummary =
        !body.tools?.some(({ name }) => name === 'mcp__gsd_tools') ||
        /CHECKPOINT/.test(JSON.stringify(body.input.at(-1)));
      const step = () =>
        commandsLeft-- > 0 ? shell(`echo ${ran.push(String(ran.length + 1))} >> runs`) : say('Done.');
      return streamReply(
        response,
        [isSummary ? say(`## Goal\nThe gist. ${'More. '.repeat(40)}`) : step()],
        usageOf(size),
      );
    }
    const settings = { models: { 'gpt-5.5': { contextWindow } } };
    const hostSettings = { compaction: { keepRecentTokens: 20 } };
    const world = await createWorld(t, host, script, { settings, hostSettings });
    const run = world.rpc();
    await run.prompt('Hi.');
    for (const commands of [9, 2, 2, 2, 0]) {
      commandsLeft = commands;
      assert.equal(await run.prompt('Work, pirate.'), 'Done.');
      await run.compacted();
    }

    // What was added to the system prompt holds in each request, also in the first after a compaction.
    const work = world.requests.filter(({ body }) => body.tools?.some(({ name }) => name === 'mcp__gsd_tools'));
    assert.equal(work.filter((request) => count(request, 'Talk like a parrot') === 0).length, 1);
    assert.deepEqual(world.lines('runs'), ran);
    assert.equal(run.tools.length, 15);
    assert.ok(run.notices.includes('Codex has compacted its context.'));
    assert.ok(run.compactions.some(({ result }) => /The gist/.test(result?.summary)));
  });
});
