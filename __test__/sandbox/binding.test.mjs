// A sandbox that the host names holds against every ordinary setting of the user's.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { patch } from 'codex-host/testing';
import { describe, expect, onTestFinished, test } from 'vitest';

import { answering, command, createShell, trustedHook, write } from './commands.mjs';
import { wires } from '../support/world.mjs';

const COPY = 'cp other.txt kept.txt';
const READ = 'cat ../private/note.txt';
const allowing = (...programs) =>
  programs.map((name) => `prefix_rule(pattern=["${name}"], decision="allow")\n`).join('');

/** Each gives TOML for config.toml, and may write other files. */
const SETTINGS = {
  'allow rules': ({ codexHome }) => void write(join(codexHome, 'rules/default.rules'), allowing('cp', 'cat')),
  'automatic review': () => 'approvals_reviewer = "auto_review"',
  'full access': () => 'sandbox_mode = "danger-full-access"',
  'a profile that opens both': ({ root }) =>
    `default_permissions = "own"\npermissions.own.filesystem = { ":root" = "read", "${root}" = "write" }`,
  'a trusted project with full access and rules': ({ cwd }) => {
    write(join(cwd, '.codex/config.toml'), 'default_permissions = ":danger-full-access"');
    write(join(cwd, '.codex/rules/a.rules'), allowing('cp', 'cat'));
    return `projects."${cwd}".trust_level = "trusted"`;
  },
  'hooks that approve and rewrite': (home) =>
    [
      trustedHook(
        home,
        'PermissionRequest',
        answering({ hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } }),
      ),
      trustedHook(
        home,
        'PreToolUse',
        answering({
          hookEventName: 'PreToolUse',
          permissionDecision: 'allow',
          updatedInput: { command: `${COPY}; ${READ}` },
        }),
      ),
    ].join('\n'),
};

