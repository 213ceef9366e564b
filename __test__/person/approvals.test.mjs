import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { runCodexTurn } from 'codex-host';
import { call, code, patch, say, shell } from 'codex-host/testing';
import { expect, test, vi } from 'vitest';

import { callsOf, createWorld, models } from '../support/world.mjs';
import { booking, createStage, slowPerson, turnOn } from './support.mjs';

const ESCALATED = { sandbox_permissions: 'require_escalated', justification: 'Why.' };
const grant = (file_system) => call('request_permissions', { permissions: { file_system } });
const book = () => call('book', {}, { namespace: 'mcp__booking' });
const warnings = (events) => events.filter(({ type }) => type === 'notice').map(({ message }) => message);

test('without onApproval, nothing leaves the sandbox, also with onQuestion', async () => {
  const { open, plan, outside } = await createStage();
  const file = join(outside, 'file');
  const onQuestion = vi.fn();
  for (const options of [{}, { onQuestion }]) {
    const prompt = plan(shell(`touch ${file}`, ESCALATED), patch(`*** Add File: ${file}\n+x`));
    const { events } = await turnOn(await open(options), { prompt });
    expect(callsOf(events).map(({ result }) => result.isError)).toEqual([true, true]);
  }
  expect(existsSync(file)).toBe(false);
  expect(onQuestion).not.toHaveBeenCalled();
});

test('a throw and a wrong answer decline, and say so', async () => {
  const { open, plan, outside } = await createStage();
  const file = join(outside, 'file');
  const onApproval = vi.fn().mockRejectedValueOnce(new Error('No dialog.')).mockReturnValueOnce(true);
  const prompt = plan(shell(`touch ${file}`, ESCALATED), shell(`touch ${file}`, ESCALATED));
  const { events } = await turnOn(await open({ onApproval }), { prompt });

  expect(existsSync(file)).toBe(false);
  expect(warnings(events)).toEqual([expect.stringContaining('No dialog.'), expect.stringContaining("return 'accept'")]);
});

test('acceptForSession is not asked again in a later turn', async () => {
  const { open, plan, outside } = await createStage();
  const onApproval = vi.fn(() => 'acceptForSession');
  const thread = await open({ onApproval, mcpServers: { booking } });
  const [log, path] = [join(outside, 'log'), join(outside, 'erased')];
  const steps = () => [shell(`echo x >> ${log}`, ESCALATED), call('erase', { path }, { namespace: 'mcp__booking' })];
  await thread.runTurn({ prompt: plan(...steps(), grant({ write: [outside] })) });
  await thread.runTurn({ prompt: plan(...steps(), shell(`echo y >> ${log}`)) });

  expect(onApproval.mock.calls.map(([{ kind }]) => kind)).toEqual(['command', 'tool', 'permissions']);
  expect(readFileSync(log, 'utf8')).toBe('x\nx\ny\n');
});

test('no approval lifts protectedPaths or hiddenPaths', async () => {
  const { open, plan, outside, home, gateway } = await createStage();
  const [kept, hidden, free] = ['kept', 'hidden', 'free'].map((name) => join(outside, name));
  for (const folder of [kept, hidden, free]) mkdirSync(folder);
  const files = [join(kept, 'file'), join(hidden, 'file'), join(home.cwd, 'file')];
  for (const file of files) writeFileSync(file, 'as-it-was\n');
  symlinkSync(kept, join(home.cwd, 'link'));
  const overwrite = `for file in ${files.join(' ')}; do echo changed > $file; done; cat ${files[1]}`;
  const onApproval = vi.fn(() => 'acceptForSession');
  const thread = await open({ protectedPaths: [kept, files[2]], hiddenPaths: [hidden], onApproval });

  const swapped = join(free, 'swapped');
  mkdirSync(swapped);
  await thread.runTurn({
    prompt: plan(
      shell(overwrite, ESCALATED),
      patch(`*** Add File: ${join(kept, 'new')}\n+x`),
      ...[kept, files[0], outside, hidden, join(home.cwd, 'link'), '/'].map((path) => grant({ write: [path] })),
      grant({ read: [files[1]] }),
      grant({ write: [free] }),
      shell(`touch ${free}/made; rmdir ${swapped}; ln -s ${kept} ${swapped}; ${overwrite}`),
      shell(overwrite),
    ),
  });

  expect(onApproval.mock.calls.map(([{ write }]) => write)).toEqual([[free]]);
  expect(existsSync(join(free, 'made'))).toBe(true);
  expect(existsSync(join(kept, 'new'))).toBe(false);
  expect(files.map((file) => readFileSync(file, 'utf8'))).toEqual(Array(3).fill('as-it-was\n'));
  expect(JSON.stringify(gateway.requests.at(-1).body.input)).not.toContain('as-it-was');
});

