// Lends the host's tools and guard to Rust, behind one callback that never throws.
import { toJson } from './json.js';
import { native } from './native.js';
import type { Guard, GuardAction, McpToolResult, Tool, ToolCall } from './types.js';

/** JSON, or a result that is only text. */
type Answer = string | { text: string };

export type HostCallback = (request: string) => void;

interface Addon {
  answer(ticket: number, text: string, isJson: boolean): void;
}

type Request =
  | { type: 'execute'; id: string; name: string; arguments: unknown }
  | { type: 'abort'; id: string }
  | { type: 'guard'; action: GuardAction };

interface SelfConverting {
  '~standard'?: { jsonSchema?: Record<string, (options: { target: string }) => object> };
}

export interface Lent {
  /** To be laid over the options that go to Rust. */
  described: { tools: object[]; isGuarded: boolean };
  callback: HostCallback;
}

export function lend(tools: Tool[] = [], guard?: Guard): Lent {
  if (!Array.isArray(tools)) throw new TypeError('The option `tools` must be an array');
  if (guard !== undefined && typeof guard !== 'function') throw new TypeError('The option `guard` must be a function');
  const described = tools.map((tool, index) => {
    if (typeof tool?.execute !== 'function')
      throw new TypeError(`The option \`tools[${index}].execute\` must be a function`);
    const inputSchema = toJsonSchema(tool.inputSchema, 'input', `tools[${index}].inputSchema`);
    return { name: tool.name, description: tool.description, inputSchema };
  });
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const running = new Map<string, AbortController>();

  async function execute(id: string, tool: Tool | undefined, args: unknown): Promise<Answer> {
    const controller = new AbortController();
    running.set(id, controller);
    // Node makes the signal on first use, and most tools never look at it.
    const call: ToolCall = {
      toolCallId: id,
      get signal() {
        return controller.signal;
      },
    };
    try {
      return toAnswer(await tool?.execute(args, call));
    } catch (error) {
      return toJson({ isError: true, content: [{ type: 'text', text: messageOf(error) }] });
    } finally {
      running.delete(id);
    }
  }

  async function ask(action: GuardAction): Promise<string> {
    try {
      return toJson({ Ok: (await guard?.(action)) ?? null });
    } catch (error) {
      return toJson({ Err: messageOf(error) });
    }
  }

  function callback(json: string): void {
    const [ticket, request] = JSON.parse(json) as [number, Request];
    if (request.type === 'abort') return running.get(request.id)?.abort();
    const answering =
      request.type === 'guard' ? ask(request.action) : execute(request.id, byName.get(request.name), request.arguments);
    void answering.then((answer) =>
      typeof answer === 'string'
        ? native<Addon>().answer(ticket, answer, true)
        : native<Addon>().answer(ticket, answer.text, false),
    );
  }

  return { described: { tools: described, isGuarded: guard !== undefined }, callback };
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

function toAnswer(result: string | McpToolResult | undefined): Answer {
  if (typeof result === 'string') return { text: result };
  const block = Array.isArray(result?.content) && result.content.length === 1 ? result.content[0] : undefined;
  const isPlain = block?.type === 'text' && Object.keys(block).length === 2 && Object.keys(result ?? {}).length === 1;
  return isPlain && typeof block.text === 'string' ? { text: block.text } : toJson(result);
}

function messageOf(thrown: unknown): string {
  try {
    return String((thrown as Partial<Error> | undefined)?.message || thrown);
  } catch {
    return 'It threw a value that cannot be shown.';
  }
}
