// Shows what Codex runs as tool calls in the host. The host "runs" such a row by waiting for Codex's result.
import { randomBytes } from 'node:crypto';

import type { Tool, ToolCall } from '@earendil-works/pi-ai';
import type { ToolDefinition } from '@earendil-works/pi-coding-agent';

import type { Activity } from './activity.js';
import type { Host } from './host.js';
import type { Content } from './request.js';

const ROW_PREFIX = 'codex_row_';
const PI_TOOLS = { shell: 'codex_shell', patch: 'codex_patch', other: 'codex_tool' };

export interface RowOutput {
  content: Content;
  details: object;
}

/** Gives a row's result, or throws it if it is an error. */
export type Replay = (onUpdate?: (output: RowOutput) => void) => Promise<RowOutput>;

type Execute = (
  id: string,
  args: never,
  signal?: AbortSignal,
  onUpdate?: (output: RowOutput) => void,
) => Promise<unknown>;

export function isRow(toolCallId: string): boolean {
  return toolCallId.startsWith(ROW_PREFIX);
}

export function isRowTool(name: string): boolean {
  return Object.values(PI_TOOLS).includes(name);
}

export function toolCall(name: string, args: unknown, prefix = 'codex_call_'): ToolCall {
  return {
    type: 'toolCall',
    id: prefix + randomBytes(12).toString('hex'),
    name,
    arguments: args as ToolCall['arguments'],
  };
}

export class Rows {
  readonly replays = new Map<string, Replay>();
  readonly #borrowed = new WeakSet<Tool>();

  constructor(private readonly host: Host) {
    if (host.gsd) return;
    for (const name of Object.values(PI_TOOLS)) {
      host.api.registerTool({
        name,
        label: name,
        description: 'Shows what Codex did.',
        parameters: { type: 'object' } as ToolDefinition['parameters'],
        exposure: 'model-only',
        annotations: { readOnlyHint: true, openWorldHint: false },
        // No model is told of them.
        prepareLoadout: () => ({ hiddenDeclarations: [name] }),
        execute: (id, _args, _signal, onUpdate) => this.#replay(id, onUpdate),
      });
    }
  }

  /** The rows for an activity: none if the host has no tool to show it with. */
  callsFor(activity: Activity, tools: Tool[]): ToolCall[] {
    const { name, command, detail } = activity;
    const paths = activity.changes.map(({ path }) => path);
    const row = (tool: string, args: object): ToolCall[] =>
      this.#offers(tool, tools) ? [toolCall(tool, args, ROW_PREFIX)] : [];
    if (this.host.gsd) {
      if (command !== undefined) return row('bash', { command });
      return paths.flatMap((path) => row('edit', { path, oldText: '', newText: '' }));
    }
    if (command !== undefined) return row(PI_TOOLS.shell, { command });
    if (paths.length > 0) return paths.flatMap((path) => row(PI_TOOLS.patch, { path }));
    return row(PI_TOOLS.other, detail ? { name, detail } : { name });
  }

  again(row: ToolCall): ToolCall {
    return toolCall(row.name, row.arguments, ROW_PREFIX);
  }

  #offers(name: string, tools: Tool[]): boolean {
    if (!this.host.gsd) return this.host.api.getActiveTools().includes(name);
    const tool = tools.find((candidate) => candidate.name === name);
    return tool !== undefined && this.#borrow(tool);
  }

  // GSD's workflows switch off every tool but their own, and its evidence and recovery know only `bash` and `edit`.
  // So those two show the rows: they replay a call that has a row's id, and serve every other call as before.
  #borrow(tool: Tool & { execute?: Execute }): boolean {
    if (this.#borrowed.has(tool)) return true;
    const execute = tool.execute?.bind(tool);
    if (!execute) return false;
    tool.execute = (...call) => (isRow(call[0]) ? this.#replay(call[0], call[3]) : execute(...call));
    this.#borrowed.add(tool);
    return true;
  }

  async #replay(id: string, onUpdate?: (output: RowOutput) => void): Promise<RowOutput> {
    const replay = this.replays.get(id);
    if (!replay) throw new Error('This call only shows what Codex did, and its turn is over.');
    return replay(onUpdate);
  }
}
