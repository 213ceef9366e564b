// A call's settings as the options of a thread and its turn.
import type { LanguageModelV4CallOptions, SharedV4Warning } from '@ai-sdk/provider';
import type { ServerOptions, ThreadOptions, Tool, TurnInput } from 'codex-host';

import { type HistoryItem, readMessages } from './messages.js';

export interface Settings {
  thread: ThreadOptions;
  history: HistoryItem[];
  input: TurnInput;
  /** The SDK's own tools, which the SDK runs. */
  sdkTools: Pick<Tool, 'name' | 'description' | 'inputSchema'>[];
  warnings: SharedV4Warning[];
}

const NO_SUCH_SETTING = [
  'temperature',
  'topP',
  'topK',
  'presencePenalty',
  'frequencyPenalty',
  'stopSequences',
  'seed',
] as const;

/** Options that come from the call itself. */
const FROM_THE_CALL = ['prompt', 'images', 'outputSchema', 'signal', 'tools'];

export function readSettings(defaults: ServerOptions, call: LanguageModelV4CallOptions): Settings {
  const given = (call.providerOptions?.codex ?? {}) as ThreadOptions & Partial<TurnInput>;
  const misplaced = FROM_THE_CALL.find((name) => name in given);
  if (misplaced) throw new TypeError(`providerOptions.codex cannot set \`${misplaced}\`. Use the SDK's own settings`);
  // The core refuses whatever else is no option of a thread.
  const { timeouts, budget, activityLog, ...thread } = given;
  const { system, history, prompt, images } = readMessages(call.prompt, thread.threadId !== undefined);

  const instructions = [thread.instructions ?? defaults.instructions, ...system];
  const format = call.responseFormat?.type === 'json' ? call.responseFormat : undefined;
  if (format && !format.schema) instructions.push('Your final message must be JSON and nothing else.');
  if (format?.name) instructions.push(`The JSON of your final message is called: ${format.name}`);
  if (format?.description) instructions.push(`The JSON of your final message is for: ${format.description}`);

  const effort = call.reasoning === 'provider-default' ? undefined : call.reasoning;
  const tools = call.toolChoice?.type === 'none' ? [] : (call.tools ?? []);
  const lent = [...(defaults.tools ?? []), ...tools].map((tool) => tool.name);
  const namespace = asCodexSpells(`mcp__${thread.toolNamespace ?? defaults.toolNamespace ?? 'host_tools'}`);
  const sdkTools = tools
    .filter((tool) => tool.type === 'function')
    .map(({ name, description, inputSchema }) => ({ name, description: description ?? name, inputSchema }));
  if (sdkTools.length > 0) {
    // A script would go on without the call's result.
    const outsideScripts = `features.code_mode.direct_only_tool_namespaces=${JSON.stringify([namespace])}`;
    thread.configOverrides = [outsideScripts, ...(thread.configOverrides ?? defaults.configOverrides ?? [])];
  }
  return {
    thread: {
      model: defaults.model,
      reasoningEffort: effort,
      ...thread,
      instructions: instructions.filter(Boolean).join('\n\n') || undefined,
    },
    history: history.map((item) => asTheModelCalls(item, lent, namespace)),
    input: { prompt, images, outputSchema: format?.schema, timeouts, budget, activityLog },
    sdkTools,
    warnings: warningsOf(call),
  };
}

function asCodexSpells(name: string): string {
  return name.replaceAll('-', '_');
}

/** Events name a tool as the host knows it. A model copies the calls in its history, so those get its own names. */
function asTheModelCalls(item: HistoryItem, lent: string[], namespace: string): HistoryItem {
  if (item.type !== 'function_call') return item;
  if (lent.includes(item.name)) return { ...item, name: asCodexSpells(item.name), namespace };
  if (item.name !== 'Bash') return item;
  return { ...item, name: 'exec_command', arguments: JSON.stringify({ cmd: JSON.parse(item.arguments).command }) };
}

function warningsOf(call: LanguageModelV4CallOptions): SharedV4Warning[] {
  const warnings: SharedV4Warning[] = [];
  const warn = (feature: string, details?: string): number => warnings.push({ type: 'unsupported', feature, details });

  for (const name of NO_SUCH_SETTING) {
    if (call[name] !== undefined) warn(name);
  }
  if (call.maxOutputTokens !== undefined) {
    warn('maxOutputTokens', 'Use providerOptions.codex.budget, or `models` in createCodex.');
  }
  // The SDK adds its own user agent to every call.
  if (Object.keys(call.headers ?? {}).some((name) => name.toLowerCase() !== 'user-agent')) {
    warn('headers', "Use a provider's `http_headers` in createCodex.");
  }
  if (call.toolChoice?.type === 'required' || call.toolChoice?.type === 'tool') {
    warn('toolChoice', 'Codex cannot be made to call a tool.');
  }
  if (call.toolChoice?.type === 'none') {
    warnings.push({ type: 'compatibility', feature: 'toolChoice', details: 'Codex keeps its own tools.' });
  }
  for (const tool of call.tools ?? []) {
    if (tool.type === 'provider') warn(`provider-defined tool ${tool.id}`);
    if (tool.type === 'function' && tool.inputExamples) warn(`inputExamples of the tool ${tool.name}`);
    if (tool.type === 'function' && tool.strict) warn(`strict mode of the tool ${tool.name}`);
  }
  return warnings;
}
