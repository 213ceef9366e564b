// GSD's `budget_ceiling` as a turn's budget. GSD checks it only between units, and 3.0.0 not in a standard run.
import { join } from 'node:path';

import type { TurnInput } from 'codex-host';

import { readHint } from './files.js';
import type { Preferences } from './preferences.js';
import { autoUnit, type Project } from './project.js';
import type { ChatMessage } from './request.js';

export const CEILING_REACHED = 'budget_ceiling is reached. Raise it in PREFERENCES.md, then run /gsd auto.';

/** What a unit of auto mode may still spend. Throws if that is nothing. */
export function budgetFor(project: Project, preferences: Preferences, messages: ChatMessage[]): TurnInput['budget'] {
  const ceiling = Number(preferences.budget_ceiling);
  const isEnforced = ceiling > 0 && Number.isFinite(ceiling) && preferences.budget_enforcement !== 'warn';
  // Parallel workers have a ceiling of their own, which their coordinator keeps.
  if (!isEnforced || autoUnit(project) === undefined || process.env.GSD_PARALLEL_WORKER) return undefined;

  // The ledger gets a unit when it ends. Until then, its cost is on the messages of its session.
  const booked = Math.max(...project.stateDirs.map(ledgerTotal));
  const unbooked = sum(messages.map((message) => (message.role === 'assistant' ? message.usage.cost.total : 0)));
  const usd = ceiling - booked - unbooked;
  if (usd <= 0) throw new Error(CEILING_REACHED);
  return { usd };
}

function ledgerTotal(stateDir: string): number {
  const { units = [] } = readHint<{ units: { cost?: number }[] }>(join(stateDir, 'metrics.json'));
  return sum(units.map(({ cost }) => cost ?? 0));
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
