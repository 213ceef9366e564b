// The host's tools: their schemas, and the one handler that runs them all.
import type { Handler } from './callback.js';
import type { McpToolResult, Tool, ToolCall } from './types.js';

interface SelfConverting {
  '~standard'?: { jsonSchema?: Record<string, (options: { target: string }) => object> };
}

export function toolHandler(tools: Tool[]): Handler<[id: string, name: string, args: unknown]> {
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  return async ([toolCallId, name, args], call) => {
    const toolCall: ToolCall = {
      toolCallId,
      get signal() {
        return call.signal;
      },
    };
    return textIfPlain(await byName.get(name)?.execute(args, toolCall));
  };
}

/** A JSON Schema as it is, or what a Standard Schema such as Zod 4's converts itself to. */
export function toJsonSchema(schema: object, side: 'input' | 'output', option: string): object {
  if (typeof schema !== 'object' || schema === null) throw new TypeError(`The option \`${option}\` must be an object`);
  const standard = (schema as SelfConverting)['~standard'];
  if (!standard || '$schema' in schema) return schema;
  const converted = standard.jsonSchema?.[side]?.({ target: 'draft-2020-12' });
  if (!converted)
    throw new TypeError(`The option \`${option}\` cannot convert itself. Pass a JSON Schema, or use Zod 4.2 or later`);
  return converted;
}

/** Text crosses into Rust without being escaped as JSON. */
function textIfPlain(result: string | McpToolResult | undefined): string | McpToolResult | undefined {
  if (typeof result === 'string') return result;
  const block = Array.isArray(result?.content) && result.content.length === 1 ? result.content[0] : undefined;
  const isPlain = block?.type === 'text' && Object.keys(block).length === 2 && Object.keys(result ?? {}).length === 1;
  return isPlain && typeof block.text === 'string' ? block.text : result;
}
