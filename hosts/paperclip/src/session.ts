// What Paperclip stores of a Codex thread between runs, and when it may be resumed.
import { resolve } from 'node:path';

import {
  type AdapterExecutionContext,
  type AdapterSessionCodec,
  getAdapterSessionManagement,
} from '@paperclipai/adapter-utils';
import { asString, parseObject } from '@paperclipai/adapter-utils/server-utils';

const FIELDS = ['sessionId', 'cwd', 'workspaceId', 'repoUrl', 'repoRef'];

function normalize(raw: unknown): Record<string, string> | null {
  const record = parseObject(raw);
  const fields = FIELDS.map((name) => [name, asString(record[name], '')]).filter(([, value]) => value);
  const session = Object.fromEntries(fields);
  return session.sessionId ? session : null;
}

export const sessionCodec: AdapterSessionCodec = {
  serialize: normalize,
  deserialize: normalize,
  getDisplayId: (params) => normalize(params)?.sessionId ?? null,
};

/** Codex compacts its own context, so Paperclip need not rotate sessions. */
export const sessionManagement = getAdapterSessionManagement('codex_local') ?? undefined;

/** The thread to resume in `cwd`, or a note on why the stored one is left. */
export function storedThread(
  { runtime }: AdapterExecutionContext,
  cwd: string,
): { threadId?: string; notes: string[] } {
  // A heartbeat without a task has only the bare id.
  const session = normalize(runtime.sessionParams) ?? normalize(runtime);
  if (session?.cwd && resolve(session.cwd) !== resolve(cwd)) {
    return { notes: [`Session ${session.sessionId} belongs to ${session.cwd}, so a new one starts in ${cwd}.`] };
  }
  return { threadId: session?.sessionId, notes: [] };
}

/** What to store of a thread that ran in `cwd`. */
export function sessionParams({ context }: AdapterExecutionContext, sessionId: string, cwd: string) {
  return normalize({ ...parseObject(context.paperclipWorkspace), sessionId, cwd });
}
