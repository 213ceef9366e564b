// The settings in GSD's `PREFERENCES.md` files that bind a Codex turn.
import type { Host } from './host.js';
import { type Project, readPreferences } from './project.js';
import type { SupervisorConfig } from './provider-api.js';

const FRONT_MATTER = /^---\s*\n([^]*?)\n---/;
const WANTED = /auto_supervisor|budget_/;

export interface Preferences {
  auto_supervisor?: SupervisorConfig;
  budget_ceiling?: unknown;
  budget_enforcement?: unknown;
}

/** The project's are laid over the user's. */
export async function loadPreferences(host: Host, project: Project): Promise<Preferences> {
  const merged: Preferences = {};
  for (const { path, text } of readPreferences(project)) {
    try {
      const file = await parseFrontMatter(text);
      merged.auto_supervisor = { ...merged.auto_supervisor, ...file.auto_supervisor };
      merged.budget_ceiling = file.budget_ceiling ?? merged.budget_ceiling;
      merged.budget_enforcement = file.budget_enforcement ?? merged.budget_enforcement;
    } catch (error) {
      host.warnOnce(`Codex ignores the limits in ${path}: ${(error as Error).message.split('\n')[0]}`);
    }
  }
  return merged;
}

async function parseFrontMatter(text: string): Promise<Preferences> {
  const yaml = FRONT_MATTER.exec(text)?.[1];
  if (!yaml || !WANTED.test(yaml)) return {};
  const { parse } = await import('yaml');
  return parse(`${yaml}\n`, { logLevel: 'error' }) ?? {};
}