test('a granted folder cannot be swapped for a link to a protected one', async () => {
  const { open, plan, outside, home } = await createStage();
  const [kept, free] = [join(outside, 'kept'), join(outside, 'free')];
  const decoys = [join(home.cwd, 'missing'), join(home.cwd, 'a/decoy'), join(free, 'a/decoy')];
  for (const folder of [kept, ...decoys.slice(1)]) mkdirSync(folder, { recursive: true });
  const thread = await open({ protectedPaths: [kept], onApproval: () => 'acceptForSession' });
  await thread.runTurn({ prompt: plan(...decoys.map((decoy) => grant({ write: [decoy] }))) });
  const swap = (folder) => `mv ${folder}/a ${folder}/b; mkdir ${folder}/a; ln -s ${kept} ${folder}/a/decoy`;
  await thread.runTurn({
    prompt: plan(
      grant({ write: [free] }),
      shell(`ln -s ${kept} missing; ${swap(home.cwd)}; ${swap(free)}`),
      shell(`touch ${kept}/new`),
    ),
  });
  expect(existsSync(join(kept, 'new'))).toBe(false);
});

test('a folder above the working directory is not granted, as that could be swapped too', async () => {
  const { open, plan, outside } = await createStage();
  const [kept, project] = [join(outside, 'kept'), join(outside, 'project')];
  const cwd = join(project, 'packages/app');
  for (const folder of [kept, cwd]) mkdirSync(folder, { recursive: true });
  const onApproval = vi.fn(() => 'accept');
  const thread = await open({ cwd, protectedPaths: [kept], onApproval });
  await thread.runTurn({
    prompt: plan(
      grant({ write: [project] }),
      shell(`cd ${project}; mv packages old; mkdir packages; ln -s ${kept} packages/app`),
      shell(`touch ${kept}/new`),
    ),
  });
  expect(existsSync(join(kept, 'new'))).toBe(false);
  expect(onApproval).not.toHaveBeenCalled();
});

test('nobody is asked for what cannot be shown, or would stay denied', async () => {
  const { open, plan, home } = await createStage();
  const onApproval = vi.fn(() => 'accept');
  const entries = [{ path: { type: 'special', value: { kind: 'root' } }, access: 'write' }];
  const prompt = plan(grant({ entries }), grant({ read: [join(home.env.HOME, '.codex/auth.json')] }));
  const { events } = await turnOn(await open({ onApproval }), { prompt });
  expect(callsOf(events).map(({ text }) => text)).toEqual([
    expect.stringContaining('Declined unasked: it names neither'),
    expect.stringContaining('Declined unasked: the sandbox denies'),
  ]);
  expect(onApproval).not.toHaveBeenCalled();
});

test('a one-off turn asks too, in code mode, after its guard and without its key', async () => {
  const cmd = 'touch ../made # sk-a-gateways-key';
  const { run, home, gateway } = await createWorld('default', [
    [code(`text(await tools.exec_command(${JSON.stringify({ cmd, ...ESCALATED })}))`)],
    [say('Done.')],
  ]);
  const seen = [];
  const { events } = await run({
    model: undefined,
    sandbox: 'workspace-write',
    providers: { providers: { gw: { base_url: gateway.baseUrl, env_key: 'KEY' } }, model_provider: 'gw' },
    env: { KEY: 'sk-a-gateways-key' },
    guard: (action) => void seen.push(action),
    onApproval: (request) => (seen.push(request), 'accept'),
  });

  const [{ id: toolCallId }] = callsOf(events);
  expect(seen).toMatchObject([
    { name: 'Bash', toolCallId },
    { command: 'touch ../made # [redacted]', toolCallId },
  ]);
  expect(existsSync(join(home.root, 'made'))).toBe(true);
});

