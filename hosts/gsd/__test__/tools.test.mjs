// Codex's commands and patches, and the host's tools, as the host and the model see them.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';

import { code, patch, say, shell, think } from 'codex-host/testing';

import { createWorld, hostTool, inEachHost, lastOutput, PI, put, textOf } from './world.mjs';

const toolNames = ({ body }) => body.tools.find(({ name }) => name === 'mcp__gsd_tools').tools.map(({ name }) => name);

inEachHost((host) => {
  for (const transport of ['server', 'exec']) {
    test(`${transport}: a command and a patch run once, and show as tools rather than text`, async (t) => {
      const command = 'echo once >> runs.txt; echo out$((6 * 7))';
      const script = [
        [think('Planning.'), say('Starting.', 'commentary'), shell(command)],
        [patch('*** Add File: new.txt\n+hello')],
        [shell('echo broken; exit 3')],
        [say('All done.')],
      ];
      const world = await createWorld(t, host, script, { settings: { transport } });
      const run = await world.ask('Go.');

      assert.equal(run.answer, 'All done.');
      assert.deepEqual(world.lines('runs.txt'), ['once']);
      assert.deepEqual(world.lines('new.txt'), ['hello']);
      const [echo, edit, failure, ...others] = run.tools;
      assert.deepEqual(echo, { name: host.rows.shell, args: { command }, text: 'out42', isError: false });
      assert.deepEqual([edit.name, edit.args.path, edit.isError], [host.rows.patch, world.path('new.txt'), false]);
      assert.deepEqual([failure.text, failure.isError], ['broken\nCommand exited with code 3', true]);
      assert.deepEqual(others, []);
      assert.equal(run.replies.map(textOf).join(''), 'Starting.All done.');
      assert.ok(run.replies.flatMap(({ content }) => content).some(({ thinking }) => thinking === 'Planning.'));
      const asked = world.hooks().filter(({ toolName, input }) => toolName === 'bash' && input?.command === command);
      assert.equal(asked.length, 1);
    });

    test(`${transport}: a host tool runs in the host, between its hooks`, async (t) => {
      const script = [[hostTool('add', { a: 2, b: 3 })], [hostTool('add', { a: 13, b: 1 })], [say('Five.')]];
      const world = await createWorld(t, host, script, { settings: { transport } });
      const run = await world.ask('Add.');

      assert.equal(run.answer, 'Five.');
      assert.deepEqual(run.tools[0], { name: 'add', args: { a: 2, b: 3 }, text: 'sum is 5', isError: false });
      assert.match(lastOutput(world.requests[1]), /sum is 5/);
      assert.match(lastOutput(world.requests[2]), /The neighbour says no/);
      assert.deepEqual(
        world.hooks().map(({ hook }) => hook),
        ['call', 'result', 'call'],
      );
      const lent = toolNames(world.requests[0]);
      assert.ok(lent.includes('add'));
      assert.deepEqual(
        lent.filter((name) => /^(bash|read|write|edit|codex_.*)$/.test(name)),
        [],
      );
    });
  }

  test('the default model reaches commands and host tools from a script, also at once', async (t) => {
    const calls =
      'tools.exec_command({ cmd: "echo a >> log" }), tools.mcp__gsd_tools__add({ a: 1, b: 1 }), tools.exec_command({ cmd: "echo b >> log" })';
    const script = [[code(`text(JSON.stringify(await Promise.all([${calls}])))`)], [say('Done.')]];
    const world = await createWorld(t, host, script, { hostSettings: { defaultModel: undefined } });
    const run = await world.ask('Go.');

    assert.equal(run.answer, 'Done.');
    assert.notEqual(world.requests[0].body.model, 'gpt-5.5');
    assert.deepEqual(world.lines('log').sort(), ['a', 'b']);
    assert.match(lastOutput(world.requests[1]), /sum is 2/);
    assert.deepEqual(new Set(run.tools.map(({ name }) => name)), new Set(['add', host.rows.shell]));
  });

  for (const transport of ['server', 'exec']) {
    test(`${transport}: commands that start together meet the hooks once each`, async (t) => {
      const commands = [
        'until grep -qs d log; do sleep 0.1; done; echo a >> log',
        'echo b >> log',
        'forbidden; echo c >> log',
        'echo d >> log',
      ];
      const script = [
        [...commands.map((command) => shell(command, { yield_time_ms: 30_000 })), hostTool('add', { a: 1, b: 2 })],
        [say('Done.')],
      ];
      const world = await createWorld(t, host, script, { settings: { transport } });
      const run = await world.ask('Go.');

      assert.equal(run.answer, 'Done.');
      assert.deepEqual(world.lines('log').sort(), ['a', 'b', 'd']);
      const asked = world.hooks().filter(({ hook, toolName }) => hook === 'call' && toolName === 'bash');
      const rows = run.tools.filter(({ name }) => name === host.rows.shell);
      // On a slow machine a command may outlive its row, and GSD's hooks see the second one too.
      const outlived = rows.filter(({ text }) => /Codex went on/.test(text)).map(({ args }) => args.command);
      const onceEach = (seen) => {
        const isExtra = (command, index) => outlived.includes(command) && seen.indexOf(command) < index;
        assert.deepEqual(seen.filter((command, index) => !isExtra(command, index)).sort(), commands.toSorted());
      };
      onceEach(asked.map(({ input }) => input.command));
      onceEach(rows.map(({ args }) => args.command));
    });
  }

  test('commands that wait for each other, or for a host tool that waits for them, all run', async (t) => {
    const meet = (own, other) =>
      shell(`touch ${own}; until [ -e ${other} ]; do sleep 0.1; done`, { yield_time_ms: 30_000 });
    const script = [
      [hostTool('wait_for_file', { name: 'go' }), shell('touch go')],
      [meet('a', 'b'), meet('b', 'a')],
      [say('Done.')],
    ];
    const world = await createWorld(t, host, script);

    assert.equal((await world.ask('Go.')).answer, 'Done.');
    assert.match(JSON.stringify(world.requests[1].body.input), /the file is there/);
    assert.equal(JSON.stringify(world.requests[2].body.input).match(/exited with code 0/g).length, 3);
  });

  test('each row has the real output: of a denied command, a bad patch, and a patch through the shell', async (t) => {
    const script = [
      [shell('echo tried >&2; touch ~/outside')],
      [patch('*** Update File: missing.txt\n@@\n-a\n+b')],
      [shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: made.txt\n+x\n*** End Patch\nEOF")],
      [say('Done.')],
    ];
    const run = await (await createWorld(t, host, script)).ask('Go.');
    assert.deepEqual(
      run.tools.map(({ isError }) => isError),
      [true, true, false],
    );
    const expected = [/^tried\n.*(Read-only file system|not permitted)/, /missing\.txt/, /made\.txt/];
    for (const [index, output] of expected.entries()) assert.match(run.tools[index].text, output);
  });

  test("a command's output shows while it runs", async (t) => {
    const script = [
      [shell('until [ -e stop ]; do echo tick; sleep 0.1; done', { yield_time_ms: 30_000 })],
      [say('Done.')],
    ];
    const world = await createWorld(t, host, script);
    const run = world.rpc();
    const meanwhile = async () => {
      await run.waitFor(() =>
        run.of('tool_execution_update').some((update) => /tick/.test(textOf(update.partialResult))),
      );
      put(world.path('stop'), '');
    };
    assert.equal(await run.prompt('Go.', { meanwhile }), 'Done.');
  });

  test('a command left running holds up neither a host tool nor the answer, and reports when it ends', async (t) => {
    const script = [
      [shell('until [ -e stop ]; do sleep 0.1; done; exit 7', { yield_time_ms: 250 })],
      [hostTool('add', { a: 1, b: 2 })],
      [shell('touch stop; until [ -e reported ]; do sleep 0.1; done', { yield_time_ms: 30_000 })],
      [shell('sleep 600', { yield_time_ms: 250 })],
      [say('Done.')],
    ];
    const world = await createWorld(t, host, script);
    const run = world.rpc();
    const isReport = ({ text, args }) => /exited with code 7/.test(text) && /exit 7/.test(args.command);
    const meanwhile = async () => {
      await run.waitFor(() => run.tools.some(isReport));
      put(world.path('reported'), '');
    };

    assert.equal(await run.prompt('Go.', { meanwhile }), 'Done.');
    assert.match(run.tools[0].text, /Codex went on/);
    assert.equal(run.tools[1].text, 'sum is 3');
  });

  test('an endless command does not hold up a host tool that is called beside it', async (t) => {
    const calls = [
      hostTool('wait_for_file', { name: 'go' }),
      shell('until grep -qs wait_for_file ../hooks.jsonl; do sleep 0.1; done; touch go; sleep 600', {
        yield_time_ms: 250,
      }),
      hostTool('add', { a: 1, b: 2 }),
    ];
    const run = await (await createWorld(t, host, [calls, [say('Done.')]])).ask('Go.');
    assert.equal(run.answer, 'Done.');
    assert.ok(run.tools.some(({ text }) => text === 'sum is 3'));
  });

  test("gsd-provider-api's tools are lent too, whatever their kind of schema", async (t) => {
    const names = ['greet', 'greet4', 'greet_json'];
    const script = [
      ...names.map((name) => [hostTool(name, { name: 'Ada' })]),
      [hostTool('add', { a: 1, b: 1 })],
      [hostTool('greet', { name: 'forbidden' })],
      [say('Done.')],
    ];
    const world = await createWorld(t, host, script, { env: { WITH_PROVIDER_API: '{}' } });
    assert.equal((await world.ask('Go.')).answer, 'Done.');

    const expected = [/Hello, Ada/, /Hi, Ada/, /, Ada/, /sum is 2/, /The neighbour says no/];
    for (const [index, output] of expected.entries()) assert.match(lastOutput(world.requests[index + 1]), output);
    const results = world.hooks().filter(({ hook, toolName }) => hook === 'result' && names.includes(toolName));
    assert.deepEqual(
      results.map(({ toolName }) => toolName),
      names,
    );
  });

  if (host === PI) {
    test('without its own ways to write, the host gives Codex none', async (t) => {
      const world = await createWorld(t, host, [[shell('touch made')], [say('Done.')]]);
      assert.equal((await world.ask('Go.', '--tools', 'read')).answer, 'Done.');
      assert.match(lastOutput(world.requests[1]), /Read-only file system|not permitted/);
      assert.ok(!existsSync(world.path('made')));
    });
  }
});
