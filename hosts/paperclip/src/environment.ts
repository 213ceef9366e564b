// The working directory and the variables that a run's Codex gets.
import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';
import {
  asString,
  asStringArray,
  buildPaperclipEnv,
  parseObject,
  readPaperclipIssueWorkModeFromContext,
  redactEnvForLogs,
  refreshPaperclipWorkspaceEnvForExecution,
  stringifyPaperclipWakePayload,
} from '@paperclipai/adapter-utils/server-utils';

import { text } from './settings.js';

/** Where a remote target has the run's folders. */
export interface RemoteFolders {
  cwd: string;
  agentHome?: string;
}

/** Paperclip's workspace wins over the agent's `cwd`, unless it is only the agent's fallback folder. */
export function workspaceFolder(run: AdapterExecutionContext): string {
  return assignedFolder(run) || text(run.config, 'cwd') || process.cwd();
}

function assignedFolder({ config, context, executionTarget }: AdapterExecutionContext): string {
  const realization = executionTarget?.workspaceRealization;
  if (realization?.mode === 'in_place') return realization.authoritativeRoot;
  const { source, cwd } = parseObject(context.paperclipWorkspace);
  return text(config, 'cwd') && source === 'agent_home' ? '' : asString(cwd, '');
}

/** What a run is told through its variables. */
export function runEnvironment(run: AdapterExecutionContext, remote?: RemoteFolders): Record<string, string> {
  const { config, context } = run;
  const workspace = parseObject(context.paperclipWorkspace);
  const field = (name: string) => asString(workspace[name], '');
  const env = { ...buildPaperclipEnv(run.agent), ...runVariables(run) };
  refreshPaperclipWorkspaceEnvForExecution({
    env,
    envConfig: parseObject(config.env),
    executionCwd: remote?.cwd ?? workspaceFolder(run),
    executionTargetIsRemote: remote !== undefined,
    workspaceCwd: assignedFolder(run),
    workspaceSource: field('source'),
    workspaceStrategy: field('strategy'),
    workspaceId: field('workspaceId'),
    workspaceRepoUrl: field('repoUrl'),
    workspaceRepoRef: field('repoRef'),
    workspaceBranch: field('branchName'),
    workspaceWorktreePath: field('worktreePath'),
    agentHome: remote ? remote.agentHome : field('agentHome'),
    workspaceHints: Array.isArray(context.paperclipWorkspaces) ? context.paperclipWorkspaces.map(parseObject) : [],
  });
  return env;
}

function runVariables({ runId, authToken, context, executionTarget }: AdapterExecutionContext): Record<string, string> {
  const jsonList = (list: unknown) => Array.isArray(list) && list.length > 0 && JSON.stringify(list);
  const values = {
    RUN_ID: runId,
    API_KEY: authToken,
    TASK_ID: context.taskId || context.issueId,
    ISSUE_WORK_MODE: readPaperclipIssueWorkModeFromContext(context),
    LINKED_ISSUE_IDS: asStringArray(context.issueIds).join(','),
    WAKE_REASON: context.wakeReason,
    WAKE_COMMENT_ID: context.wakeCommentId || context.commentId,
    WAKE_PAYLOAD_JSON: stringifyPaperclipWakePayload(context.paperclipWake),
    APPROVAL_ID: context.approvalId,
    APPROVAL_STATUS: context.approvalStatus,
    WORKSPACE_REALIZATION_MODE: executionTarget?.workspaceRealization?.mode,
    WORKSPACE_AUTHORITATIVE_ROOT: executionTarget?.workspaceRealization?.authoritativeRoot,
    RUNTIME_SERVICE_INTENTS_JSON: jsonList(context.paperclipRuntimeServiceIntents),
    RUNTIME_SERVICES_JSON: jsonList(context.paperclipRuntimeServices),
    RUNTIME_PRIMARY_URL: context.paperclipRuntimePrimaryUrl,
  };
  const present = Object.entries(values).filter(([, value]) => typeof value === 'string' && value.trim());
  return Object.fromEntries(present.map(([name, value]) => [`PAPERCLIP_${name}`, String(value).trim()]));
}

/** For the run's record. Any configured value may be a gateway's key, whatever its name. */
export function envForLogs(env: Record<string, string>, configured: Record<string, string>): Record<string, string> {
  const hidden = Object.keys(configured).map((name) => [name, '***REDACTED***']);
  return { ...redactEnvForLogs(env), ...Object.fromEntries(hidden) };
}
