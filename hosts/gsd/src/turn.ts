// The options of a Codex turn, from the host's request, the user's settings and the project.
import type { GuardVerdict, ThreadOptions, TurnInput } from 'codex-host';

import { budgetFor } from './budget.js';
import type { Dialogs } from './dialogs.js';
import type { Exchange } from './exchange.js';
import { type Host, slugOf } from './host.js';
import { effortFor } from './models.js';
import { loadPreferences } from './preferences.js';
import { activityLog, autoUnit, findProject } from './project.js';
import type { Request } from './request.js';
import type { Rows } from './rows.js';
import { opens, type Settings, threadSettings } from './settings.js';
import { shellVariables } from './shell.js';
import type { Status } from './status.js';
import { timeoutsFor } from './timeouts.js';
import { instructionsFor, mayWrite, TOOL_NAMESPACE, toolsFor } from './tools.js';
import type { WarmServer } from './transport.js';

/** A hook may put the question to a person. */
const GUARD_MS = 60 * 60_000;
const NO_TOOLS: GuardVerdict = {
  block: true,
  reason: 'No tools may be used here. Answer in text.',
};
/** The sandbox cannot pin a link, and GSD would read whatever took its place. */
const KEEP_LINK: GuardVerdict = { block: true, reason: ".gsd links to GSD's state. Do not remove or replace it." };

/** What the conversations of one host share. */
export interface Services {
  host: Host;
  settings: Settings;
  status: Status;
  rows: Rows;
  server: WarmServer;
  dialogs: Dialogs;
}

export interface TurnPlan {
  options: ThreadOptions;
  input: Pick<TurnInput, 'timeouts' | 'budget' | 'activityLog' | 'usageEvents' | 'replyEvents'>;
}

/** `current` gives the turn under way, since a loaded thread keeps its tools and guard for later turns. */
export async function planTurn(
  { host, settings, status, dialogs }: Services,
  request: Request,
  current: () => Exchange,
): Promise<TurnPlan> {
  const problem = await status.problem();
  if (problem) throw new Error(problem);

  const project = findProject(host.cwd);
  const chosen = threadSettings(settings, host.cwd);
  const model = slugOf(request.model.id);
  const options: ThreadOptions = {
    ...chosen,
    model,
    reasoningEffort: effortFor(
      request.options.reasoning,
      status.models.find(({ id }) => id === model),
    ),
    // The host's system prompt has the project's AGENTS.md already.
    config: { project_doc_max_bytes: 0, ...chosen.config },
  };
  const preferences = await loadPreferences(host, project);
  const timeouts = { ...timeoutsFor(host, project, preferences), guardMs: GUARD_MS };
  const isWarm = settings.transport === 'server';
  const input = { timeouts, replyEvents: true, usageEvents: isWarm };
  const readOnly = { sandbox: 'read-only', writableRoots: undefined } as const;
  if (request.tools.length === 0) {
    return {
      options: { ...options, ...readOnly, instructions: request.systemPrompt, guard: () => NO_TOOLS },
      input,
    };
  }

  if (project.strayLink && !opens(chosen, project.strayLink)) {
    host.warnOnce(
      `.gsd links to ${project.strayLink}, which holds no GSD state. To let Codex write there, add it to writableRoots.`,
    );
  }
  const isChat = isWarm && autoUnit(project) === undefined;
  const asks = isChat && host.hasPerson && chosen.config?.approval_policy !== 'never';
  const writes = mayWrite(request.tools) && chosen.sandbox !== 'read-only';
  return {
    options: {
      ...options,
      ...(writes ? { writableRoots: [...project.stateDirs, ...(chosen.writableRoots ?? [])] } : readOnly),
      ...(asks && dialogs.handlers),
      keepBackground: isChat,
      // The host's tools, checks and commits run here, whatever the executor.
      sharedFolders: [host.cwd, ...project.stateDirs],
      // On another machine, commands have that machine's variables.
      env: settings.codex.executor ? undefined : shellVariables(host, request),
      instructions: instructionsFor(request.systemPrompt),
      tools: await toolsFor(current().lent, host, current),
      toolNamespace: TOOL_NAMESPACE,
      guard: (action) =>
        action.kind !== 'tool' && action.writes.some((path) => path === project.link)
          ? KEEP_LINK
          : current().guard(action),
    },
    input: {
      ...input,
      budget: budgetFor(project, preferences, request.messages),
      activityLog: settings.activityLog ? activityLog(project) : undefined,
    },
  };
}
