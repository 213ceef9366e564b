// Shows a turn to a person. The model's words go to stdout and all else to stderr; a pipe gets the answer alone.
import type { ErrorCategory, TurnEvent, TurnResult } from 'codex-host';

import { inTermsOfFlags } from './flags.js';
import { type Colour, err, harmless, out } from './terminal.js';

type EventOf<Type> = Extract<TurnEvent, { type: Type }>;
type Spending = Pick<TurnResult, 'usage' | 'model' | 'costUsd' | 'usageByModel' | 'isEstimate'>;

/** A `replay` is a turn that ran earlier. */
type Kind = 'stored' | 'ephemeral' | 'replay';

const OUTPUT_LINES = 5;
const LONGEST_LINE = 200;
const SAID_BY_HEADING = ['apply_patch', 'web_search'];
const SETUP_FAULTS: ErrorCategory[] = ['auth', 'config', 'gateway', 'not_installed'];

export class TurnView {
  readonly #kind: Kind;
  readonly #start = performance.now();
  /** The heading of each call that is running. */
  readonly #calls = new Map<string, string>();
  /** The unfinished line of each call whose output is being shown as it comes. */
  readonly #liveLines = new Map<string, string>();
  #lastShownCall: string | undefined;
  #threadId: string | undefined;
  #thought = '';
  /** For a pipe: the message that is coming in. */
  #draft = '';
  /** For a pipe: the last whole message. */
  #answer = '';
  /** What stderr will get if the turn goes on, since it then was no answer. */
  #aside = '';
  #isMidLine = false;

  constructor(kind: Kind) {
    this.#kind = kind;
  }

  show(event: TurnEvent): void {
    switch (event.type) {
      case 'thread_started':
        this.#threadId = event.threadId;
        break;
      case 'text_delta':
        return this.#say(event.text);
      case 'text_end':
        return this.#endMessage(event);
      case 'thinking_delta':
        this.#thought += event.thinking;
        break;
      case 'thinking_end':
        this.#note('dim', this.#thought.trim());
        this.#thought = '';
        break;
      case 'tool_call_start':
        return this.#startCall(event);
      case 'tool_output_delta':
        return this.#showOutput(event.toolCallId, event.delta);
      case 'tool_result':
        return this.#endCall(event);
      case 'notice':
        return this.#note('yellow', `! ${event.message}`);
      case 'completion':
        return this.#complete(event);
      case 'error':
        return this.#fail(event);
    }
  }

  /** A terminal has shown the model's own words already. */
  replaceAnswer(answer: string): void {
    if (!out.isTerminal) this.#answer = answer;
  }

  /** The terminal has echoed "^C". */
  interrupted(): void {
    this.#isMidLine = false;
    if (err.isTerminal) err.write('\n');
  }

  /** A dialog is about to be written. */
  makeRoom(): void {
    this.#note('dim', '');
  }

