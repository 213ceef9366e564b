// Which tools Codex is lent, and what it is told about them.
import type { Tool as HostTool } from '@earendil-works/pi-ai';
import type { McpToolResult, Tool, ToolCall } from 'codex-host';

import type { Host } from './host.js';
import { readSchema, registryTools } from './provider-api.js';
import { isRowTool } from './rows.js';

export const TOOL_NAMESPACE = 'gsd_tools';

const WRITERS = ['bash', 'powershell', 'async_bash', 'write', 'edit', 'hashline_edit'];
/** These only repeat Codex's shell and patches. */
const REPEATS = new Set([...WRITERS, 'await_job', 'cancel_job', 'read', 'hashline_read', 'grep', 'find', 'glob', 'ls']);
/** These run commands or edit code by themselves, on the host. */
const LOCAL = new Set(['bg_shell', 'gsd_exec', 'gsd_exec_search', 'lsp']);
const MCP_NAME = /^[\w-]{1,64}$/;

const TOOL_NOTE = `You are running inside another agent, whose instructions follow. Where they name its tools for running \
commands or for reading, searching, writing and editing files, use your own shell and apply_patch instead. Its other \
tools are on the MCP server "${TOOL_NAMESPACE}".`;

/** Runs the calls of the turn that is under way. */
export interface ToolRunner {
  lend(name: string, args: unknown, call: ToolCall): Promise<McpToolResult>;
  runRegistered(name: string, args: unknown, execute: () => Promise<McpToolResult | string>): Promise<McpToolResult>;
}

export function instructionsFor(systemPrompt: string): string {
  return `${TOOL_NOTE}\n\n${systemPrompt}`;
}

/** A host that has switched off all its ways to write means the model not to write. */
export function mayWrite(tools: HostTool[]): boolean {
  return tools.some(({ name }) => WRITERS.includes(name));
}

/** With an executor, the model must not run or edit the host's copy of the project in place of the far one. */
export function withoutLocalTools(tools: HostTool[]): HostTool[] {
  return tools.filter(({ name }) => !LOCAL.has(name));
}

export function lendable(tools: HostTool[], host: Host): HostTool[] {
  return tools.filter(({ name }) => isLendable(name, host));
}

/** The host's tools, then those of gsd-provider-api's registry that it has no namesake for. */
export async function toolsFor(lent: HostTool[], host: Host, runner: () => ToolRunner): Promise<Tool[]> {
  const tools = lent.map<Tool>(({ name, description, parameters }) => ({
    name,
    description,
    inputSchema: parameters,
    execute: (args, call) => runner().lend(name, args, call),
  }));
  for (const tool of registryTools()) {
    const { name, description } = tool;
    if (!isLendable(name, host) || tools.some((other) => other.name === name)) continue;
    const { json, parse } = await readSchema(tool);
    const execute: Tool['execute'] = (args, { signal }) =>
      runner().runRegistered(name, args, async () => tool.execute(await parse(args), { signal }));
    tools.push({ name, description, inputSchema: json, execute });
  }
  return tools;
}

function isLendable(name: string, host: Host): boolean {
  if (MCP_NAME.test(name)) return !REPEATS.has(name) && !isRowTool(name);
  host.warnOnce(`Codex cannot use the tool "${name}": a name must be 1 to 64 letters, digits, "_" or "-".`);
  return false;
}
