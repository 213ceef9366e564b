// What a run has spent so far, on disk. Paperclip books nothing of a run that its shutdown or a crash cuts short, so
// the agent's next run does.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { readdir, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';

import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';
import { asString } from '@paperclipai/adapter-utils/server-utils';

import { callCompanyApi, wasRefused } from './api.js';
import type { Billing } from './billing.js';
import { agentFolder } from './home.js';

/** Starts the names of this server process's files. It is the same in a copy of this module that a reinstall loads. */
const BOOT = `${Math.floor(performance.timeOrigin)}-${process.pid}_`;

const ON_PLAN = { biller: 'chatgpt', billingType: 'subscription_included', costCents: 0 };

function folderOf({ agent }: AdapterExecutionContext): string {
  return join(agentFolder(agent.id), 'unbooked');
}

function pathOf(run: AdapterExecutionContext): string {
  return join(folderOf(run), `${BOOT}${run.runId}.json`);
}

/** False if it cannot be kept. It blocks, as the process may be about to exit. */
export function keepTab(run: AdapterExecutionContext, billing: Billing): boolean {
  if (!run.authToken || !billing.usage) return false;
  const path = pathOf(run);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.draft`, JSON.stringify(costEvent(run, billing)));
    renameSync(`${path}.draft`, path);
    return true;
  } catch {
    // Paperclip still books a run that ends in time.
    return false;
  }
}

/** For a run that Paperclip is about to book. */
export function dropTab(run: AdapterExecutionContext): Promise<void> {
  return rm(pathOf(run), { force: true }).catch(() => {});
}

/** Books what the agent's runs on earlier server processes have left, and gives notes on that. */
export async function bookOldTabs(run: AdapterExecutionContext, isOnPlan: () => Promise<boolean>): Promise<string[]> {
  const folder = folderOf(run);
  const names = run.authToken ? await readdir(folder).catch(() => []) : [];
  const notes: string[] = [];
  for (const name of names.filter((each) => !each.startsWith(BOOT) && each.endsWith('.json'))) {
    const path = join(folder, name);
    // Paperclip would book it twice, so no later run takes one that may have arrived.
    const claimed = `${path}.sent`;
    try {
      await rename(path, claimed);
    } catch {
      // Another run of the agent has taken it.
      continue;
    }
    let isSent = false;
    try {
      const event = JSON.parse(await readFile(claimed, 'utf8'));
      // A turn tells only at its end whether it ran on a login.
      if (event.billingType === 'unknown' && (await isOnPlan())) Object.assign(event, ON_PLAN);
      isSent = true;
      await callCompanyApi(run, '/cost-events', event);
      notes.push(`Run ${event.heartbeatRunId} was cut short by a restart, and is now booked.`);
      await rm(claimed, { force: true });
    } catch (error) {
      if (isSent && !wasRefused(error)) {
        notes.push(`Paperclip did not say whether it booked the run in ${claimed} (${error}). It is not sent again.`);
      } else {
        notes.push(`The run in ${path} is not booked yet (${error}). The next run tries again.`);
        await rename(claimed, path);
      }
    }
  }
  return notes;
}

/** As Paperclip itself makes one of a run's result. */
function costEvent({ agent, runId, context }: AdapterExecutionContext, billing: Billing): object {
  const { provider, biller, billingType, model, usage, costUsd } = billing;
  return {
    ...usage,
    agentId: agent.id,
    heartbeatRunId: runId,
    issueId: asString(context.issueId, '') || undefined,
    projectId: asString(context.projectId, '') || undefined,
    provider,
    biller,
    billingType: billingType === 'api' ? 'metered_api' : 'unknown',
    model: model ?? 'unknown',
    costStatus: typeof costUsd === 'number' ? 'reported' : 'unpriced',
    costCents: Math.round((costUsd ?? 0) * 100),
    occurredAt: new Date().toISOString(),
    ...(billingType === 'subscription' && ON_PLAN),
  };
}
