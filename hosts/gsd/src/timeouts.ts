// A turn's limits, from GSD's supervisor settings.
import type { Timeouts } from 'codex-host';

import type { Host } from './host.js';
import { autoUnit, type Project, readPreferences } from './project.js';
import { providerDeps, type SupervisorConfig } from './provider-api.js';

const GSD_DEFAULTS = { soft_timeout_minutes: 20, idle_timeout_minutes: 10, hard_timeout_minutes: 30 };
const FRONT_MATTER = /^---\s*\n([^]*?)\n---/;

export async function timeoutsFor(host: Host, project: Project): Promise<Timeouts> {
  const preferred: SupervisorConfig = host.gsd ? { ...GSD_DEFAULTS } : {};
  for (const { path, text } of readPreferences(project)) {
    try {
      Object.assign(preferred, await supervisorSection(text));
    } catch (error) {
      host.warnOnce(`Codex ignores auto_supervisor in ${path}: ${(error as Error).message.split('\n')[0]}`);
    }
  }
  const given = providerDeps()?.getSupervisorConfig?.();
  // Auto mode runs the soft and hard clocks itself, and a person at the screen may take any time to answer.
  const supervised = host.context?.hasUI || autoUnit(project) !== undefined;
  const budget = supervised ? given : { ...preferred, ...given };
  return {
    softMs: milliseconds(budget?.soft_timeout_minutes),
    idleMs: milliseconds(
      given?.idle_timeout_minutes ?? preferred.idle_timeout_minutes ?? GSD_DEFAULTS.idle_timeout_minutes,
    ),
    hardMs: milliseconds(budget?.hard_timeout_minutes),
  };
}

async function supervisorSection(preferences: string): Promise<SupervisorConfig | undefined> {
  const yaml = FRONT_MATTER.exec(preferences)?.[1];
  if (!yaml?.includes('auto_supervisor')) return undefined;
  const { parse } = await import('yaml');
  return parse(`${yaml}\n`, { logLevel: 'error' })?.auto_supervisor;
}

function milliseconds(minutes: unknown): number | undefined {
  const ms = Math.ceil(Number(minutes) * 60_000);
  return ms > 0 && Number.isFinite(ms) ? ms : undefined;
}
