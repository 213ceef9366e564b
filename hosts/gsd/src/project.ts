// A project's `.gsd` folder: where it really is, and what it says. Nothing here creates one.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';

import { readHint, readText } from './files.js';
import { gsdHome } from './host.js';

/** One of these marks a folder as GSD's state for a project. */
const STATE_FILES = ['repo-meta.json', 'gsd.db', 'STATE.md', 'milestones'];
/** A milestone's worktree lies inside the project's state. */
const WORKTREE = /^(.+)[\\/]worktrees[\\/][^\\/]+/;

export interface Project {
  /** Real paths: the worktree's own `.gsd` if it has one, and last the project's. */
  stateDirs: string[];
  /** The path of `.gsd`, if it is a link to the project's state. */
  link?: string;
  /** Where `.gsd` links to, if that is not a folder of GSD's. */
  strayLink?: string;
}

export function findProject(cwd: string): Project {
  const here = realFolder(cwd) ?? cwd;
  const home = realFolder(gsdHome());
  const owner = WORKTREE.exec(here)?.[1];
  const shared = owner && owner !== home && (basename(owner) === '.gsd' || isExternal(owner)) ? [owner] : [];
  const root = nearestRoot(here);
  const own = root && realFolder(join(root, '.gsd'));
  if (!own || own === home) return { stateDirs: shared };
  // A repository, or the model, can aim the link anywhere, and its target becomes writable.
  const link = own === join(root, '.gsd') ? undefined : join(root, '.gsd');
  if (link && !isState(own)) return { stateDirs: shared, strayLink: own };
  return { stateDirs: [...new Set([own, ...shared])], link };
}

/** The texts of the user's and then the project's `PREFERENCES.md`; a later one wins. */
export function readPreferences({ stateDirs }: Project): { path: string; text: string }[] {
  return [gsdHome(), ...stateDirs.toReversed()].flatMap((folder) => {
    const path = ['PREFERENCES.md', 'preferences.md'].map((name) => join(folder, name)).find(existsSync);
    return path ? [{ path, text: readText(path) ?? '' }] : [];
  });
}

/** The unit that auto mode is running in this process, such as `execute-task-M001-S01-T01`. */
export function autoUnit({ stateDirs }: Project): string | undefined {
  const lock = stateDirs
    .map((folder) => readHint<{ pid: number; unitType: string; unitId: string }>(join(folder, 'auto.lock')))
    .findLast(({ pid }) => pid === process.pid);
  return lock && `${lock.unitType}-${lock.unitId}`.replace(/[^\w.-]+/g, '-');
}

/** A subfolder, because `/gsd undo` and crash recovery take the last file in `activity` itself for the last unit. */
export function activityLog(project: Project): { dir: string; name: string } | undefined {
  const state = project.stateDirs.at(-1);
  return state ? { dir: join(state, 'activity', 'codex'), name: autoUnit(project) ?? 'chat' } : undefined;
}

/** The nearest folder with a `.gsd`, looking no further up than the repository's root. */
function nearestRoot(folder: string): string | undefined {
  if (folder === homedir()) return undefined;
  if (existsSync(join(folder, '.gsd'))) return folder;
  return existsSync(join(folder, '.git')) || dirname(folder) === folder ? undefined : nearestRoot(dirname(folder));
}

function isState(folder: string): boolean {
  return isExternal(folder) || STATE_FILES.some((name) => existsSync(join(folder, name)));
}

/** Whether it is where GSD keeps a project's state outside the project. */
function isExternal(folder: string): boolean {
  return dirname(folder) === realFolder(join(process.env.GSD_STATE_DIR || gsdHome(), 'projects'));
}

function realFolder(path: string): string | undefined {
  return existsSync(path) && statSync(path).isDirectory() ? realpathSync(path) : undefined;
}
