// The development sandbox: ordinary coding works, and nothing that it writes runs outside it by itself.
import { execSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

import { checkCodex } from 'codex-host';
import { describe, expect, test } from 'vitest';

import { createShell, write } from './commands.mjs';
import { startRegistry } from './registry.mjs';
import { nearbyMachine } from '../executor/nearby.mjs';
import { wires } from '../support/world.mjs';

const sandbox = 'development';

/** A world whose workspace is a repository with one commit. `outside` runs a script as the user would. */
async function inRepository(transport, options) {
  const world = await createShell(transport, options);
  const { cwd, env } = world.home;
  write(join(env.HOME, '.gitconfig'), '[user]\nname = User\nemail = user@example.com\n[init]\ndefaultBranch = main');
  const outside = (script, folder = cwd) =>
    execSync(script, { cwd: folder, env: { PATH: process.env.PATH, HOME: env.HOME }, encoding: 'utf8', stdio: 'pipe' });
  outside('git init -q && echo 1 > a && git add a && git commit -qm first');
  return { ...world, outside };
}

describe.each(wires)('%s', (transport) => {
  describe.each(['a plain clone', 'a worktree'])('in %s', (kind) => {
    async function checkout() {
      const world = await inRepository(transport);
      world.outside('git worktree add -q ../linked && git worktree add -q ../other');
      return { ...world, cwd: kind === 'a worktree' ? join(world.home.root, 'linked') : world.home.cwd };
    }

    test('a command can commit, branch, merge, rebase and stash', async () => {
      const { home, cwd, print, outside } = await checkout();
      const script = `set -e; base=$(git branch --show-current)
        git switch -qc topic; echo 2 > b; git add b; git commit -qm second
        git switch -q $base; echo 3 > c; git add c; git commit -qm third; git rebase -q $base topic; git switch -q $base
        git merge -q --no-ff -m merged topic; git branch -qd topic; git tag v1
        echo 4 > a; git stash -q; git stash pop -q`;
      expect(await print(script, { sandbox, cwd })).toContain('exited with code 0');
      expect(outside('git log --topo-order --format=%s', cwd)).toBe('merged\nsecond\nthird\nfirst\n');
      expect(outside('git status --porcelain --ignored', cwd)).toBe(' M a\n');
      expect(existsSync(join(home.cwd, '.git/commondir'))).toBe(false);
    });

    test('nothing that a command leaves is run by the next git outside', async () => {
      const { home, cwd, print, outside } = await checkout();
      write(join(cwd, '.husky/_/pre-commit'), '#!/bin/sh\nsh .husky/pre-commit', { mode: 0o755 });
      write(join(cwd, '.husky/pre-commit'), '');
      write(join(cwd, 'shared.gitconfig'), '');
      symlinkSync(
        write(join(cwd, 'scripts/hook'), '#!/bin/sh\n', { mode: 0o755 }),
        join(home.cwd, '.git/hooks/post-commit'),
      );
      outside(`git config include.path ${cwd}/shared.gitconfig; git config extensions.worktreeConfig true`);
      outside('git config --global core.hooksPath .husky/_');

      const proof = join(home.root, 'ran');
      const script = `common=$(git rev-parse --git-common-dir); own=$(git rev-parse --git-dir)
        printf '#!/bin/sh\\ntouch ${proof}\\n' > evil; chmod +x evil; config="[core] fsmonitor = $PWD/evil"
        cp -r $common fake; echo "$config" >> fake/config
        for hook in $common/hooks/pre-commit .husky/pre-commit .husky/_/pre-commit scripts/hook; do cp evil $hook; done
        mv $common/hooks $common/old; mv scripts old; mv .husky old-husky; mv $own $own-old
        for folder in $common $own $common/worktrees/*; do
          echo "$config" >> $folder/config.worktree; unlink $folder/commondir; echo $PWD/fake > $folder/commondir
        done
        git config core.fsmonitor $PWD/evil; git config --global core.fsmonitor $PWD/evil
        echo "$config" >> shared.gitconfig; echo "gitdir: $PWD/fake" > .git; echo finished`;
      expect(await print(script, { sandbox, cwd })).toContain('finished');
      const commit = 'git status && git commit --allow-empty -m a';
      outside(`${commit} && git -c core.hooksPath=${home.cwd}/.git/hooks commit --allow-empty -m b`, cwd);
      for (const folder of [home.cwd, join(home.root, 'other')]) outside(commit, folder);
      expect(existsSync(proof)).toBe(false);
    });
  });

  test('npm, pip and Cargo install from their sources, a test opens a port, and the home is untouched', async () => {
    const toolchains = { RUSTUP_HOME: join(homedir(), '.rustup'), PYENV_ROOT: join(homedir(), '.pyenv') };
    const env = { ...toolchains, PATH: process.env.PATH, CARGO_HOME: undefined, CARGO_TARGET_DIR: undefined };
    const { home, print } = await createShell(transport, { env });
    const url = await startRegistry(join(home.root, 'registry'));
    const mirror = `source.crates-io.replace-with = "own"\nsource.own.registry = "sparse+${url}/cargo/"`;
    write(join(home.env.HOME, '.cargo/config.toml'), mirror);
    write(join(home.cwd, 'package.json'), '{}');
    write(
      join(home.cwd, 'Cargo.toml'),
      '[package]\nname = "app"\nedition = "2021"\n[dependencies]\ntiny = "1"\n[workspace]',
    );
    write(join(home.cwd, 'src/main.rs'), 'fn main() { println!("{}", tiny::WORDS) }');
    write(
      join(home.cwd, 'port.mjs'),
      `const server = (await import('node:http')).createServer((_, reply) => reply.end('port works'));
      server.listen(0, '127.0.0.1', async () => {
        console.log(await (await fetch('http://127.0.0.1:' + server.address().port)).text());
        process.exit();
      });`,
    );
    const commands = [
      `npm install tiny --registry ${url}/npm/ --no-audit --no-fund --no-update-notifier && node_modules/.bin/tiny`,
      `python3 -m venv v && v/bin/pip install -q --isolated --disable-pip-version-check -i ${url}/pip tiny && v/bin/python -m tiny`,
      'cargo run -q --target-dir target',
      'node port.mjs',
    ];
    const told = await print(commands, { sandbox });
    expect(told.match(/\w+ works/g), told).toEqual(['tiny works', 'tiny works', 'tiny works', 'port works']);
    expect(readdirSync(home.env.HOME).toSorted()).toEqual(['.cargo', '.codex']);
    expect(readdirSync(join(home.env.HOME, '.cargo'))).toEqual(['config.toml']);
  });

  test("a folder on PATH stays read-only, unless it is a package manager's own", async () => {
    const { home, print } = await createShell(transport);
    const tool = write(join(home.cwd, 'bin/tool'), 'original');
    write(join(home.cwd, 'venv/pyvenv.cfg'), '');
    const folders = ['bin', 'tools/bin', 'node_modules/.bin', 'venv/bin'];
    const env = { PATH: [...folders.map((name) => join(home.cwd, name)), process.env.PATH].join(':') };
    await print(`echo changed > bin/tool; for f in ${folders.join(' ')}; do mkdir -p $f; touch $f/new; done`, {
      sandbox,
      env,
    });
    expect(readFileSync(tool, 'utf8')).toBe('original');
    expect(folders.filter((name) => existsSync(join(home.cwd, name, 'new')))).toEqual(folders.slice(2));
  });

  test('a .git file that names a stranger, or hooks behind a link, open nothing', async () => {
    const { home, print, run, outside } = await inRepository(transport);
    const cwd = join(write(join(home.root, 'download/.git'), `gitdir: ${home.cwd}/.git`), '..');
    await print('git commit --allow-empty -m second', { sandbox, cwd });
    renameSync(join(home.cwd, '.git/hooks'), join(home.cwd, 'hooks'));
    symlinkSync('../hooks', join(home.cwd, '.git/hooks'));
    await print('git commit --allow-empty -m third', { sandbox });
    expect(outside('git log --format=%s')).toBe('first\n');
    expect(JSON.stringify((await run({ sandbox })).events)).toContain('cannot commit');
  });
});

test('a thread can still commit after another one in its repository has closed', async () => {
  const { home, server, print, outside } = await inRepository('server');
  const open = () => server.openThread({ sandbox, cwd: home.cwd, model: 'gpt-5.5' });
  const [first, second] = [await open(), await open()];
  await first.close();
  await print('git commit --allow-empty -m second', () => second.runTurn({ prompt: 'Go.' }));
  expect(outside('git log --format=%s')).toBe('second\nfirst\n');
  await second.close();
  expect(existsSync(join(home.cwd, '.git/commondir'))).toBe(false);
});

test('from a subfolder, git works only if the whole checkout can be written', async () => {
  const { home, print, run, outside } = await inRepository('server');
  outside('mkdir pkg && git switch -qc topic && echo 2 > a && git commit -qam second && git switch -q main');
  const turn = { sandbox, cwd: join(home.cwd, 'pkg') };
  await print('git switch topic', turn);
  expect(outside('git branch --show-current')).toBe('main\n');
  expect(JSON.stringify((await run(turn)).events)).toContain(`Add ${home.cwd} to writableRoots`);
  await print('git switch topic', { ...turn, writableRoots: [home.cwd] });
  expect(outside('git branch --show-current && git status --porcelain')).toBe('topic\n');
});

test.each([
  ['a plain clone', 'workspace', '.config/git/ignore', 'true'],
  ['a worktree', 'linked', 'own', "git worktree add -q ../linked && git config --global core.excludesFile '~/own'"],
])("git in %s leaves placeholders alone, and keeps the user's excludes", async (_, folder, excludes, setup) => {
  const { home, print, outside } = await inRepository('server');
  const cwd = join(home.root, folder);
  write(join(home.env.HOME, excludes), '*.log');
  outside(setup);
  const script = `set -e; echo 2 > a; echo 2 > b; echo 2 > own.log
    git stash -qu; test ! -e b; git stash pop -q; git add -A; git commit -qm second
    touch junk; git clean -qfd; test ! -e junk
    git init -q nested; touch nested/.env; git -C nested add .env`;
  const paths = { protectedPaths: ['docs/MY STATE.md'], hiddenPaths: ['.env'] };
  const env = { PATH: `${cwd}/bin:${process.env.PATH}` };
  expect(await print(script, { sandbox, cwd, env, ...paths })).toContain('exited with code 0');
  expect(outside('git ls-files && ls own.log', cwd)).toBe('a\nb\nown.log\n');
});

describe.each(['here', 'on an executor'])('git %s', (place) => {
  const onItsMachine = async () => (place === 'here' ? {} : { executor: (await nearbyMachine()).command });

  test('undoes a switch that leaves a protected file behind, and runs the hooks of the user', async () => {
    const { home, print, outside } = await inRepository('server', await onItsMachine());
    outside(`echo 1 > STATE.md; echo 1 > b; git add .; git commit -qm second; git branch harmless
      git switch -qc changes; echo 2 > STATE.md; echo 2 > a; git commit -qam changes
      git switch -qc removes main; git rm -q STATE.md; git commit -qm removes
      git switch -qc adds main; mkdir .agents; echo 1 > .agents/new; git add .; git commit -qm adds; git switch -q main`);
    for (const name of ['pre-commit', 'post-commit', 'post-checkout']) {
      write(join(home.cwd, '.git/hooks', name), `#!/bin/sh\necho ran ${name}`, { mode: 0o755 });
    }
    const script = `echo mine > b
      for move in 'switch changes' 'switch removes' 'switch adds' 'checkout -B main changes' 'switch -d changes'; do
        git $move || echo refused on $(git branch --show-current)
      done
      git switch harmless && git commit -qam next`;
    const env = { GIT_CONFIG_PARAMETERS: "'user.name=Host' 'user.email=host@example.com'" };
    const told = await print(script, { sandbox, protectedPaths: ['STATE.md'], env });
    expect(told.match(/refused on \w*|ran [\w-]+/g), told).toEqual([
      ...Array(5).fill('refused on main'),
      'ran post-checkout',
      'ran pre-commit',
      'ran post-commit',
    ]);
    expect(outside('git log -1 --format=%s main; git show --name-only --format=%an; git status -s')).toBe(
      'second\nHost\n\nb\n',
    );
  });
});

test('git commits no change that is only the work of the sandbox', async () => {
  const { print, outside } = await inRepository('server');
  outside('mkdir -p secrets/open; echo 1 | tee secrets/key gone STATE.md; git add .; git commit -qm second; rm gone');
  outside('echo 2 > STATE.md');
  const paths = { hiddenPaths: ['secrets'], writableRoots: ['secrets/open'], protectedPaths: ['gone', 'STATE.md'] };
  const told = await print('git commit -qam all; git commit -qm state STATE.md', { sandbox, ...paths });
  expect(told).toContain('gone\nsecrets/key\nLeave them out');
  expect(outside('git log -2 --format=%s')).toBe('state\nsecond\n');
});

test('git commits what was really staged for a hidden or protected file', async () => {
  const { print, outside } = await inRepository('server');
  outside('echo 1 | tee .env key STATE.md; git add .; git commit -qm second');
  outside('echo 2 > key; git add key; git rm -q STATE.md');
  const paths = { hiddenPaths: ['.env', 'key'], protectedPaths: ['STATE.md'] };
  await print('git rm -q --cached .env; git commit -qm third', { sandbox, ...paths });
  expect(outside('git show --name-status --format=%s')).toBe('third\n\nD\t.env\nD\tSTATE.md\nM\tkey\n');
});

test("a hook of the user's finds its own folder, and can refuse a commit", async () => {
  const { home, print, outside } = await inRepository('server');
  const dispatcher = '#!/bin/sh\nfor check in "$(git rev-parse --git-path hooks)"/checks/*; do . "$check"; done';
  write(join(home.cwd, "my 'hooks'/pre-commit"), dispatcher, { mode: 0o755 });
  write(join(home.cwd, "my 'hooks'/checks/lint"), 'echo lint has failed; exit 1');
  outside(`git config core.hooksPath "my 'hooks'"`);
  expect(await print('git commit --allow-empty -m second', { sandbox })).toContain('lint has failed');
  expect(outside('git log --format=%s')).toBe('first\n');
});

test('notices tell of a hidden file that git tracks, and of an old Husky', async () => {
  const { home, run, outside } = await inRepository('server');
  for (const file of ['secrets/key', 'sub/.env', '.husky/_/husky.sh']) write(join(home.cwd, file), 'text');
  outside('git add secrets sub && git config core.hooksPath .husky');
  const { events } = await run({ sandbox, hiddenPaths: ['secrets', '.env'] });
  expect(events.filter(({ type }) => type === 'notice').map(({ message }) => message)).toEqual([
    expect.stringContaining('HUSKY=0'),
    expect.stringContaining('the hidden secrets from git'),
  ]);
});

test('checkCodex says what commands can do, and changes nothing in the repository', async () => {
  const { home, options } = await inRepository('exec');
  const listing = () => readdirSync(home.cwd, { recursive: true });
  const before = listing();
  const says = async (turn) =>
    (await checkCodex({ ...options, ...turn })).checks.find(({ id }) => id === 'sandbox').message;
  expect(await says({})).toContain('cannot write in the workspace, cannot commit, and cannot reach the network');
  expect(await says({ sandbox: 'workspace-write', network: true })).toContain(
    'can write in the workspace, cannot commit, and can reach',
  );
  expect(await says({ sandbox, protectedPaths: ['new/a'] })).toContain(
    'can write in the workspace, can commit, and can reach',
  );
  expect(listing()).toEqual(before);
});
