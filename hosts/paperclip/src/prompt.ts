// The prompt of a run, from the agent's instructions, its templates and the reason that it was woken.
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';

import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';
import {
  asString,
  DEFAULT_PAPERCLIP_AGENT_PROMPT_TEMPLATE,
  DEFAULT_PAPERCLIP_CONVERSATION_PROMPT_TEMPLATE,
  isPaperclipRecoveryWakePayload,
  joinPromptSections,
  renderPaperclipWakePrompt,
  renderTemplate,
  selectPaperclipTaskMarkdown,
} from '@paperclipai/adapter-utils/server-utils';

import { text } from './settings.js';

export interface Prompt {
  prompt: string;
  /** The size of each part, under the names that Paperclip records. */
  promptMetrics: Record<string, number>;
  notes: string[];
}

/** A resumed session that is woken for a reason already has its instructions, and gets only the news. */
export async function buildPrompt(
  run: AdapterExecutionContext,
  resumedSession: boolean,
  briefing = '',
): Promise<Prompt> {
  const { agent, config, context, runId } = run;
  const conversationMode = context.conversationMode === true;
  const render = (template = '') =>
    renderTemplate(template, {
      agent,
      agentId: agent.id,
      company: { id: agent.companyId },
      companyId: agent.companyId,
      run: { id: runId, source: 'on_demand' },
      runId,
      context,
    });

  const taskContext = selectPaperclipTaskMarkdown(context, { resumedSession });
  const wakePrompt = renderPaperclipWakePrompt(context.paperclipWake, {
    resumedSession,
    conversationMode,
    suppressIssueDescription: taskContext !== '',
  });
  const onlyNews = resumedSession && wakePrompt !== '';
  const template =
    text(config, 'promptTemplate') ??
    (conversationMode ? DEFAULT_PAPERCLIP_CONVERSATION_PROMPT_TEMPLATE : DEFAULT_PAPERCLIP_AGENT_PROMPT_TEMPLATE);
  const { instructions, notes } = await readInstructions(onlyNews ? undefined : text(config, 'instructionsFilePath'));

  const parts = {
    instructions,
    bootstrapPrompt: resumedSession ? '' : render(text(config, 'bootstrapPromptTemplate')),
    workplace: briefing,
    wakePrompt,
    sessionHandoff: asString(context.paperclipSessionHandoffMarkdown, ''),
    taskContext,
    heartbeatPrompt: onlyNews || isPaperclipRecoveryWakePayload(context.paperclipWake) ? '' : render(template),
  };
  const prompt = joinPromptSections(Object.values(parts));
  const sizes = Object.entries({ prompt, ...parts }).map(([name, part]) => [`${name}Chars`, part.length]);
  return { prompt, promptMetrics: Object.fromEntries(sizes), notes };
}

async function readInstructions(path: string | undefined): Promise<{ instructions: string; notes: string[] }> {
  if (!path) return { instructions: '', notes: [] };
  try {
    const origin = `These instructions come from ${path}. Relative paths in them start at ${dirname(path)}/.`;
    const instructions = joinPromptSections([await readFile(path, 'utf8'), origin]);
    return { instructions, notes: [`Loaded agent instructions from ${path}.`] };
  } catch (error) {
    return { instructions: '', notes: [`Running without the agent instructions in ${path}: ${String(error)}`] };
  }
}
