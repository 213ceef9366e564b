// A run's Codex turn, which is taken again where the stored session has gone.
import { resolve } from 'node:path';

import type { AdapterExecutionContext, AdapterExecutionResult } from '@paperclipai/adapter-utils';
import { CodexError, type ThreadOptions, type TurnEvent, type TurnResult } from 'codex-host';

import { addReply, billing, billingSoFar, describeRoute, describeSpending, type Spending } from './billing.js';
import type { Allowance } from './budget.js';
import { failed, INTERRUPTED, SUCCEEDED } from './ending.js';
import { envForLogs } from './environment.js';
import { mcpServers } from './options.js';
import { buildPrompt } from './prompt.js';
import { asCodexError } from './refusal.js';
import type { Ours } from './route.js';
import { holdSession, releaseHeldSession, sessionResult, storedThread } from './session.js';
import { ADAPTER_TYPE } from './settings.js';
import { shutdownSignal } from './shutdown.js';
import { keepTab } from './tab.js';
import { Transcript } from './transcript.js';
import type { Lease } from './warm.js';
import type { Workplace } from './workplace.js';

/** All that is ready before the turn. */
export interface Setup {
  route: Ours;
  place: Workplace;
  /** The workspace on this machine, to which the session belongs. */
  folder: string;
  lease: Lease;
  thread: ThreadOptions;
  allowance: Allowance;
  notes: string[];
  timeoutSec: number;
}

interface Attempt {
  threadId?: string;
  usd?: number;
  notes: string[];
}

type Outcome = TurnResult | CodexError;

export function logNotes(run: AdapterExecutionContext, notes: string[]): Promise<void> {
  return run.onLog('stdout', notes.map((note) => `[paperclip] ${note}\n`).join(''));
}

/** Paperclip books a ChatGPT plan's runs at nothing, so they spend no budget. Codex asks OpenAI for this. */
export async function isOnPlan(route: Ours, lease: Lease): Promise<boolean> {
  return !route.gateways && (await lease.server.account())?.type === 'chatgpt';
}

export async function takeTurn(run: AdapterExecutionContext, setup: Setup): Promise<AdapterExecutionResult> {
  const { route, folder, lease, allowance } = setup;
  const { model, ephemeral } = route.settings.thread;
  const stored = await storedThread(run, folder);
  const usd = allowance.usd && (await isOnPlan(route, lease)) ? undefined : allowance.usd;
  const notes = [describeRoute(route), ...setup.notes, ...allowance.notes, ...stored.notes];

  run.onDispatch?.();
  const transcript = new Transcript(run.onLog, model);
  let attempt: Attempt = { threadId: stored.threadId, usd, notes };
  let outcome = await tryTurn(run, setup, attempt, transcript);
  const next = nextAttempt(attempt, outcome);
  if (next) {
    attempt = next;
    outcome = await tryTurn(run, setup, attempt, transcript);
  }

  const ending =
    outcome instanceof CodexError
      ? failed(outcome)
      : { ...(outcome.stopReason === 'cancel' ? INTERRUPTED : SUCCEEDED), summary: outcome.text };
  if (ending.exitCode !== 0) lease.discard();
  if (outcome instanceof CodexError) await run.onLog('stderr', `${ending.errorMessage}\n`);
  if (outcome.usage && outcome.model) await logNotes(run, [describeSpending(outcome)]);

  const sessionId = ephemeral ? undefined : outcome.threadId;
  const isGone = stored.threadId !== undefined && attempt.threadId === undefined;
  const session = sessionId ? sessionResult(run, sessionId, folder) : { clearSession: isGone };
  const spent = billing(model, outcome);
  keepTab(run, spent);
  return { ...session, ...ending, ...spent };
}

/** A busy session is left alone: it is still the task's, and the run is retried. */
function nextAttempt(last: Attempt, outcome: Outcome): Attempt | undefined {
  if (!(outcome instanceof CodexError)) return undefined;
  if (last.threadId && ['thread_not_found', 'thread_unusable'].includes(outcome.code)) {
    const note = `Codex cannot resume session ${last.threadId}, so a new one starts.`;
    return { ...last, threadId: undefined, notes: [...last.notes, note] };
  }
}

async function tryTurn(
  run: AdapterExecutionContext,
  { route, place, folder, lease, thread, timeoutSec }: Setup,
  attempt: Attempt,
  transcript: Transcript,
): Promise<Outcome> {
  const { settings } = route;
  const { prompt, promptMetrics, notes } = await buildPrompt(run, attempt.threadId !== undefined, place.briefing);
  const shutdown = shutdownSignal();
  const ended = new AbortController();

  // The invocation is recorded once Codex has started, so that its notes include what was found on the way.
  let commandNotes: string[] | undefined = [...attempt.notes, ...notes];
  async function announce(all: string[]): Promise<void> {
    commandNotes = undefined;
    await logNotes(run, all);
    await run.onMeta?.({
      adapterType: ADAPTER_TYPE,
      command: route.codexPath ?? 'codex',
      cwd: place.cwd,
      env: envForLogs(place.env, settings.env),
      context: run.context,
      commandNotes: all,
      prompt,
      promptMetrics,
    });
  }

  async function begin(event: TurnEvent & { type: 'thread_started' }): Promise<void> {
    await releaseHeldSession(run);
    // Paperclip stores nothing of a run that its shutdown interrupts.
    function hold(): void {
      try {
        holdSession(run.agent.id, run.runtime.taskKey, { sessionId: event.threadId, cwd: folder });
      } catch {
        // The task then goes on in a new session. A throw would cut the server's shutdown short.
      }
    }
    if (shutdown.aborted) hold();
    else shutdown.addEventListener('abort', hold, { signal: ended.signal });
    if (commandNotes) await announce(commandNotes);
    await transcript.write(event);
  }

  let spent: Spending = { costUsd: 0 };
  function noteReply(reply: TurnEvent & { type: 'reply_end' }): void {
    spent = addReply(spent, reply);
    keepTab(run, billingSoFar(route, spent));
  }

  function onEvent(event: TurnEvent): unknown {
    if (event.type === 'thread_started') return begin(event);
    if (event.type === 'reply_end') return noteReply(event);
    if (event.type === 'error' && nextAttempt(attempt, new CodexError(event.message, event))) return;
    if (!commandNotes) return transcript.write(event);
    if (event.type === 'notice') return commandNotes.push(event.message);
    return announce(commandNotes).then(() => transcript.write(event));
  }

  const options = {
    ...thread,
    prompt,
    threadId: attempt.threadId,
    mcpServers: mcpServers(run),
    images: settings.images.map((image) => resolve(folder, image)),
    timeouts: { ...settings.timeouts, hardMs: timeoutSec > 0 ? Math.ceil(timeoutSec * 1000) : undefined },
    replyEvents: true,
    budget: attempt.usd ? { usd: attempt.usd } : undefined,
    signal: AbortSignal.any([shutdown, ...(run.signal ? [run.signal] : [])]),
  };
  try {
    return await lease.server.runTurn(options, onEvent);
  } catch (error) {
    return asCodexError(error);
  } finally {
    ended.abort();
  }
}