  #say(text: string): void {
    if (out.isTerminal) {
      out.write(harmless(text));
      this.#isMidLine = !text.endsWith('\n');
      this.#lastShownCall = undefined;
    } else {
      this.#draft += text;
    }
  }

  #endMessage({ phase, abandoned }: EventOf<'text_end'>): void {
    this.#endLine();
    this.#showAside();
    if (!abandoned) this.#answer = this.#draft;
    this.#aside = this.#draft;
    this.#draft = '';
    if (abandoned || phase === 'commentary') this.#showAside();
  }

  #showAside(): void {
    if (this.#aside) err.write(asLine(harmless(this.#aside)));
    this.#aside = '';
  }

  #endLine(): void {
    if (this.#isMidLine) out.write('\n');
    this.#isMidLine = false;
  }

  #note(colour: Colour, text: string): void {
    this.#endLine();
    this.#lastShownCall = undefined;
    if (text) err.write(`${err.paint(colour, harmless(text))}\n`);
  }

  #startCall({ toolCallId, toolName, detail = '' }: EventOf<'tool_call_start'>): void {
    const heading = clip(toolName === 'Bash' ? `$ ${detail}` : `• ${toolName} ${detail}`.trim());
    this.#calls.set(toolCallId, heading);
    this.#showAside();
    this.#note('cyan', heading);
    this.#lastShownCall = toolCallId;
  }

  #showOutput(toolCallId: string, delta: string): void {
    const lines = ((this.#liveLines.get(toolCallId) ?? '') + delta).split('\n');
    this.#liveLines.set(toolCallId, (lines.pop() ?? '').slice(0, LONGEST_LINE + 1));
    if (lines.length === 0) return;
    if (this.#lastShownCall !== toolCallId) this.#note('cyan', this.#calls.get(toolCallId) ?? '');
    this.#note('dim', lines.map((line) => `  ${clip(line)}`).join('\n'));
    this.#lastShownCall = toolCallId;
  }

  #endCall({ toolCallId, toolName, result }: EventOf<'tool_result'>): void {
    if (this.#liveLines.get(toolCallId)) this.#showOutput(toolCallId, '\n');
    const wasLive = this.#liveLines.delete(toolCallId);
    const heading = this.#calls.get(toolCallId) ?? '';
    this.#calls.delete(toolCallId);
    if (!result.isError && SAID_BY_HEADING.includes(toolName)) return;
    const output = result.content.map((block) => (block.type === 'text' ? block.text : `[${block.type}]`));
    const lines = wasLive ? [] : output.join('\n').trimEnd().split('\n');
    const shown = lines.slice(-OUTPUT_LINES).map(clip).filter(Boolean);
    if (lines.length > OUTPUT_LINES) shown.unshift(`… (${count(lines.length)} lines in all)`);
    // Calls may overlap, and output must stand under its own.
    const isApart = this.#lastShownCall !== toolCallId && (shown.length > 0 || result.isError);
    if (isApart) this.#note('cyan', heading);
    for (const line of shown) this.#note('dim', `  ${line}`);
    const exitCode = result.kind === 'command' ? result.details.exitCode : undefined;
    if (result.isError) this.#note('red', exitCode ? `  exit ${exitCode}` : '  failed');
  }

  #complete(event: EventOf<'completion'>): void {
    const { stopReason } = event;
    if (stopReason === 'cancel') this.#showAside();
    else if (this.#answer) out.write(asLine(this.#answer));
    if (this.#kind === 'replay') return this.#note('dim', stopReason === 'cancel' ? 'Cancelled.' : '');
    const seconds = ((performance.now() - this.#start) / 1000).toFixed(1);
    this.#note('dim', `\n${stopReason === 'stop' ? 'Done in' : 'Cancelled after'} ${seconds} s. ${spending(event)}`);
    this.#offerResume();
  }

  #fail(event: EventOf<'error'>): void {
    const { message, category, usage } = event;
    this.#showAside();
    this.#note('red', `error: ${inTermsOfFlags(message)}`);
    if (usage?.inputTokens) this.#note('dim', spending({ ...event, usage }));
    if (SETUP_FAULTS.includes(category)) this.#note('dim', '"codex-host doctor --probe" can tell more.');
    this.#offerResume();
  }

  #offerResume(): void {
    if (this.#kind === 'stored' && this.#threadId) this.#note('dim', `Continue with --resume ${this.#threadId}`);
  }
}

function asLine(text: string): string {
  return text.endsWith('\n') ? text : `${text}\n`;
}

/** One row of the terminal, with room for an indent. */
function clip(text: string): string {
  const room = Math.min(err.width - 3, LONGEST_LINE);
  const line = harmless(text.slice(0, 10 * room)).replace(/[\n\t]/g, ' ');
  return line.length > room ? `${line.slice(0, room - 1)}…` : line;
}

function count(number: number): string {
  return number.toLocaleString('en-US');
}

function spending({ usage, model, costUsd, usageByModel = [], isEstimate }: Spending): string {
  const { inputTokens, cacheReadTokens, outputTokens } = usage;
  const tokens = `Tokens${isEstimate ? ', estimated' : ''}: ${count(inputTokens)} in (${count(cacheReadTokens)} cached), ${count(outputTokens)} out.`;
  const cost = costUsd === undefined ? '' : ` Cost: $${costUsd.toFixed(4)}.`;
  if (usageByModel.length === 0) return `${tokens}${cost}${model ? ` Model: ${model}.` : ''}`;
  const lines = usageByModel.map((line) => `\n  At ${line.provider}: ${spending(line)}`);
  return `${tokens}${cost}${lines.join('')}`;
}