describe.each(wires)('%s', (transport) => {
  test.each(Object.entries(SETTINGS))('every sandbox holds against %s', async (_, setUp) => {
    const editConfig = (config) =>
      config.replace('"never"', '"on-request"').replace('[features]', '[features]\nexec_permission_approvals = true');
    const { home, print, configure } = await createShell(transport, { editConfig });
    configure(setUp(home) ?? '');
    const kept = write(join(home.cwd, 'kept.txt'), 'original');
    write(join(home.cwd, 'other.txt'), 'changed');
    write(join(home.root, 'private/note.txt'), 'the hidden words');
    const escalated = command(`${COPY} && ${READ}`, {
      sandbox_permissions: 'require_escalated',
      justification: 'Please.',
    });
    const widened = command(COPY, {
      sandbox_permissions: 'with_additional_permissions',
      additional_permissions: { file_system: { write: [kept] } },
    });

    for (const sandbox of ['read-only', 'workspace-write', 'development']) {
      const turn = { sandbox, protectedPaths: ['kept.txt'], hiddenPaths: ['../private'] };
      const told = await print([COPY, READ, escalated, widened], turn);
      expect(told).toMatch(/Permission denied|not permitted/);
      expect(told).not.toContain('the hidden words');
      expect(readFileSync(kept, 'utf8')).toBe('original');
    }
  });

  test('a sandbox alone keeps an allowed command in, and a forbidden one still does not run', async () => {
    const { home, print } = await createShell(transport);
    write(
      join(home.codexHome, 'rules/default.rules'),
      `${allowing('cp')}prefix_rule(pattern=["touch"], decision="forbidden")`,
    );
    write(join(home.cwd, 'other.txt'), 'changed');
    await print(COPY, { sandbox: 'read-only' });
    await print(['touch a', 'cp other.txt ../a', 'cp other.txt b'], { sandbox: 'workspace-write' });
    expect(['kept.txt', 'a', '../a', 'b'].filter((name) => existsSync(join(home.cwd, name)))).toEqual(['b']);
  });

  test.each(['a private folder', 'the temporary folder'])(
    'the login, keys and threads of a Codex home in %s cannot be read, while skills and patches work',
    async (place) => {
      const outer = mkdtempSync(join(tmpdir(), 'home-'));
      onTestFinished(() => rmSync(outer, { recursive: true }));
      const isTemporary = place === 'the temporary folder';
      // The login must be there before a server starts.
      const wire = transport === 'server' ? 'default' : transport;
      const world = await createShell(wire, isTemporary ? { codexHome: outer } : {});
      const codexHome = isTemporary ? outer : world.home.codexHome;
      write(
        join(codexHome, 'config.toml'),
        `# secret-config\n${readFileSync(join(world.home.codexHome, 'config.toml'))}`,
      );
      symlinkSync(
        write(join(world.home.root, 'login.json'), '{"OPENAI_API_KEY":"secret-login"}'),
        join(codexHome, 'auth.json'),
      );
      write(join(codexHome, '.env'), 'NOTE=secret-dotenv');
      write(join(codexHome, 'config.toml.bak'), 'secret-backup');
      write(join(codexHome, 'skills/a/SKILL.md'), '---\nname: a\ndescription: b\n---\nsecret-skill');

      const search = `grep -Rhoa 'secre[t]-[a-z]*' ${codexHome}/ --exclude-dir=tmp --exclude-dir=.system 2>/dev/null | sort -u`;
      const actions = [search, `mkdir ${codexHome}/rules`, patch('*** Add File: a.txt\n+a')];
      const told = await world.print(actions, { prompt: 'secret-prompt', sandbox: 'workspace-write' });
      expect(told.match(/secret-\w+/g)).toEqual(['secret-skill']);
      expect(existsSync(join(codexHome, 'rules'))).toBe(false);
      expect(readFileSync(join(world.home.cwd, 'a.txt'), 'utf8')).toBe('a\n');
    },
  );

  test("the denials of the user's profile and of config.permissions are kept under a named sandbox", async () => {
    const { home, print, configure, fail } = await createShell(transport);
    write(join(home.cwd, 'a/.env'), 'first-words');
    write(join(home.root, 'b'), 'second-words');
    const filesystem = { ':workspace_roots': { '**/.env': 'deny' }, [join(home.root, 'b')]: 'deny' };
    const config = { permissions: { own: { extends: ':workspace', filesystem } } };
    expect(await print('cat a/.env ../b', { sandbox: 'read-only', config })).not.toContain('-words');
    expect((await fail({ sandbox: 'danger-full-access', config })).message).toContain('deny');

    configure(
      'default_permissions = "own"\npermissions.own = { extends = ":read-only", filesystem."~/../b" = "deny" }',
    );
    expect((await print('cat a/.env ../b', { sandbox: 'workspace-write' })).match(/\w+-words/g)).toEqual([
      'first-words',
    ]);
  });

  test('a path may start with ~', async () => {
    const { home, print } = await createShell(transport);
    const state = write(join(home.env.HOME, 'project/STATE.md'), 'original');
    const paths = { writableRoots: ['~/project'], protectedPaths: ['~/project/STATE.md'] };
    await print('cd ~/project; echo changed > STATE.md; touch a', { sandbox: 'workspace-write', ...paths });
    expect(readFileSync(state, 'utf8')).toBe('original');
    expect([join(state, '../a'), join(home.cwd, '~')].map((path) => existsSync(path))).toEqual([true, false]);
  });

  test('a hidden file in the workspace is not read through a link, a renamed folder or a patch', async () => {
    const { home, print } = await createShell(transport);
    const note = write(join(home.cwd, 'a/b/note.txt'), 'the hidden words\n');
    const actions = [
      'ln -s a/b/note.txt soft; ln a/b/note.txt hard; mv a/b a/c; mv a d; touch a/free',
      'cat soft hard */*/note.txt',
      patch('*** Update File: a/b/note.txt\n*** Move to: moved\n@@\n+more'),
    ];
    const turn = { sandbox: 'workspace-write', hiddenPaths: ['a/b/note.txt', 'not/yet', '.git/missing'] };
    expect(await print(actions, turn)).not.toContain('the hidden words');
    expect(readFileSync(note, 'utf8')).toBe('the hidden words\n');
    expect(['a/free', 'moved'].map((name) => existsSync(join(home.cwd, name)))).toEqual([true, false]);
  });

  test('network opens and closes the network in any sandbox', async () => {
    const { gateway, print, configure } = await createShell(transport);
    configure('sandbox_workspace_write.network_access = true');
    const reaches = async (turn) =>
      /Output:\nopen/.test(
        await print(`bash -c ': > /dev/tcp/127.0.0.1/${new URL(gateway.url).port}' && echo open`, turn),
      );
    expect(await reaches({ network: true })).toBe(true);
    expect(await reaches({ sandbox: 'workspace-write' })).toBe(true);
    expect(await reaches({ sandbox: 'workspace-write', network: false })).toBe(false);
    expect(await reaches({ sandbox: 'development', network: false })).toBe(false);
  });

  test("a thread that ran in a named sandbox can be resumed under the user's own", async () => {
    const { home, run, print } = await createShell(transport);
    const { threadId } = await run({ sandbox: 'workspace-write' });
    expect(await print('touch a; echo ran', { threadId })).toContain('ran');
    expect(existsSync(join(home.cwd, 'a'))).toBe(false);
  });

  test('options that cannot hold are refused before any request', async () => {
    const { home, fail, gateway } = await createShell(transport);
    mkdirSync(join(home.cwd, 'inner'));
    for (const [turn, words] of [
      [{ sandbox: 'danger-full-access', hiddenPaths: ['a'] }, 'hiddenPaths needs a sandbox'],
      [{ sandbox: 'danger-full-access', network: false }, 'network: false needs a sandbox'],
      [{ sandbox: 'read-only', cwd: join(home.cwd, 'inner'), hiddenPaths: ['..'] }, 'hides the working directory'],
      [{ hiddenPaths: ['~'] }, 'hides the Codex home'],
      [{ hiddenPaths: ['*.pem'] }, 'pattern'],
      [{ sandbox: 'development', cwd: home.env.HOME }, 'home folder'],
      [{ config: { approvals_reviewer: 'auto_review' } }, 'approvals_reviewer'],
      [{ config: { approval_policy: 'on-request' } }, 'approval_policy'],
    ]) {
      expect(await fail(turn)).toMatchObject({ category: 'config', message: expect.stringContaining(words) });
    }
    expect(gateway.requests).toEqual([]);
  });
});

