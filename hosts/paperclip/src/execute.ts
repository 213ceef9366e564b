// One Paperclip run: a Codex turn, and a second if the stored session has gone.
import { resolve } from 'node:path';

import type { AdapterExecutionContext, AdapterExecutionResult } from '@paperclipai/adapter-utils';
import { ensureAbsoluteDirectory } from '@paperclipai/adapter-utils/server-utils';
import { CodexError, runCodexTurn, type TurnEvent, type TurnOptions, type TurnResult } from 'codex-host';

import { billing } from './billing.js';
import { acknowledged, failed, INACTIVE_CODE, INTERRUPTED, SUCCEEDED } from './ending.js';
import { envForLogs, runEnvironment } from './environment.js';
import { prepareHome } from './home.js';
import { codexOptions, hasGateways, mcpServers, PROVIDERS_VARIABLE } from './options.js';
import { buildPrompt } from './prompt.js';
import { asCodexError } from './refusal.js';
import { sessionParams, storedThread } from './session.js';
import { ADAPTER_TYPE, readSettings } from './settings.js';
import { shutdownSignal } from './shutdown.js';
import { linkSkills } from './skills.js';
import { Transcript } from './transcript.js';

/** Everything about a run that does not depend on whether its session can be resumed. */
interface Plan {
  options: Omit<TurnOptions, 'prompt' | 'signal'> & { cwd: string };
  /** Each fires when the run must stop. */
  signals: AbortSignal[];
  loggedEnv: Record<string, string>;
  notes: string[];
}

export async function execute(run: AdapterExecutionContext): Promise<AdapterExecutionResult> {
  await run.onCancellationReady?.();
  let result: AdapterExecutionResult;
  try {
    result = await carryOut(run, await prepare(run));
  } catch (error) {
    result = failed(asCodexError(error));
    await run.onLog('stderr', `${result.errorMessage}\n`);
  }
  return run.signal?.aborted ? acknowledged(result) : result;
}

async function prepare(run: AdapterExecutionContext): Promise<Plan> {
  const settings = readSettings(run);
  const { cwd, env } = runEnvironment(run);
  await ensureAbsoluteDirectory(cwd, { createIfMissing: true });
  const home = await prepareHome(run.agent.companyId, run.agent.id, settings.env.CODEX_HOME);
  const stored = storedThread(run, cwd);
  return {
    options: {
      ...(await codexOptions(settings, home, { cwd, env })),
      cwd,
      threadId: stored.threadId,
      mcpServers: mcpServers(run.runtimeMcp?.getServers() ?? []),
      images: settings.images.map((image) => resolve(cwd, image)),
      timeouts: settings.timeouts,
    },
    signals: [shutdownSignal(), ...(run.signal ? [run.signal] : [])],
    loggedEnv: envForLogs(env, settings.env),
    notes: [
      `Using the ${home.managed ? 'managed' : 'configured'} Codex home ${home.path}.`,
      ...(hasGateways(env) ? [`Applying ${PROVIDERS_VARIABLE} to this run alone.`] : []),
      ...(await linkSkills(run.config, home)),
      ...stored.notes,
    ],
  };
}

async function carryOut(run: AdapterExecutionContext, plan: Plan): Promise<AdapterExecutionResult> {
  const { options } = plan;
  run.onDispatch?.();
  const turn = await attempt(run, plan);

  if (turn instanceof CodexError && turn.category === 'session' && options.threadId) {
    const notes = [...plan.notes, `Codex cannot resume session ${options.threadId}, so a new one starts.`];
    const retry = await carryOut(run, { ...plan, notes, options: { ...options, threadId: undefined } });
    return { clearSession: !retry.sessionId, ...retry };
  }

  const sessionId = options.ephemeral ? undefined : turn.threadId;
  const session = sessionId && { sessionId, sessionParams: sessionParams(run, sessionId, options.cwd) };
  const ending =
    turn instanceof CodexError
      ? failed(turn)
      : { ...(turn.stopReason === 'cancel' ? INTERRUPTED : SUCCEEDED), summary: turn.text };
  if (ending.errorCode === INACTIVE_CODE) await run.onLog('stderr', `${ending.errorMessage}\n`);
  return { ...ending, ...session, ...billing(options.model, turn) };
}

async function attempt(run: AdapterExecutionContext, plan: Plan): Promise<TurnResult | CodexError> {
  const { options } = plan;
  const { prompt, promptMetrics, notes } = await buildPrompt(run, options.threadId !== undefined);
  const transcript = new Transcript(run.onLog, options.model);

  // The invocation is recorded once Codex has started, so that its notes include what was found on the way.
  let commandNotes: string[] | undefined = [...plan.notes, ...notes];
  async function announce(all: string[]): Promise<void> {
    commandNotes = undefined;
    await run.onLog('stdout', all.map((note) => `[paperclip] ${note}\n`).join(''));
    await run.onMeta?.({
      adapterType: ADAPTER_TYPE,
      command: options.codexPath ?? 'codex',
      cwd: options.cwd,
      env: plan.loggedEnv,
      context: run.context,
      commandNotes: all,
      prompt,
      promptMetrics,
    });
  }

  function onEvent(event: TurnEvent): unknown {
    if (!commandNotes) return transcript.write(event);
    if (event.type === 'notice') return commandNotes.push(event.message);
    return announce(commandNotes).then(() => transcript.write(event));
  }
  const signal = AbortSignal.any(plan.signals);
  return runCodexTurn({ ...options, prompt, signal }, onEvent).catch(asCodexError);
}
