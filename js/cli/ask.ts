// Asks the person at the terminal for approvals and answers, one at a time.
import { once } from 'node:events';
import { setImmediate as afterEvents } from 'node:timers/promises';

import type { ApprovalDecision, ApprovalRequest, Question, ThreadOptions } from 'codex-host';

import { err } from './terminal.js';

const DECISIONS: Record<string, ApprovalDecision> = {
  y: 'accept',
  yes: 'accept',
  a: 'acceptForSession',
  always: 'acceptForSession',
};

export class Dialogs {
  readonly #beforeEach: () => void;
  /** Settles when nothing is being asked. */
  idle: Promise<unknown> = Promise.resolve();

  constructor(beforeEach: () => void) {
    this.#beforeEach = beforeEach;
  }

  readonly handlers: Pick<ThreadOptions, 'onApproval' | 'onQuestion'> = {
    onApproval: (request, { signal }) =>
      this.#inTurn(signal, async () => {
        err.write(`${err.paint('yellow', visible(describe(request)))}\n`);
        const typed = await readLine('Allow? [y]es, [a]lways in this run, [N]o: ', signal);
        return DECISIONS[typed.toLowerCase()] ?? 'decline';
      }),
    onQuestion: ({ questions, mcp }, { signal }) =>
      this.#inTurn(signal, async () => {
        if (mcp) err.write(visible(`The MCP server ${mcp.server} asks: ${mcp.message} ${mcp.url ?? ''}\n`));
        const answers: Record<string, string[]> = {};
        for (const question of questions) answers[question.id] = await answer(question, signal);
        return answers;
      }),
  };

  async #inTurn<Value>(signal: AbortSignal, dialog: () => Promise<Value>): Promise<Value> {
    await afterEvents();
    const asked = this.idle.then(() => {
      signal.throwIfAborted();
      this.#beforeEach();
      return dialog();
    });
    this.idle = asked.catch(() => {});
    return asked;
  }
}

function describe(request: ApprovalRequest): string {
  const reason = request.reason ? `Reason: ${request.reason}\n` : '';
  switch (request.kind) {
    case 'command':
      return `${reason}Codex wants to run this outside its sandbox, in ${request.cwd}:\n${request.command}`;
    case 'patch': {
      const files = request.changes.map(
        ({ kind, path, moveTo, diff }) => `${kind} ${path}${moveTo ? ` → ${moveTo}` : ''}\n${diff.trimEnd()}`,
      );
      return `${reason}Codex wants to change:\n${files.join('\n')}`;
    }
    case 'permissions': {
      const wanted = [
        ...(request.network ? ['use the network'] : []),
        ...request.read.map((path) => `read ${path}`),
        ...request.write.map((path) => `write ${path}`),
      ];
      return `${reason}Codex wants to ${wanted.join(', ')}.`;
    }
    case 'tool':
      return `Codex wants to call ${request.tool} of ${request.server} with ${JSON.stringify(request.input)}`;
  }
}

/** A number stands for its option, unless it is a label itself. */
async function answer(
  { question, options, allowsSeveral, isSecret }: Question,
  signal: AbortSignal,
): Promise<string[]> {
  err.write(`${err.paint('yellow', visible(question))}\n`);
  for (const [index, { label, description }] of options.entries()) {
    err.write(visible(`  ${index + 1}. ${label}${description ? `: ${description}` : ''}\n`));
  }
  const typed = await readLine(allowsSeveral ? 'Answers, with commas between: ' : 'Answer: ', signal, isSecret);
  const parts = allowsSeveral ? typed.split(',').map((part) => part.trim()) : [typed];
  const chosen = (part: string) => options.find(({ label }) => label === part) ?? options[Number(part) - 1];
  return parts.filter(Boolean).map((part) => chosen(part)?.label ?? part);
}

/** The terminal edits the line, so that Ctrl-C stays a signal. The end of input is an empty line. */
async function readLine(prompt: string, signal: AbortSignal, isSecret = false): Promise<string> {
  // It is slow to load, and most runs ask nothing.
  const { createInterface } = require('node:readline') as typeof import('node:readline');
  if (process.stdin.readableEnded) {
    err.write(prompt);
    return '';
  }
  // For a secret, readline edits the line in the terminal's place, with no output to echo it to.
  const lines = createInterface({ input: process.stdin, terminal: isSecret });
  lines.on('SIGINT', () => process.emit('SIGINT', 'SIGINT'));
  err.write(prompt);
  try {
    const [line = ''] = await Promise.race([once(lines, 'line', { signal }), once(lines, 'close')]);
    return String(line).trim();
  } finally {
    lines.close();
    if (isSecret) err.write('\n');
  }
}

/** What is approved must be seen whole, so characters that drive a terminal or reorder text are spelt out. */
function visible(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
