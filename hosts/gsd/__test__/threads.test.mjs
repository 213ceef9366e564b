// How a host session maps to a Codex thread, and what is passed on to it.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { say, sendEvent, shell } from 'codex-host/testing';

import { uniqueSleep } from '../../../__test__/support/processes.mjs';
import { createWorld, hostTool, inEachHost, MODEL, put, textOf, threadOf } from './world.mjs';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

const counting = (_, index) => [say(`Answer ${index + 1}.`)];
const said = ({ body }, role) => body.input.filter((item) => item.role === role).map(textOf);
const count = (request, words) => JSON.stringify(request.body.input).split(words).length - 1;

inEachHost((host) => {
  for (const transport of ['server', 'exec']) {
    const settings = { transport };

    test(`${transport}: later prompts resume the thread, also after a restart and with another model`, async (t) => {
      const world = await createWorld(t, host, counting, { settings });
      const run = world.rpc();
      assert.equal(await run.prompt('First question.'), 'Answer 1.');
      assert.equal(await run.prompt('Second question.'), 'Answer 2.');
      const { sessionFile } = await run.send('get_state');
      await run.stop();
      const again = world.rpc('--model', 'codex-reaper:my-org/llama:8b');
      await again.send('switch_session', { sessionPath: sessionFile });
      await again.send('set_model', { provider: 'codex-reaper', modelId: 'codex-reaper:my-org/llama:8b' });
      assert.equal(await again.prompt('Third question.'), 'Answer 3.');

      const last = world.requests[2];
      assert.equal(new Set(world.requests.map(threadOf)).size, 1);
      assert.deepEqual(said(last, 'assistant'), ['Answer 1.', 'Answer 2.']);
      assert.equal(count(last, 'First question.'), 1);
      assert.equal(said(world.requests[1], 'user').at(-1), 'Second question.');
      assert.equal(last.body.model, 'my-org/llama:8b');
    });

    test(`${transport}: an abort stops the command, and the thread goes on`, async (t) => {
      const sleeper = uniqueSleep();
      const script = [[shell(sleeper.command, { yield_time_ms: 30_000 })], [say('Back.')]];
      const world = await createWorld(t, host, script, { settings });
      const run = world.rpc();
      const meanwhile = async () => {
        await run.waitFor(() => sleeper.running() > 0 && run.of('tool_execution_start').length > 0);
        await run.send('abort');
      };
      await run.prompt('Sleep.', { meanwhile });
      assert.equal(run.replies.at(-1).stopReason, 'aborted');
      await run.waitFor(() => sleeper.running() === 0);

      assert.equal(await run.prompt('Stop now.'), 'Back.');
      assert.equal(new Set(world.requests.map(threadOf)).size, 1);
    });

    test(`${transport}: steering reaches the model with the tool's result`, async (t) => {
      const script = [[hostTool('wait_for_file', { name: 'go' })], [say('Steered.')]];
      const world = await createWorld(t, host, script, { settings });
      const run = world.rpc();
      const meanwhile = async () => {
        await run.waitFor(() => world.hooks().length > 0);
        await run.send('steer', { message: 'Turn left.' });
        put(world.path('go'), '');
      };
      assert.equal(await run.prompt('Wait.', { meanwhile }), 'Steered.');
      assert.equal(world.requests.length, 2);
      assert.equal(count(world.requests[1], 'Turn left.'), 1);
      assert.equal(threadOf(world.requests[1]), threadOf(world.requests[0]));
    });

    test(`${transport}: the system prompt, its changes, images and the thinking level are passed on`, async (t) => {
      const world = await createWorld(t, host, counting, { settings });
      const run = world.rpc('--append-system-prompt', 'The password is swordfish.');
      await run.send('set_thinking_level', { level: 'high' });
      await run.prompt('Look.', { images: [{ type: 'image', mimeType: 'image/png', data: PIXEL }] });
      await run.send('set_thinking_level', { level: 'low' });
      await run.prompt('Be a pirate.');

      const [first, second] = world.requests;
      assert.match(said(first, 'developer').join(), /The password is swordfish/);
      assert.equal(count(first, 'data:image/png;base64,'), 1);
      assert.deepEqual([first.body.reasoning.effort, second.body.reasoning.effort], ['high', 'low']);
      assert.deepEqual([count(first, 'like a parrot'), count(second, 'like a parrot')], [0, 1]);
      assert.equal(threadOf(second), threadOf(first));
    });
  }

  test('text streams before the reply is complete, and an abort keeps it', async (t) => {
    const item = say('');
    const script = (_, index, response) => {
      if (index > 0) return [say('Next.')];
      sendEvent(response, 'response.output_item.added', { output_index: 0, item: { ...item, content: [] } });
      sendEvent(response, 'response.output_text.delta', { item_id: item.id, delta: 'Half a' });
    };
    const world = await createWorld(t, host, script);
    const run = world.rpc();
    const meanwhile = async () => {
      await run.waitFor(() =>
        run.of('message_update').some((update) => update.assistantMessageEvent.delta === 'Half a'),
      );
      await run.send('abort');
    };
    await run.prompt('Talk.', { meanwhile });
    assert.deepEqual([run.replies[0].stopReason, textOf(run.replies[0])], ['aborted', 'Half a']);
    assert.equal(await run.prompt('Other.'), 'Next.');
    assert.equal(count(world.requests[1], 'Talk.'), 1);
  });

  test('a branch starts a new thread that knows only its own past', async (t) => {
    const world = await createWorld(t, host, counting);
    const run = world.rpc();
    await run.prompt('Shared start.');
    await run.prompt('Dead end.');
    const { messages } = await run.send('get_fork_messages');
    await run.send('fork', { entryId: messages.at(-1).entryId });
    assert.equal(await run.prompt('Other way.'), 'Answer 3.');

    const last = world.requests[2];
    assert.notEqual(threadOf(last), threadOf(world.requests[0]));
    assert.deepEqual(
      ['Shared start.', 'Answer 1.', 'Dead end.', 'Other way.'].map((words) => count(last, words)),
      [1, 1, 0, 1],
    );
  });

  test('compaction runs without tools, and a new thread starts from its summary', async (t) => {
    const script = ({ tools = [] }, index) =>
      tools.some(({ name }) => name === 'mcp__gsd_tools')
        ? counting(null, index)
        : [say(`## Goal\nThe gist. ${'More. '.repeat(40)}`)];
    const world = await createWorld(t, host, script, { hostSettings: { compaction: { keepRecentTokens: 20 } } });
    const run = world.rpc();
    await run.prompt(`Ancient words. ${'Filler. '.repeat(100)}`);
    await run.prompt(`Recent words. ${'Filler. '.repeat(100)}`);
    assert.match((await run.send('compact')).summary, /The gist/);
    await run.prompt('And now?');

    const last = world.requests.at(-1);
    assert.notEqual(threadOf(last), threadOf(world.requests[0]));
    assert.equal(count(last, 'Ancient words.'), 0);
    assert.ok(count(last, 'The gist.') > 0);
  });

  test("another provider's replies are brought into a new thread", async (t) => {
    const world = await createWorld(t, host, counting);
    const other = {
      baseUrl: world.gateway.baseUrl,
      api: 'openai-responses',
      apiKey: 'none',
      models: [{ id: 'plain' }],
    };
    put(join(world.agentDir, 'models.json'), { providers: { other } });
    const run = world.rpc();
    await run.prompt('For Codex.');
    await run.send('set_model', { provider: 'other', modelId: 'plain' });
    await run.prompt('For the other.');
    await run.send('set_model', { provider: 'codex-reaper', modelId: MODEL });
    await run.prompt('For Codex again.');

    const [first, second, third] = world.requests;
    assert.deepEqual(
      second.body.tools.filter(({ name }) => name?.startsWith('codex_')),
      [],
    );
    assert.notEqual(threadOf(third), threadOf(first));
    assert.deepEqual(
      ['For Codex.', 'For the other.'].map((words) => count(third, words)),
      [1, 1],
    );
  });

  test('a thread that Codex has lost is rebuilt from the history', async (t) => {
    const world = await createWorld(t, host, counting, { settings: { transport: 'exec' } });
    const run = world.rpc();
    await run.prompt('Remember me.');
    rmSync(join(world.home.codexHome, 'sessions'), { recursive: true });
    assert.equal(await run.prompt('Still there?'), 'Answer 2.');
    assert.equal(count(world.requests[1], 'Remember me.'), 1);
  });
});
