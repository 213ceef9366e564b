// The things that a scripted model can say and do.

/** One output item of the Responses API. */
export interface Item {
  type: string;
  id: string;
  [field: string]: unknown;
}

let serial = 0;

function nextId(prefix: string): string {
  return `${prefix}_${++serial}`;
}

/** An assistant message. */
export function say(text: string, phase?: 'commentary' | 'final_answer'): Item {
  return { type: 'message', role: 'assistant', id: nextId('msg'), phase, content: [{ type: 'output_text', text }] };
}

/** A reasoning summary. */
export function think(text: string): Item {
  return { type: 'reasoning', id: nextId('rs'), summary: [{ type: 'summary_text', text }] };
}

/** A function call, such as `call('add', { a: 1 }, { namespace: 'mcp__host_tools' })`. */
export function call(name: string, args: unknown, extra: Record<string, unknown> = {}): Item {
  const ids = { id: nextId('fc'), call_id: nextId('call') };
  return { type: 'function_call', ...ids, name, arguments: JSON.stringify(args), ...extra };
}

/** A shell command, as `gpt-5.5` and unknown models run one. */
export function shell(cmd: string, options: Record<string, unknown> = {}): Item {
  return call('exec_command', { cmd, ...options });
}

/** A patch, as `gpt-5.5` applies one. `body` is the part between the Begin and End lines. */
export function patch(body: string): Item {
  return freeform('apply_patch', `*** Begin Patch\n${body}\n*** End Patch`);
}

/** A script, which is how the default model uses tools: `code('text(await tools.exec_command({ cmd: "ls" }))')`. */
export function code(script: string): Item {
  return freeform('exec', script);
}

/** A search for deferred tools, such as those of the user's MCP servers, as `gpt-5.5` makes one. */
export function search(query: string): Item {
  const ids = { id: nextId('tsc'), call_id: nextId('call') };
  return { type: 'tool_search_call', ...ids, execution: 'client', arguments: { query } };
}

function freeform(name: string, input: string): Item {
  return { type: 'custom_tool_call', id: nextId('ctc'), call_id: nextId('call'), name, input };
}