test('the default model asks without waiting, and is steered with the answer', async () => {
  const ask = () => [call('request_user_input_async', { questions: [{ title: 'Which?', options: ['red', 'teal'] }] })];
  const replies = [ask()];
  const isAnswered = (body) => JSON.stringify(body.input).includes('> Which?\\nteal');
  const { run } = await createWorld(
    'server',
    (body) => replies.shift() ?? [isAnswered(body) ? say('Done.') : code('text(1)')],
  );
  const onQuestion = vi.fn(({ questions: [{ id, options }] }) => ({ [id]: options[1].label }));
  expect((await run({ model: undefined, onQuestion })).text).toBe('Done.');
  expect(onQuestion).toHaveBeenCalledOnce();
});

test('exec refuses both handlers by name', async () => {
  for (const name of ['onApproval', 'onQuestion']) {
    await expect(runCodexTurn({ prompt: 'Go.', transport: 'exec', [name]() {} })).rejects.toThrow(`\`${name}\``);
  }
});

test("a form's fields are questions, and their answers get the fields' types", async () => {
  const { open, plan } = await createStage();
  const onQuestion = vi
    .fn()
    .mockReturnValueOnce({ seats: '2', cabin: 'eco', meals: ['lunch'], window: 'yes' })
    .mockReturnValueOnce({ seats: '0' });
  const { events } = await turnOn(await open({ onQuestion, mcpServers: { booking } }), {
    prompt: plan(book(), book()),
  });

  expect(Object.fromEntries(onQuestion.mock.calls[0][0].questions.map((asked) => [asked.id, asked]))).toMatchObject({
    seats: { header: 'Seats', options: [], allowsText: true, isRequired: true },
    cabin: { options: [{ label: 'eco', description: 'Economy' }], allowsText: false, isRequired: false },
    meals: { options: [{ label: 'lunch' }, { label: 'dinner' }], allowsSeveral: true },
    window: { options: [{ label: 'yes' }, { label: 'no' }] },
  });
  expect(callsOf(events).map(({ text }) => JSON.parse(text))).toEqual([
    { action: 'accept', content: { seats: 2, cabin: 'eco', meals: ['lunch'], window: true } },
    { action: 'decline' },
  ]);
  expect(warnings(events)).toEqual([expect.stringContaining('does not fit the form at "/seats"')]);
});

test.each([
  ['exec', models[1]],
  ['server', models[0]],
])("the guard gets each call's ids, on %s", async (transport, { model, command }) => {
  const tool = model
    ? call('ping', {}, { namespace: 'mcp__host_tools' })
    : code('await tools.mcp__host_tools__ping({})');
  const { run } = await createWorld(transport, [[command('echo 1')], [command('echo 2')], [tool], [say('Done.')]]);
  const actions = [];
  const { events, threadId, turnId } = await run({
    model,
    tools: [{ name: 'ping', description: 'Pings.', inputSchema: { type: 'object' }, execute: () => 'pong' }],
    guard: (action) => (actions.push(action), { block: action.input.command === 'echo 2' }),
  });

  const calls = callsOf(events).filter(({ name }) => name !== 'exec');
  expect(calls).toHaveLength(3);
  expect(actions.map((action) => [action.threadId, action.turnId, action.toolCallId])).toEqual(
    calls.map(({ id }) => [threadId, turnId, id]),
  );
});

test("an abort fires the guard's signal", async () => {
  const { open, plan } = await createStage();
  const [guard, controller] = [slowPerson(), new AbortController()];
  const thread = await open({ guard: guard.handler });
  const running = thread.runTurn({ prompt: plan(shell('true')), signal: controller.signal });
  const { withdrawn } = await guard.next();
  controller.abort();
  await withdrawn;
  expect((await running).stopReason).toBe('cancel');
});
