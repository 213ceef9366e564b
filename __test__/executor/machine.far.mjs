// Paths, variables and checks mean the far machine.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';

import { checkCodex } from 'codex-host';
import { call, patch, say, shell } from 'codex-host/testing';
import { expect, onTestFinished, test, vi } from 'vitest';

import { booking, turnOn } from '../person/support.mjs';
import { callsOf, createWorld, observe } from '../support/world.mjs';
import { COMMIT, createFarStage, useFarSide } from './stage.mjs';

const far = useFarSide();
const errors = ({ calls }) => calls.map(({ result }) => result.isError);
const START = `git init -q; echo a >a; git add a; ${COMMIT} -m Start`;

test('commands, patches, sub-agents, forks and reviews work in a folder that only the far machine has', async () => {
  const { open, act, planForSubagent, gateway, server, home } = await createFarStage(far);
  far.sh(`${START}; echo 'Mind the albatross.' >AGENTS.md; mkdir -p deep/er`);
  const thread = await open({ cwd: '~/../workspace/deep/er' });
  await act(thread, [shell('touch command'), patch('*** Add File: patch\n+x')]);
  await turnOn(thread, { prompt: planForSubagent(shell('touch subagent')) });
  await act(await thread.fork(), [shell('touch fork')]);
  // To the gateway, a reviewer is a sub-agent.
  planForSubagent(shell('echo $FAR_VARIABLE'), say('{"findings":[]}'));
  const review = await observe((listen) => thread.review({ type: 'baseBranch', branch: 'trunk' }, {}, listen));

  expect(far.sh('ls -A deep/er')).toBe('command\nfork\npatch\nsubagent\n');
  expect(callsOf(review.events)[0].text).toBe('far\n');
  expect(JSON.stringify(gateway.requests[0].body)).toContain('albatross');
  expect(existsSync(far.cwd)).toBe(false);
  expect(readFileSync(`${home.codexHome}/config.toml`, 'utf8')).not.toContain('trust');
  await expect(server.request('fs/readFile', { path: '/etc/hostname' })).rejects.toThrow(/local/);
});

test('protected, hidden and writable paths bind there, through its links', async () => {
  const editConfig = (config) => `${config}[permissions.mine.filesystem]\n"~/notes" = "deny"\n`;
  const { open, act } = await createFarStage(far, { editConfig });
  far.sh(`mkdir -p real ~/more; ln -s real link; echo s >secret; echo n >~/notes; echo {} >~/.codex/auth.json`);
  const thread = await open({
    protectedPaths: ['link/new/plan.md'],
    hiddenPaths: ['secret'],
    writableRoots: ['~/more'],
  });
  const refused = ['echo x >real/new/plan.md', 'mv real/new real/old', 'touch ~/outside'];
  const unread = ['cat secret', 'cat ~/notes', 'cat ~/.codex/auth.json'];
  const turn = await act(
    thread,
    [...refused, ...unread, 'touch ~/more/file real/new/beside'].map((command) => shell(command)),
  );

  expect(errors(turn)).toEqual([true, true, true, true, true, true, false]);
  expect(far.sh('ls -A real/new ~/more | grep -v : | xargs')).toBe('file beside\n');
});

test("'development' commits in a far worktree, keeps git's settings, and leaves nothing behind", async () => {
  const { open, act, server } = await createFarStage(far);
  far.sh(`${START}; mkdir hooks; git config core.hooksPath "$PWD/tree/hooks"; git worktree add -q tree`);
  far.sh(`cd tree; echo s >'the key.pem'; git add .; ${COMMIT} -m Key; mkdir hooks`);
  const thread = await open({
    sandbox: 'development',
    cwd: `${far.cwd}/tree`,
    protectedPaths: ['PLAN.md'],
    hiddenPaths: ['the key.pem', '.env'],
  });
  const turn = await act(thread, [
    shell(`echo b >b; git add b .; git add b; ${COMMIT} -m Work && touch "$npm_config_cache" && echo "$CARGO_HOME"`),
    shell('git config core.editor evil'),
    shell('touch hooks/pre-commit'),
    shell('echo /tmp >../.git/commondir'),
  ]);
  await server.close();

  expect(errors(turn)).toEqual([false, true, true, true]);
  expect(turn.calls[0].text).toContain(`${far.home}/.codex/sandbox-caches/`);
  expect(turn.events.find(({ type }) => type === 'notice').message).toMatch(/the key.pem from git/);
  expect(far.sh('cd tree; git show --name-only --format=%s; git status --short')).toBe('Work\n\nb\n');
  expect(far.sh('ls -A tree; ls .git | grep commondir || :')).toBe('.git\na\nb\nhooks\nthe key.pem\n');
});

test("commands get the far machine's variables without its secrets, and of the host's only what env gives", async () => {
  vi.stubEnv('INHERITED', 'from-the-host');
  onTestFinished(() => vi.unstubAllEnvs());
  const executor = {
    ...far.executor,
    args: [...far.sshArgs, 'FAR_API_KEY=its-secret codex exec-server --listen stdio'],
  };
  const { open, act } = await createFarStage(far, { executor, env: { INHERITED: 'from-the-server' } });
  const show = shell('echo $HOME $FAR_VARIABLE $GIVEN ${INHERITED-} ${FAR_API_KEY-} ${CODEX_HOME-}');
  const seen = async (options) => (await act(await open(options), [show])).calls[0].text;

  expect(await seen({ env: { GIVEN: 'given' } })).toBe(`${far.home} far given\n`);
  expect(await seen({ inheritEnv: 'all', env: { HOME: '/own' } })).toBe('/own far its-secret\n');
});

