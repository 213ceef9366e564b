// One call of `streamSimple`, in the same shape for both hosts.
import type {
  Api,
  AssistantMessage,
  Context,
  ImageContent,
  Message,
  Model,
  SimpleStreamOptions,
  SystemMessage,
  TextContent,
  Tool,
  ToolCall,
} from '@earendil-works/pi-ai';

export type Content = (TextContent | ImageContent)[];
export type ChatMessage = Exclude<Message, SystemMessage>;

interface HookCall {
  assistantMessage: AssistantMessage;
  toolCall: ToolCall;
  args: unknown;
}

interface HookResult {
  content?: Content;
  details?: unknown;
  isError?: boolean;
}

/** Both hosts hand their agent loop's own hooks to the provider. */
export interface RequestOptions extends SimpleStreamOptions {
  beforeToolCall?(call: HookCall, signal?: AbortSignal): Promise<{ block?: boolean; reason?: string } | undefined>;
  afterToolCall?(
    call: HookCall & { result: HookResult; isError: boolean },
    signal?: AbortSignal,
  ): Promise<HookResult | undefined>;
}

export interface Request {
  model: Model<Api>;
  systemPrompt: string;
  tools: Tool[];
  messages: ChatMessage[];
  options: RequestOptions;
}

/** GSD passes the prompt and tools beside the messages; Pi passes system messages that each amend them. */
export function readRequest(model: Model<Api>, context: Context, options: RequestOptions = {}): Request {
  const prompts = [context.systemPrompt];
  const sections = new Map<string, string | null>();
  const tools = new Map(context.tools?.map((tool) => [tool.name, tool]));
  const messages: ChatMessage[] = [];
  for (const message of context.messages) {
    if (message.role !== 'system') {
      messages.push(message);
      continue;
    }
    prompts.push(textOf(message.content));
    for (const [name, text] of Object.entries(message.sections ?? {})) sections.set(name, text);
    for (const { name } of message.toolsRemoved ?? []) tools.delete(name);
    for (const tool of message.toolsAdded ?? []) tools.set(tool.name, tool);
  }
  const systemPrompt = [...prompts, ...sections.values()].filter(Boolean).join('\n\n');
  return { model, systemPrompt, tools: [...tools.values()], messages, options };
}

export function textOf(content: string | readonly { type: string; text?: unknown }[]): string {
  if (typeof content === 'string') return content;
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}
