// Puts Codex's approvals and questions to the person at the host, in the host's own dialogs.
import type { ExtensionUIContext } from '@earendil-works/pi-coding-agent';
import type { ApprovalDecision, ApprovalRequest, Question, QuestionRequest, ThreadOptions } from 'codex-host';

import type { Host } from './host.js';

/** Declining comes first, so that a stray Enter allows nothing. */
const DECISIONS = new Map<string | undefined, ApprovalDecision>([
  ['Decline', 'decline'],
  ['Allow once', 'accept'],
  ['Allow for this session', 'acceptForSession'],
]);
const OWN_ANSWER = 'Type an answer…';
const DONE = 'Done';
const MAX_DIFF_LINES = 20;

export class Dialogs {
  /** A second dialog would take the place of the first. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly host: Host) {}

  readonly handlers: Pick<ThreadOptions, 'onApproval' | 'onQuestion'> = {
    onApproval: async (request, { signal }) => {
      const title = [describe(request), request.reason && `Reason: ${request.reason}`].filter(Boolean).join('\n');
      const choices = [...DECISIONS.keys()] as string[];
      const choice = await this.#inTurn(signal, (ui) => ui.select(printable(title), choices, { signal }));
      return DECISIONS.get(choice) ?? 'decline';
    },
    onQuestion: async (request, { signal }) => (await this.#inTurn(signal, (ui) => askAll(ui, request, signal))) ?? {},
  };

  #inTurn<T>(signal: AbortSignal, show: (ui: ExtensionUIContext) => Promise<T>): Promise<T | undefined> {
    const shown = this.#queue.then(() => {
      const ui = this.host.context?.ui;
      return ui && !signal.aborted ? show(ui) : undefined;
    });
    this.#queue = shown.catch(() => {});
    return shown;
  }
}

function describe(request: ApprovalRequest): string {
  switch (request.kind) {
    case 'command':
      return `Codex asks to run this with leave to write anywhere, in ${request.cwd}:\n${request.command}`;
    case 'patch': {
      const files = request.changes.map(
        ({ kind, path, moveTo, diff }) => `${kind} ${path}${moveTo ? ` → ${moveTo}` : ''}\n${head(diff)}`,
      );
      return ['Codex asks to change files outside its sandbox:', ...files].join('\n');
    }
    case 'permissions': {
      const network = request.network ? ['use the network'] : [];
      const paths = [...request.read.map((path) => `read ${path}`), ...request.write.map((path) => `write ${path}`)];
      return ['Codex asks to:', ...network, ...paths].join('\n');
    }
    case 'tool':
      return `Codex asks to call ${request.tool} on the MCP server ${request.server}:\n${JSON.stringify(request.input)}`;
  }
}

function head(diff: string): string {
  const lines = diff.trimEnd().split('\n');
  const more = lines.length > MAX_DIFF_LINES ? [`… and ${lines.length - MAX_DIFF_LINES} more lines`] : [];
  return [...lines.slice(0, MAX_DIFF_LINES), ...more].join('\n');
}

/** The model's text could otherwise repaint the terminal, and hide what is asked. */
function printable(text: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, escape);
}

/** Closing a required question declines them all. */
async function askAll(
  ui: ExtensionUIContext,
  { questions, mcp }: QuestionRequest,
  signal: AbortSignal,
): Promise<Record<string, string | string[]>> {
  const asker = mcp ? [`${mcp.server}: ${mcp.message}`, mcp.url] : [];
  const answers: [string, string | string[]][] = [];
  for (const question of questions) {
    const warning = question.isSecret && '(What you type is shown.)';
    const title = printable([...asker, question.question, warning].filter(Boolean).join('\n'));
    const answer = await ask(ui, title, question, signal);
    if (answer?.length) answers.push([question.id, answer]);
    else if (question.isRequired || signal.aborted) return {};
  }
  return Object.fromEntries(answers);
}

async function ask(
  ui: ExtensionUIContext,
  title: string,
  { options, allowsText, allowsSeveral }: Question,
  signal: AbortSignal,
): Promise<string | string[] | undefined> {
  const type = (): Promise<string | undefined> => ui.input(title, undefined, { signal });
  if (options.length === 0) return type();
  const labels = new Map(
    options.map(({ label, description }) => [printable(description ? `${label}: ${description}` : label), label]),
  );
  const chosen: string[] = [];
  for (;;) {
    const choices = [...labels.keys(), ...(allowsText ? [OWN_ANSWER] : []), ...(chosen.length > 0 ? [DONE] : [])];
    const choice = await ui.select(title, choices, { signal });
    if (choice === undefined) return undefined;
    if (choice === DONE && !labels.has(choice)) return chosen;
    const answer = labels.get(choice) ?? (await type());
    if (!allowsSeveral || answer === undefined) return answer;
    labels.delete(choice);
    chosen.push(answer);
  }
}
