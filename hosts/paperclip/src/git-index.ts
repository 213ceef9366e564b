// Paperclip brings commits back over SSH by moving the branch alone. The next commit here would then revert them.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** The workspace's hooks may be files that the target has just written. */
const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

const DIFF = ['diff', '--raw', '-z', '--no-abbrev', '--no-renames', '--no-relative', '--ignore-submodules=none'];

/** Of that diff: a file's new mode and object, and its path. */
const CHANGE = /:\d+ (\d+) \w+ (\w+) \w+\0([^\0]+)\0/g;

/** A mode and an object for each path. */
export type Entries = Map<string, string>;

/** What is staged just as it is on disk, and so reaches the target with the workspace. Read it before that is sent. */
export async function readShipped(folder: string): Promise<Entries> {
  // It fails outside a repository.
  const staged: Entries = await diff(folder, ['--cached']).catch(() => new Map());
  if (staged.size === 0) return staged;
  for (const path of (await diff(folder, [])).keys()) staged.delete(path);
  return staged;
}

/** There is none outside a repository, and before the first commit. */
export async function readHead(folder: string): Promise<string | undefined> {
  const head = await git(folder, ['rev-parse', '--verify', 'HEAD']).catch(() => undefined);
  return head?.trim();
}

/** Gives the index the files that commits have changed since `before`. Staged work that the target never had stays. */
export async function followHead(folder: string, before: string | undefined, shipped: Entries): Promise<void> {
  if (!before) return;
  const committed = await diff(folder, [before, 'HEAD']);
  if (committed.size === 0) return;
  for (const [path, entry] of await diff(folder, ['--cached', before])) {
    if (shipped.get(path) !== entry) committed.delete(path);
  }
  const lines = [...committed].map(([path, entry]) => `${entry}\t${path}\0`);
  await git(folder, ['update-index', '-z', '--index-info'], lines.join(''));
}

async function diff(folder: string, sides: string[]): Promise<Entries> {
  const changes = (await git(folder, [...DIFF, ...sides, '--'])).matchAll(CHANGE);
  return new Map([...changes].map(([, mode, object, path]) => [path!, `${mode} ${object}`]));
}

/** In Latin-1, a name that is not UTF-8 keeps its bytes. */
async function git(cwd: string, args: string[], input?: string): Promise<string> {
  const running = promisify(execFile)('git', [...NO_HOOKS, ...args], { cwd, encoding: 'latin1', maxBuffer: Infinity });
  // If git stops reading, its exit says why.
  running.child.stdin?.on('error', () => {}).end(input ?? '', 'latin1');
  return (await running).stdout;
}
