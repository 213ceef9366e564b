// Writes a turn's events to the run log as the lines of `codex exec --json`, which is what Paperclip's pages read.
import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';
import { redactDiagnosticText } from '@paperclipai/adapter-utils/command-redaction';
import { parseJson, parseObject } from '@paperclipai/adapter-utils/server-utils';
import type { ToolResult, TurnEvent, Usage } from 'codex-host';

// Paperclip cuts a chunk above 64 Ki characters, which would leave no valid JSON.
const MAX_LINE = 60_000;

const CREDENTIAL =
  /(?:bearer|basic) |(?:key|token|secret|passw|credential|authorization|cookie|jwt)[\w-]{0,40}"?\s?[=:]|--[\w-]{0,40}(?:key|token|secret|password) /i;

type Line = Record<string, unknown>;

interface Call {
  id: string;
  name: string;
  input: string;
}

/** Gathers the deltas of a run's turns into whole items. */
export class Transcript {
  #pending = { agent_message: '', reasoning: '' };
  #calls = new Map<string, Call>();
  #itemCount = 0;
  readonly #onLog: AdapterExecutionContext['onLog'];
  readonly #model?: string;

  constructor(onLog: AdapterExecutionContext['onLog'], model?: string) {
    this.#onLog = onLog;
    this.#model = model;
  }

  /** Logs the lines that `event` completes, if any. */
  write(event: TurnEvent): Promise<void> | undefined {
    const lines = this.#lines(event);
    return lines.length > 0 ? this.#log(lines) : undefined;
  }

  async #log(lines: Line[]): Promise<void> {
    for (const line of lines) await this.#onLog('stdout', `${fit(line)}\n`);
  }

  #lines(event: TurnEvent): Line[] {
    const call = 'toolCallId' in event ? this.#calls.get(event.toolCallId) : undefined;
    switch (event.type) {
      case 'thread_started':
        return [{ type: 'thread.started', thread_id: event.threadId, model: this.#model }, { type: 'turn.started' }];
      case 'text_delta':
        this.#pending.agent_message += event.text;
        return [];
      case 'text_end':
        if (event.abandoned) this.#pending.agent_message = '';
        return this.#take('agent_message');
      case 'thinking_delta':
        this.#pending.reasoning += event.thinking;
        return [];
      case 'thinking_end':
        return this.#take('reasoning');
      case 'tool_call_start':
        this.#calls.set(event.toolCallId, { id: this.#nextId(), name: event.toolName, input: '' });
        return [];
      case 'tool_call_delta':
        if (call) call.input += event.delta;
        return [];
      case 'tool_call_end':
        // Paperclip shows a patch that applied as one line.
        return call && call.name !== 'apply_patch' && !mayComment(call) ? [started(call)] : [];
      case 'tool_result':
        this.#calls.delete(event.toolCallId);
        return call ? finished(call, event.result) : [];
      case 'notice':
        return [completed({ id: this.#nextId(), type: 'error', message: event.message })];
      case 'error':
        return [{ type: 'turn.failed', error: { message: event.message }, ...spending(event) }];
      case 'completion':
        // Codex ends an interrupted turn without a last line.
        return event.stopReason === 'cancel' ? [] : [{ type: 'turn.completed', ...spending(event) }];
      default:
        return [];
    }
  }

  #take(type: 'agent_message' | 'reasoning'): Line[] {
    const text = this.#pending[type];
    this.#pending[type] = '';
    return text ? [completed({ id: this.#nextId(), type, text })] : [];
  }

  #nextId(): string {
    return `item_${this.#itemCount++}`;
  }
}

function completed(item: Line): Line {
  return { type: 'item.completed', item };
}

function itemOf({ id, name, input }: Call): Line {
  const args = parseJson(input);
  if (name === 'Bash') return { id, type: 'command_execution', command: args?.command };
  // Paperclip's parser shows nothing of Codex's other items but their names.
  return { id, type: 'tool_use', name, input: input.length < MAX_LINE / 2 ? args : input };
}

/**
 * A task's page cuts the transcript at each comment, and shows a command as stopped if its end comes after the cut.
 * So the start of one that calls Paperclip is logged with its end.
 */
function mayComment({ name, input }: Call): boolean {
  return name === 'Bash' && input.includes('PAPERCLIP_API_');
}

function started(call: Call): Line {
  return { type: 'item.started', item: { ...itemOf(call), status: 'in_progress' } };
}

function finished(call: Call, { content, isError, details }: ToolResult): Line[] {
  const status = isError ? 'failed' : 'completed';
  const output = content.map((block) => (block.type === 'text' ? block.text : `[${block.type}]`)).join('\n');
  if (call.name === 'Bash') {
    const exitCode = parseObject(details).exitCode ?? null;
    const end = completed({ ...itemOf(call), aggregated_output: output, exit_code: exitCode, status });
    return mayComment(call) ? [started(call), end] : [end];
  }
  const result = completed({ id: call.id, type: 'tool_use', name: call.name, content: output, status });
  if (call.name !== 'apply_patch') return [result];
  if (isError || call.input.length > MAX_LINE / 2) return [started(call), result];
  return [completed({ id: call.id, type: 'file_change', changes: parseJson(call.input)?.changes, status })];
}

function spending({ usage, costUsd }: { usage?: Usage; costUsd?: number }): Line {
  return {
    usage: usage && {
      input_tokens: usage.inputTokens,
      cached_input_tokens: usage.cacheReadTokens,
      output_tokens: usage.outputTokens,
    },
    total_cost_usd: costUsd,
  };
}

/** The line as JSON, in which texts lose their middle as far as they must. */
function fit(line: Line): string {
  for (let limit = MAX_LINE; ;) {
    const json = toJson(line, limit);
    if (json.length <= MAX_LINE) return json;
    limit = Math.floor((0.95 * limit * MAX_LINE) / json.length);
  }
}

/**
 * Paperclip redacts each line as plain text, from a credential's name to the next quote or space, and would take the
 * JSON's own marks with it. So such a text is redacted first, ends in a space, and spells its quotes otherwise.
 */
function toJson(line: Line, limit: number): string {
  let hasCredential = false;
  const json = JSON.stringify(line, (_, value) => {
    if (typeof value !== 'string') return value;
    const text = shorten(value, limit);
    if (!CREDENTIAL.test(text)) return text;
    hasCredential = true;
    return `${redactDiagnosticText(text)} `;
  });
  return hasCredential ? json.replace(/\\./g, (escape) => (escape === '\\"' ? '\\u0022' : escape)) : json;
}

function shorten(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.ceil(limit / 2);
  return `${text.slice(0, half)}\n[…]\n${text.slice(-half)}`.toWellFormed();
}
