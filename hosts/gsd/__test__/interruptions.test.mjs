// What becomes of results, calls and tokens when a command outlasts its row or a turn is cut short.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';

import { code, refuse, say, shell, streamReply } from 'codex-host/testing';

import { createWorld, GSD, hostTool, inEachHost, put, until } from './world.mjs';

inEachHost((host) => {
  test('beside a command left running, the next meets the hooks once', async (t) => {
    const script = [
      [shell('sleep 600', { yield_time_ms: 250 })],
      [hostTool('add', { a: 1, b: 2 })],
      [shell('echo next')],
      [say('Done.')],
    ];
    const world = await createWorld(t, host, script);
    assert.equal((await world.ask('Go.')).answer, 'Done.');
    const asked = world.hooks().filter(({ toolName, input }) => toolName === 'bash' && input?.command === 'echo next');
    assert.equal(asked.length, 1);
  });

  test('after an abort a queued tool does not run, and the thread learns of the one that finished', async (t) => {
    const calls = `const first = tools.mcp__gsd_tools__wait_for_file({ name: "never" });
      await tools.exec_command({ cmd: "until [ -e go ]; do sleep 0.1; done", yield_time_ms: 30000 });
      const second = tools.mcp__gsd_tools__save_note({ path: "note" });
      await tools.exec_command({ cmd: "sleep 1; touch queued" });
      await Promise.all([first, second]);`;
    const script = [[code(`// @exec: {"yield_time_ms": 120000}\n${calls}`)], [say('Back.')]];
    const world = await createWorld(t, host, script, { hostSettings: { defaultModel: undefined } });
    const run = world.rpc();
    const meanwhile = async () => {
      await until(() => world.hooks().some(({ toolName }) => toolName === 'wait_for_file'));
      put(world.path('go'), '');
      await until(() => existsSync(world.path('queued')));
      await run.send('abort');
    };
    await run.prompt('Go.', { meanwhile });
    assert.ok(!existsSync(world.path('note')));
    assert.equal(await run.prompt('And now?'), 'Back.');
    assert.match(JSON.stringify(world.requests.at(-1).body.input), /the file is there/);
  });

  if (host !== GSD) return;

  test("a failed turn's total is not taken for its context, and is booked later", async (t) => {
    const usage = { input_tokens: 100_000, output_tokens: 0, total_tokens: 100_000 };
    const unknown = () => ({ ...hostTool('add', {}), name: 'no_such_tool', namespace: undefined });
    const replies = [shell('true'), ...Array.from({ length: 6 }, unknown), undefined, shell('true'), say('Done.')];
    const script = (_, index, response) =>
      replies[index] ? streamReply(response, [replies[index]], usage) : refuse(response, 400, { message: 'No.' });
    const run = (await createWorld(t, host, script)).rpc();
    assert.match(await run.prompt('Work.'), /No\./);
    assert.equal(await run.prompt('Again.'), 'Done.');
    assert.deepEqual(
      run.events.filter(({ type }) => type.includes('compaction')),
      [],
    );
    assert.equal((await run.send('get_session_stats')).tokens.input, 900_000);
  });

  test("Codex's sub-agents, whose commands have no result, are off", async (t) => {
    const world = await createWorld(t, host, () => [say('Done.')], { hostSettings: { defaultModel: undefined } });
    const run = world.rpc();
    await run.prompt('Go.');
    await run.send('new_session');
    await run.send('set_model', { provider: 'codex-reaper', modelId: 'codex-reaper:gpt-5.5' });
    await run.prompt('Go.');
    assert.deepEqual(
      world.requests.map(({ body }) => /spawn_agent|Multi-agent tools/.test(JSON.stringify(body))),
      [false, false],
    );
  });
});
