// One Paperclip run: on codex-host where it can be, and otherwise on the built-in adapter.
import type { AdapterExecutionContext, AdapterExecutionResult, ServerAdapterModule } from '@paperclipai/adapter-utils';
import { resolveAdapterExecutionTargetTimeoutSec } from '@paperclipai/adapter-utils/execution-target';
import { asString, parseObject } from '@paperclipai/adapter-utils/server-utils';

import { gatewayBilling } from './billing.js';
import { readAllowance } from './budget.js';
import { acknowledged, failed } from './ending.js';
import { envForLogs, workspaceFolder } from './environment.js';
import { followHead, readHead, readShipped } from './git-index.js';
import { handOver } from './handover.js';
import { codexOptions, splitOptions, startingState } from './options.js';
import { asCodexError } from './refusal.js';
import { enterRemote } from './remote.js';
import { chooseRoute, type Handover, type Ours, type Subject } from './route.js';
import { strings } from './settings.js';
import { shutdownSignal } from './shutdown.js';
import { linkSkills } from './skills.js';
import { bookOldTabs, dropTab, keepTab } from './tab.js';
import { isOnPlan, logNotes, takeTurn } from './turn.js';
import { leaseCodex } from './warm.js';
import { enterLocal } from './workplace.js';

type Result = AdapterExecutionResult;

/** A session that needs a provider or a sandbox of ours. The built-in would fail on it in every later run too. */
const FOREIGN_SESSION = /thread\/resume failed.*(saved permission profile|no longer configured)/;

export async function execute(run: AdapterExecutionContext, builtIn: ServerAdapterModule): Promise<Result> {
  const { agent, config, executionTarget: target } = run;
  const subject = { companyId: agent.companyId, agentId: agent.id, config, target };
  const route = await chooseRoute(subject).catch((error: unknown) => report(run, error));
  if ('exitCode' in route) return route;
  if ('reason' in route) {
    if (target?.kind !== 'remote') return onBuiltIn(run, builtIn, subject, route);
    const folder = workspaceFolder(run);
    const [before, shipped] = await Promise.all([readHead(folder), readShipped(folder)]);
    const result = await onBuiltIn(run, builtIn, subject, route);
    return bringBack(run, result, () => followHead(folder, before, shipped));
  }

  await run.onCancellationReady?.();
  const result = await onCodexHost(run, route).catch((error: unknown) => report(run, error));
  await settleTab(run, result);
  return run.signal?.aborted ? acknowledged(result) : result;
}

/** In a shutdown, Paperclip may or may not take a result. So it is given no costs then, and the next run books them. */
async function settleTab(run: AdapterExecutionContext, result: Result): Promise<void> {
  if (shutdownSignal().aborted && keepTab(run, result)) result.usage = result.costUsd = undefined;
  else await dropTab(run);
}

async function report(run: AdapterExecutionContext, error: unknown): Promise<Result> {
  const result = failed(asCodexError(error));
  await run.onLog('stderr', `${result.errorMessage}\n`);
  return result;
}

async function onBuiltIn(
  run: AdapterExecutionContext,
  builtIn: ServerAdapterModule,
  subject: Subject,
  route: Handover,
): Promise<Result> {
  const outcome = await handOver(subject, route).catch((error: unknown) => report(run, error));
  if ('exitCode' in outcome) return outcome;
  await using handed = outcome;
  await logNotes(run, handed.notes);
  const handedRun: AdapterExecutionContext = {
    ...run,
    config: handed.config,
    onMeta: async (meta) => run.onMeta?.({ ...meta, env: envForLogs(meta.env ?? {}, strings(handed.config.env)) }),
  };
  let result = await builtIn.execute(handedRun);
  if (run.runtime.sessionId && FOREIGN_SESSION.test(result.errorMessage ?? '')) {
    await logNotes(run, [`The built-in adapter cannot resume session ${run.runtime.sessionId}, so a new one starts.`]);
    result = await builtIn.execute({ ...handedRun, runtime: { ...run.runtime, sessionId: null, sessionParams: null } });
  }
  return { ...result, ...(route.gateways && gatewayBilling(route.gateways)) };
}

async function onCodexHost(run: AdapterExecutionContext, route: Ours): Promise<Result> {
  const { executionTarget: target } = run;
  const folder = workspaceFolder(run);
  const timeoutSec = resolveAdapterExecutionTargetTimeoutSec(target, route.settings.timeoutSec);
  const [firstAllowance, skills] = await Promise.all([readAllowance(run), linkSkills(run.config, route.home)]);
  const place =
    target?.kind === 'remote'
      ? await enterRemote(run, { target, folder, command: route.settings.command, skills, timeoutSec })
      : await enterLocal(run, folder);

  async function work(): Promise<Result> {
    // Paperclip deletes a managed connection's home after the run.
    const state = place.executor || run.config.managedAiConnection ? undefined : await startingState(route);
    const reuse = state ? { owner: run.agent.id, state: [state, skills.revision] } : undefined;
    const ofRun = [run.runId, asString(parseObject(run.context.paperclipScratch).dir, run.runId)];
    const { server, thread } = splitOptions(codexOptions(route, place, skills.others), reuse && ofRun);
    await using lease = await leaseCodex(server, reuse);
    const booked = await bookOldTabs(run, () => isOnPlan(route, lease));
    const allowance = booked.length > 0 ? await readAllowance(run) : firstAllowance;
    const notes = [...booked, ...skills.notes];
    return await takeTurn(run, { route, place, folder, lease, thread, allowance, notes, timeoutSec });
  }

  const result = await work().catch((error: unknown) => report(run, error));
  return bringBack(run, result, () => place.leave());
}

/** A run whose work cannot be brought back has failed, and is still booked. */
async function bringBack(run: AdapterExecutionContext, result: Result, bring: () => Promise<void>): Promise<Result> {
  try {
    await bring();
    return result;
  } catch (error) {
    const failure = await report(run, error);
    return result.exitCode === 0 ? { ...result, ...failure } : result;
  }
}
