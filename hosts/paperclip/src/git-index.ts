// Paperclip brings commits back over SSH by moving the branch alone. The next commit here would then revert them.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** The workspace's hooks may be files that the target has just written. */
const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

/** Of `git diff --raw -z`: a file's new mode, its new object and its path. */
const CHANGE = /:\d+ (\d+) \w+ (\w+) \w+\0([^\0]+)\0/g;

/** Runs `restore`, and then gives the index the files that its commits changed. What else is staged stays. */
export async function keepingIndex<T>(folder: string, restore: () => Promise<T>): Promise<T> {
  // It fails outside a repository, and before the first commit.
  const before = await git(folder, ['rev-parse', '--verify', 'HEAD']).catch(() => undefined);
  try {
    return await restore();
  } finally {
    if (before) await followHead(folder, before.trim());
  }
}

async function followHead(folder: string, before: string): Promise<void> {
  const format = ['--raw', '-z', '--no-abbrev', '--no-renames', '--no-relative', '--ignore-submodules=none'];
  const changes = await git(folder, ['diff', ...format, before, 'HEAD', '--']);
  if (changes) await git(folder, ['update-index', '-z', '--index-info'], changes.replace(CHANGE, '$1 $2\t$3\0'));
}

/** In Latin-1, a name that is not UTF-8 keeps its bytes. */
async function git(cwd: string, args: string[], input?: string): Promise<string> {
  const running = promisify(execFile)('git', [...NO_HOOKS, ...args], { cwd, encoding: 'latin1', maxBuffer: Infinity });
  // If git stops reading, its exit says why.
  running.child.stdin?.on('error', () => {}).end(input ?? '', 'latin1');
  return (await running).stdout;
}
