// A turn's limits, from GSD's supervisor settings.
import type { Timeouts } from 'codex-host';

import type { Host } from './host.js';
import type { Preferences } from './preferences.js';
import { autoUnit, type Project } from './project.js';
import { providerDeps, type SupervisorConfig } from './provider-api.js';

const GSD_DEFAULTS = { soft_timeout_minutes: 20, idle_timeout_minutes: 10, hard_timeout_minutes: 30 };

export function timeoutsFor(host: Host, project: Project, { auto_supervisor }: Preferences): Timeouts {
  const preferred: SupervisorConfig = { ...(host.gsd && GSD_DEFAULTS), ...auto_supervisor };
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

function milliseconds(minutes: unknown): number | undefined {
  const ms = Math.ceil(Number(minutes) * 60_000);
  return ms > 0 && Number.isFinite(ms) ? ms : undefined;
}
