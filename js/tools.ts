// The one handler that runs all of the host's tools.
import type { Handler } from './callback.js';
import { isStandard, parse, type StandardSchema } from './schema.js';
import type { McpToolResult, Tool, ToolCall, ToolOf } from './types.js';

export function toolHandler(tools: Tool[]): Handler<[id: string, name: string, args: unknown]> {
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  return async ([toolCallId, name, args], call) => {
    const toolCall: ToolCall = {
      toolCallId,
      get signal() {
        return call.signal;
      },
    };
    const tool = byName.get(name);
    if (isStandard(tool?.inputSchema)) {
      args = await parseArguments(name, tool.inputSchema, args);
      // An asynchronous check may have outlasted the turn.
      call.signal.throwIfAborted();
    }
    return textIfPlain(await tool?.execute(args, toolCall));
  };
}

/** Gives a tool that stands by itself the argument types of its schema. One written inside `tools` has them already. */
export function defineTool<Schema extends object>(tool: ToolOf<Schema>): ToolOf<Schema> {
  return tool;
}

/** The error tells the model how to repair its call, in the words that Rust has for a JSON Schema. */
async function parseArguments(name: string, schema: StandardSchema, args: unknown): Promise<unknown> {
  const { value, problems } = await parse(schema, args);
  if (!problems) return value;
  const lines = problems.map(({ path, message }) => `- arguments${path}: ${message}\n`).join('');
  throw new Error(
    `Invalid arguments for ${name}:\n${lines}The tool did not run. Correct the arguments and call it again.`,
  );
}

/** Text crosses into Rust without being escaped as JSON. */
function textIfPlain(result: string | McpToolResult | undefined): string | McpToolResult | undefined {
  if (typeof result === 'string') return result;
  const block = Array.isArray(result?.content) && result.content.length === 1 ? result.content[0] : undefined;
  const isPlain = block?.type === 'text' && Object.keys(block).length === 2 && Object.keys(result ?? {}).length === 1;
  return isPlain && typeof block.text === 'string' ? block.text : result;
}
