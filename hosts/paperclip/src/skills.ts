// Paperclip's skills: shown in its UI, and linked into the agent's Codex home for a run.
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';

import type { AdapterSkillContext, AdapterSkillSnapshot } from '@paperclipai/adapter-utils';
import {
  buildRuntimeMountedSkillSnapshot,
  ensurePaperclipSkillSymlink,
  isPaperclipSkillSourceMissing,
  readInstalledSkillTargets,
  readPaperclipRuntimeSkillEntries,
  resolveLegacyPaperclipDesiredSkillNames,
} from '@paperclipai/adapter-utils/server-utils';

import { type Home, link } from './home.js';
import { ADAPTER_TYPE } from './settings.js';

async function readSkills(config: Record<string, unknown>) {
  const availableEntries = await readPaperclipRuntimeSkillEntries(config, import.meta.dirname);
  return { availableEntries, desiredSkills: resolveLegacyPaperclipDesiredSkillNames(config, availableEntries) };
}

export async function listSkills({ config }: AdapterSkillContext): Promise<AdapterSkillSnapshot> {
  return buildRuntimeMountedSkillSnapshot({
    adapterType: ADAPTER_TYPE,
    configuredDetail: "Linked into the agent's Codex home when its next run starts.",
    ...(await readSkills(config)),
  });
}

/** Links the agent's skills, and in a managed home removes every other link. Gives notes on failures. */
export async function linkSkills(config: Record<string, unknown>, home: Home): Promise<string[]> {
  const { availableEntries, desiredSkills } = await readSkills(config);
  const wanted = availableEntries.filter((skill) => desiredSkills.includes(skill.key));
  const sources = new Map(wanted.map((skill) => [skill.runtimeName, skill]));
  const folder = join(home.path, 'skills');
  const installed = await readInstalledSkillTargets(folder);
  const notes: string[] = [];
  for (const name of new Set([...sources.keys(), ...installed.keys()])) {
    const path = join(folder, name);
    const skill = sources.get(name);
    const oursToChange = home.managed && installed.get(name)?.kind === 'symlink';
    try {
      if (!skill || isPaperclipSkillSourceMissing(skill)) {
        if (oursToChange) await rm(path, { force: true });
      } else if (oursToChange) {
        await link(skill.source, path);
      } else {
        await mkdir(folder, { recursive: true });
        await ensurePaperclipSkillSymlink(skill.source, path, link);
      }
    } catch (error) {
      notes.push(`Could not update the skill "${name}": ${String(error)}`);
    }
  }
  return notes;
}
