// Reads and changes files in a Codex home that other runs may be using.
import { randomUUID } from 'node:crypto';
import { lstat, readFile, readlink, rename, rm, stat, symlink, writeFile } from 'node:fs/promises';

/** Points `path` at `target`. */
export async function link(target: string, path: string): Promise<void> {
  if ((await linkTarget(path)) !== target) await replace(path, (draft) => symlink(target, draft));
}

export function linkTarget(path: string): Promise<string | undefined> {
  return readlink(path).catch(() => undefined);
}

export function store(path: string, content: string | undefined): Promise<void> {
  if (content === undefined) return rm(path, { force: true });
  return replace(path, (draft) => writeFile(draft, content, { mode: 0o600 }));
}

export function isRegularFile(path: string): Promise<boolean | undefined> {
  return lstat(path).then((stats) => stats.isFile(), ignoreMissing);
}

export function readIfPresent(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch(ignoreMissing);
}

/** Changes whenever the file that `path` leads to does. */
export function revisionOf(path: string): Promise<string | undefined> {
  return stat(path).then(({ ino, mtimeMs }) => `${ino} ${mtimeMs}`, ignoreMissing);
}

async function replace(path: string, create: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  try {
    await create(draft);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

function ignoreMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}
