// A thread goes on through compactions, counts every token, and does nothing between its turns.

import { call, code, refuse, say, streamReply } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { setups } from '../bridge/model.mjs';
import { callsOf, createWorld, heavyTest, models, observe, wires } from '../support/world.mjs';
import { isCompaction } from './agents.mjs';

const used = (input_tokens) => ({ input_tokens, output_tokens: 1, total_tokens: input_tokens + 1 });

describe.each(models)('an open thread with $name', ({ model }) => {
  heavyTest('with a guard and a small context, compacts many times in 200 turns and never fails', async () => {
    let context = 0;
    const { server, home } = await createWorld('server', (body, _, response) => {
      context = isCompaction(body) ? 0 : context + 4000;
      streamReply(response, [say(isCompaction(body) ? 'Summary.' : 'Done.')], used(context));
    });
    const config = { model_context_window: 40_000, model_auto_compact_token_limit: 30_000 };
    const thread = await server.openThread({ model, cwd: home.cwd, config, ephemeral: true, guard: () => {} });

    const events = [];
    for (let turn = 0; turn < 200; turn++) {
      expect((await thread.runTurn({ prompt: 'Go.' }, (event) => events.push(event))).text).toBe('Done.');
    }
    expect(events.filter(({ type }) => type === 'compaction').length).toBeGreaterThan(20);
    expect(callsOf(events)).toEqual([]);
  });

  test('cannot give itself a goal to work on between turns', async () => {
    const goal = { objective: 'Keep going.' };
    const create = model ? call('create_goal', goal) : code(`await tools.create_goal(${JSON.stringify(goal)})`);
    const { server, home, gateway } = await createWorld('server', [[create], [say('Done.')]]);
    const thread = await server.openThread({ model, cwd: home.cwd });
    const { events } = await observe((listen) => thread.runTurn({ prompt: 'Go.' }, listen));
    expect(callsOf(events)).toMatchObject([{ result: { isError: true } }]);

    await thread.close();
    await (await server.openThread({ model, cwd: home.cwd, threadId: thread.id })).runTurn({ prompt: 'Again.' });
    expect(gateway.requests).toHaveLength(3);
    await expect(server.openThread({ config: { 'features.goals': true } })).rejects.toThrow('features.goals');
  });
});

describe.each(setups)('$transport with $style', ({ transport, model, shell }) => {
  test('the tokens of a remote compaction count', async () => {
    const editConfig = (config) => `${config.replace('name = "gw"', 'name = "OpenAI"')}requires_openai_auth = true\n`;
    const replies = [shell('true'), [{ type: 'compaction', id: 'c', encrypted_content: 'x' }], [say('Done.')]];
    const script = (_, index, response) => streamReply(response, replies[index], used([270_000, 51_000, 1000][index]));
    const { run } = await createWorld(transport, script, { editConfig });
    const { usage, contextTokens } = await run({ model, config: { model_auto_compact_token_limit: 200_000 } });
    expect([usage.inputTokens, contextTokens]).toEqual([322_000, 1000]);
  });

  test('the tokens of a failed ephemeral turn count', async () => {
    const script = (_, index, response) => (index < 3 ? shell('true') : refuse(response, 400, { message: 'No.' }));
    const { fail } = await createWorld(transport, script);
    expect((await fail({ model, ephemeral: true })).usage.inputTokens).toBe(300);
  });

  test('the model has a limit on its silence', async () => {
    const { fail } = await createWorld(transport, (_, index) => (index === 0 ? shell('sleep 5') : undefined));
    const error = await fail({ model, timeouts: { modelMs: 4000 } });
    expect(error).toMatchObject({ code: 'model_timeout', retryable: true, usage: { inputTokens: 100 } });
  });

  test('a command in the background does not keep idleMs from firing, however much it prints', async () => {
    const chatty = shell('while sleep 0.1; do echo tick; done', { yield_time_ms: 250 });
    const { fail, gateway } = await createWorld(transport, (_, index) => (index === 0 ? chatty : undefined));
    expect((await fail({ model, timeouts: { idleMs: 4000 } })).code).toBe('idle_timeout');
    expect(gateway.requests).toHaveLength(2);
  });
});

test.each(wires)("%s: the model's own sleep is not idleness", async (transport) => {
  const replies = [[call('sleep', { duration_ms: 5000 }, { namespace: 'clock' })], [say('Rested.')]];
  const { run } = await createWorld(transport, replies);
  expect((await run({ model: undefined, timeouts: { idleMs: 4000 } })).text).toBe('Rested.');
});
