// What becomes of results and calls when a command outlasts its row or a turn is cut short.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync } from 'node:fs';
import { test } from 'node:test';

import { code, say, shell } from 'codex-host/testing';

import { createWorld, hostTool, inEachHost, put, until } from './world.mjs';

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
      const second = tools.mcp__gsd_tools__save_note({ path: "sub/.gsd/note" });
      await tools.exec_command({ cmd: "until grep -qs gsd/note ../hooks.jsonl; do sleep 0.1; done; touch queued", yield_time_ms: 30000 });
      await Promise.all([first, second]);`;
    const script = [[code(`// @exec: {"yield_time_ms": 120000}\n${calls}`)], [say('Back.')]];
    const world = await createWorld(t, host, script, { hostSettings: { defaultModel: undefined } });
    // The hooks hear of a path in a `.gsd` as the call is queued.
    mkdirSync(world.path('sub/.gsd'), { recursive: true });
    const run = world.rpc();
    const meanwhile = async () => {
      await until(() => world.hooks().some(({ toolName }) => toolName === 'wait_for_file'));
      put(world.path('go'), '');
      await until(() => existsSync(world.path('queued')));
      await run.send('abort');
    };
    await run.prompt('Go.', { meanwhile });
    assert.ok(!existsSync(world.path('sub/.gsd/note')));
    assert.equal(await run.prompt('And now?'), 'Back.');
    assert.match(JSON.stringify(world.requests.at(-1).body.input), /the file is there/);
  });
});