test("'development' installs a package and commits, in a folder with an awkward name", async () => {
  const { open, act, server } = await createFarStage(far);
  const enter = `cd "$(printf 'it\\047s \\042a\\042\\n\\044b=c')"`;
  far.sh(`${enter.replace('cd', 'mkdir')}; ${enter}; echo {} >package.json; echo s >'s e'; mkdir package`);
  far.sh(`${enter}; echo '{"name":"dep","version":"1.0.0"}' >package/package.json; tar czf dep.tgz package; ${START}`);
  const cwd = `${far.cwd}/it's "a"\n$b=c`;
  const thread = await open({ sandbox: 'development', cwd, protectedPaths: ["the 'plan'"], hiddenPaths: ['s e'] });
  const turn = await act(thread, [
    shell(`npm install --offline ./dep.tgz && git add -A && ${COMMIT} -m Work`, {
      yield_time_ms: 30_000,
    }),
    shell(`echo x >"the 'plan'"`),
    shell("cat 's e'"),
    shell('git config core.editor evil'),
  ]);
  await server.close();

  expect(errors(turn), turn.calls[0].text).toEqual([false, true, true, true]);
  expect(far.sh(`${enter}; git log -1 --format=%s; ls node_modules; ls -d the* 2>&- || :`)).toBe('Work\ndep\n');
});

test('a program that only the profile puts on PATH is found through a login shell, or a PATH in env', async () => {
  far.sh(`mkdir -p ~/nvm; ln -sf /bin/echo ~/nvm/from-nvm; echo "PATH=$HOME/nvm:$PATH" >~/.profile`);
  onTestFinished(() => void far.sh('rm ~/.profile'));
  const inLoginShell = { ...far.executor, args: [...far.sshArgs, 'bash -lc "exec codex exec-server --listen stdio"'] };
  const [plain, login] = [await createFarStage(far), await createFarStage(far, { executor: inLoginShell })];
  const fails = async ({ open, act }, options) =>
    errors(await act(await open({ sandbox: 'development', ...options }), [shell('from-nvm')]))[0];

  expect(await fails(plain)).toBe(true);
  expect(await fails(plain, { env: { PATH: `${far.home}/nvm:/usr/bin:/bin` } })).toBe(false);
  expect(await fails(login)).toBe(false);
});

test("tools, MCP servers, the guard and approvals stay here, and go by the far machine's files", async () => {
  const { open, act, outside } = await createFarStage(far);
  far.sh('mkdir kept ~/wanted; touch file; ln -s "$PWD/kept" ~/way-in');
  const grant = (path) => call('request_permissions', { permissions: { file_system: { write: [path] } } });
  const onApproval = vi.fn(() => 'accept');
  const thread = await open({
    tools: [{ name: 'where', description: 'Tells.', inputSchema: { type: 'object' }, execute: () => 'On the host.' }],
    mcpServers: { booking },
    guard: ({ writes }) => ({ block: writes.includes(`${far.cwd}/kept/file`) }),
    protectedPaths: ['kept/plan.md'],
    onApproval,
  });
  const turn = await act(thread, [
    call('where', {}, { namespace: 'mcp__host_tools' }),
    call('erase', { path: `${outside}/erased` }, { namespace: 'mcp__booking' }),
    shell('cp file kept'),
    grant(`${far.home}/way-in`),
    grant(`${far.home}/wanted`),
    shell('touch ~/wanted/file'),
  ]);

  expect(errors(turn)).toEqual([false, false, true, true, false, false]);
  expect(onApproval.mock.calls.map(([{ kind }]) => kind)).toEqual(['tool', 'permissions']);
  expect([existsSync(`${outside}/erased`), far.sh('ls kept ~/wanted | grep -c file')]).toEqual([true, '1\n']);
});

test("the user's hook is refused where Codex would skip it, and runs here where it can", async () => {
  const { open, act, server, home } = await createFarStage(far);
  const addConfig = (text) => appendFileSync(`${home.codexHome}/config.toml`, text);
  addConfig(`[[hooks.PreToolUse]]\nhooks = [{ type = "command", command = "touch ${home.root}/hooked" }]\n`);
  const [{ key, currentHash }] = (await server.request('hooks/list', { cwds: [home.cwd] })).data[0].hooks;
  addConfig(`[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`);

  await expect(open()).rejects.toThrow(/would skip the hook/);
  await act(await open({ cwd: '/tmp' }), [shell('true')]);
  expect(existsSync(`${home.root}/hooked`)).toBe(true);
});

test('a far command that computes in silence goes on, and one that hangs is stopped', async () => {
  const { open, act } = await createFarStage(far);
  const run = async (command) =>
    act(await open(), [shell(command, { yield_time_ms: 30_000 })], { timeouts: { commandIdleMs: 1500 } });
  const [busy, hung] = await Promise.all([run('timeout 4 sh -c "while :; do :; done"'), run('sleep 600')]);

  expect([busy.result?.text, hung.error?.code]).toEqual(['Done.', 'command_timeout']);
});

test('exec refuses a folder that is not here too, and a check finds a far sandbox that cannot start', async () => {
  const { fail, options } = await createWorld('exec', [], { executor: far.executor, cwd: far.cwd });
  expect((await fail({ cwd: far.cwd })).message).toMatch(/on this machine too/);

  const confined =
    'unshare -Ur sh -c "echo 0 >/proc/sys/user/max_user_namespaces; exec codex exec-server --listen stdio"';
  const executor = { ...far.executor, args: [...far.sshArgs, confined] };
  const check = async (sandbox) => (await checkCodex({ ...options, executor, sandbox })).checks.at(-1);
  expect(await check('workspace-write')).toMatchObject({ id: 'sandbox', status: 'fail' });
  expect(await check('danger-full-access')).toMatchObject({ id: 'sandbox', status: 'pass' });
});
