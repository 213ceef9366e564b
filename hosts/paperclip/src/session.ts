// Which Codex thread a run resumes, and what is stored of it, in the forms that the built-in adapter reads too.
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';

import type { AdapterExecutionContext, AdapterExecutionResult } from '@paperclipai/adapter-utils';
import { asString, parseJson, parseObject } from '@paperclipai/adapter-utils/server-utils';

import { readIfPresent } from './files.js';
import { agentFolder } from './home.js';

/** Paperclip starts a new session for these. */
const FRESH_WAKES = ['issue_assigned', 'execution_approval_requested', 'execution_review_participant_recovery'];

/** The task key of a timer's run without a task, which never resumes. */
const TIMER_TASK = '__heartbeat__';

type Params = Record<string, unknown>;

export interface Stored {
  threadId?: string;
  notes: string[];
}

/** The thread to resume in `cwd`, or a note on why the stored one is left. */
export async function storedThread(run: AdapterExecutionContext, cwd: string): Promise<Stored> {
  const { sessionId, sessionParams } = run.runtime;
  // A heartbeat without a task has only the bare id.
  const session = [sessionParams, { sessionId }].find(threadOf) ?? (await heldSession(run));
  const threadId = threadOf(session);
  const storedCwd = asString(session?.cwd, cwd);
  if (threadId && resolve(storedCwd) !== resolve(cwd)) {
    return { notes: [`Session ${threadId} belongs to ${storedCwd}, so a new one starts in ${cwd}.`] };
  }
  return { threadId, notes: [] };
}

/** What Paperclip is to store of a thread that ran in `cwd`. */
export function sessionResult(
  { context, runtime }: AdapterExecutionContext,
  sessionId: string,
  cwd: string,
): Partial<AdapterExecutionResult> {
  const { workspaceId, repoUrl, repoRef } = parseObject(context.paperclipWorkspace);
  // The ACP engine resumes a session only from its own record of it.
  const isUnchanged = runtime.sessionParams?.acpSessionId === sessionId;
  const sessionParams = isUnchanged ? runtime.sessionParams : { sessionId, cwd, workspaceId, repoUrl, repoRef };
  return { sessionId, sessionDisplayId: sessionId, sessionParams };
}

/**
 * Keeps a session for the task's next run where Paperclip loses it: in a shutdown, and when an agent's type changes.
 * It blocks, as the process may be about to exit.
 */
export function holdSession(
  agentId: string,
  taskKey: string | null,
  session: { sessionId: string; cwd?: string },
): void {
  if (taskKey === TIMER_TASK) return;
  const path = heldPath(agentId, taskKey);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, JSON.stringify(session));
}

export function releaseHeldSession({ agent, runtime }: AdapterExecutionContext): Promise<void> {
  return rm(heldPath(agent.id, runtime.taskKey), { force: true });
}

async function heldSession({ agent, context, runtime }: AdapterExecutionContext): Promise<Params | undefined> {
  const wantsNew = context.forceFreshSession === true || FRESH_WAKES.includes(asString(context.wakeReason, ''));
  if (wantsNew && !context.retryOfRunId) return undefined;
  return parseJson((await readIfPresent(heldPath(agent.id, runtime.taskKey))) ?? '') ?? undefined;
}

function heldPath(agentId: string, taskKey: string | null): string {
  const name = createHash('sha256').update(taskKey ?? '');
  return join(agentFolder(agentId), 'sessions', `${name.digest('hex')}.json`);
}

function threadOf(session: Params | null | undefined): string | undefined {
  return asString(session?.sessionId, '') || asString(session?.acpSessionId, '') || undefined;
}
