// Links an agent's skills into its Codex home, and keeps other agents' skills in that home from it.
import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join, sep } from 'node:path';

import {
  ensurePaperclipSkillSymlink,
  isPaperclipSkillSourceMissing,
  readInstalledSkillTargets,
  readPaperclipRuntimeSkillEntries,
  resolveLegacyPaperclipDesiredSkillNames,
  resolvePaperclipInstanceRootForAdapter,
} from '@paperclipai/adapter-utils/server-utils';

import { link, revisionOf } from './files.js';
import type { Home } from './home.js';

/** In a copy of a skill that the built-in's ACP engine has made, and that nothing else would keep up to date. */
const COPY_MARK = '.paperclip-materialized-skill.json';

export interface Skills {
  /** The folder of each of the agent's own, by its name. */
  sources: Map<string, string>;
  /** The SKILL.md of each that is in the home for another agent. */
  others: string[];
  /** Changes whenever the agent's skills do. */
  revision: unknown;
  notes: string[];
}

export async function linkSkills(config: Record<string, unknown>, home: Home): Promise<Skills> {
  const available = await readPaperclipRuntimeSkillEntries(config, import.meta.dirname);
  const desired = resolveLegacyPaperclipDesiredSkillNames(config, available);
  const wanted = available.filter((skill) => desired.includes(skill.key) && !isPaperclipSkillSourceMissing(skill));
  const sources = new Map(wanted.map((skill) => [skill.runtimeName, skill.source]));
  const folder = join(home.path, 'skills');
  const installed = await readInstalledSkillTargets(folder);
  const isPaperclips = (name: string) =>
    available.some((skill) => skill.runtimeName === name) ||
    installed.get(name)?.targetPath?.startsWith(resolvePaperclipInstanceRootForAdapter() + sep);
  const others: string[] = [];
  const notes: string[] = [];
  for (const name of new Set([...sources.keys(), ...installed.keys()])) {
    const path = join(folder, name);
    const source = sources.get(name);
    const isLink = installed.get(name)?.kind === 'symlink';
    const isCopy = !isLink && existsSync(join(path, COPY_MARK));
    try {
      if (source) {
        await mkdir(folder, { recursive: true });
        if (isCopy) await rm(path, { recursive: true, force: true });
        if (isLink && home.owner !== 'operator') await link(source, path);
        else await ensurePaperclipSkillSymlink(source, path, link);
      } else if (home.owner === 'agent' && (isLink || isCopy)) {
        await rm(path, { recursive: true, force: true });
      } else if (isCopy || (isLink && isPaperclips(name))) {
        others.push(join(path, 'SKILL.md'));
      }
    } catch (error) {
      notes.push(`Could not update the skill "${name}": ${String(error)}`);
    }
  }
  const revision = await Promise.all(wanted.map(({ source }) => revisionOf(join(source, 'SKILL.md'))));
  return { sources, others, revision, notes };
}
