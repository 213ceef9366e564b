// One thing that Codex runs by itself, from its start to its result.
import type { TurnEvent } from 'codex-host';

import { textOf } from './request.js';
import type { RowOutput } from './rows.js';

/** About what Codex shows its model. More would swell the host's estimate of the context. */
const MAX_OUTPUT_CHARS = 10_000;

type Result = Extract<TurnEvent, { type: 'tool_result' }>['result'];

interface Change {
  path: string;
  kind?: string;
  diff?: string;
}

export class Activity {
  /** The arguments, as JSON. */
  json = '';
  result?: Result;
  /** Its row was closed before it ended, so its result needs another. */
  outlived = false;
  /** Called on new output and on the result. */
  readonly watchers = new Set<() => void>();
  #output = '';

  constructor(
    readonly name: string,
    readonly detail?: string,
  ) {}

  get command(): string | undefined {
    return this.name === 'Bash' ? this.#args().command : undefined;
  }

  get changes(): Change[] {
    return (this.name === 'apply_patch' && this.#args().changes) || [];
  }

  addOutput(delta: string): void {
    this.#output = (this.#output + delta).slice(-MAX_OUTPUT_CHARS - 1);
    for (const watcher of this.watchers) watcher();
  }

  finish(result: Result): void {
    this.result = result;
    const [streamed, text] = [this.#output, textOf(result.content)];
    this.#output = '';
    // Only a command that has exited has all of its output in its result.
    if (result.kind === 'running') this.addOutput(streamed.length > text.length ? streamed : text);
    else if (result.kind !== 'command' && !text.includes(streamed)) this.addOutput(`${streamed.trimEnd()}\n${text}`);
    else this.addOutput(text);
  }

  /** What its row shows now, with `note` as the last line. A patch has a row for each `path`. */
  display(path?: unknown, note?: string): RowOutput {
    const { exitCode, changes } = (this.result?.details ?? {}) as { exitCode?: number; changes?: Change[] };
    const change =
      this.name === 'apply_patch' && !this.result?.isError ? changes?.find((each) => each.path === path) : undefined;
    const diff = change?.diff && tail(change.diff);
    const lines = change ? [`${change.kind} ${change.path}`, diff] : [tail(this.#output)];
    // GSD reads a command's exit code from these words.
    if (this.name === 'Bash' && exitCode) lines.push(`Command exited with code ${exitCode}`);
    if (this.result?.kind === 'running') lines.push('(Left running.)');
    const text = [...lines, note].filter(Boolean).join('\n');
    return {
      content: [{ type: 'text', text: text || (this.result ? '(no output)' : '') }],
      details: diff ? { diff } : {},
    };
  }

  #args(): { command?: string; changes?: Change[] } {
    return JSON.parse(this.json || '{}') ?? {};
  }
}

function tail(text: string): string {
  const kept = text.slice(-MAX_OUTPUT_CHARS).toWellFormed().trimEnd();
  return text.length > MAX_OUTPUT_CHARS ? `[earlier output left out]\n${kept}` : kept;
}