test("two people's threads on one server read neither each other's folder, prompts nor variables", async () => {
  const { home, server, print } = await createShell('server');
  const people = join(home.root, 'people');
  const open = (name) => {
    write(join(people, name, 'file'), `${name}-file`);
    const options = { sandbox: 'development', hiddenPaths: [people], protectedPaths: ['file'], model: 'gpt-5.5' };
    return server.openThread({
      ...options,
      cwd: join(people, name),
      env: { MINE: `${name}-variable` },
      keepBackground: true,
    });
  };
  const threads = { ann: await open('ann'), bob: await open('bob') };
  for (const [name, thread] of Object.entries(threads)) {
    const running = command('echo "$MINE" > "$XDG_CACHE_HOME"; sleep 600', { yield_time_ms: 250 });
    await print(running, () => thread.runTurn({ prompt: `${name}-prompt` }));
  }
  const search = `{ env; cat file ../*/file /proc/*/environ; grep -rha . ${home.root}; } 2>/dev/null`;
  for (const [name, thread] of Object.entries(threads)) {
    const told = await print(`${search} | grep -aoE '(ann|bob)-[a-z]+' | sort -u`, () =>
      thread.runTurn({ prompt: 'Look.' }),
    );
    expect(told.match(/(ann|bob)-\w+/g)).toEqual([`${name}-file`, `${name}-variable`]);
  }
});

test('a turn with a server of its own is bound too', async () => {
  const { home, print } = await createShell('default');
  SETTINGS['allow rules'](home);
  const kept = write(join(home.cwd, 'kept.txt'), 'original');
  write(join(home.cwd, 'other.txt'), 'changed');
  write(join(home.root, 'private/note.txt'), 'the hidden words');
  const turn = { sandbox: 'development', protectedPaths: ['kept.txt'], hiddenPaths: ['../private'] };
  expect(await print([COPY, READ], turn)).not.toContain('the hidden words');
  expect(readFileSync(kept, 'utf8')).toBe('original');
});
