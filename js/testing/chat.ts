// A scripted model behind Chat Completions.
import { randomUUID } from 'node:crypto';

import {
  deltasOf,
  demand,
  demandObjectSchema,
  demandOnly,
  type Exchange,
  isSpeech,
  type Model,
  plainCall,
  sign,
  textOf,
} from './model.js';
import { checkFormat, type Format } from './strict.js';

/** One message of a Chat Completions request. */
export interface ChatMessage {
  role: string;
  content?: string | { type: string; [field: string]: unknown }[] | null;
  tool_calls?: {
    id: string;
    function: { name: string; arguments: string };
    extra_content?: { google?: { thought_signature?: string } };
  }[];
  tool_call_id?: string;
  [field: string]: unknown;
}

/** The body of a Chat Completions request. */
export interface ChatBody {
  model: string;
  messages: ChatMessage[];
  tools?: { type: string; function?: { name: string; parameters?: Record<string, unknown> } }[];
  stream_options?: { include_usage?: boolean };
  [field: string]: unknown;
}

const NAME = /^[\w-]{1,64}$/;
const FIELDS = ['model', 'messages', 'stream', 'stream_options', 'tools', 'tool_choice', 'parallel_tool_calls'];
const SETTINGS = ['reasoning_effort', 'response_format', 'max_tokens', 'max_completion_tokens', 'service_tier'];

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function checkTools({ tools, tool_choice, parallel_tool_calls }: ChatBody): void {
  demand(tools?.length !== 0, "'tools' must not be empty.");
  demand(tools || (tool_choice ?? parallel_tool_calls) === undefined, "Only allowed when 'tools' are specified.");
  const names = new Set<string>();
  for (const [index, { type, function: declared }] of (tools ?? []).entries()) {
    demand(type === 'function' && declared, `tools[${index}].type: Input should be 'function'`);
    demand(NAME.test(declared.name) && !names.has(declared.name), `Invalid 'tools[${index}].function.name'.`);
    demandObjectSchema(declared.parameters, `tools[${index}].function.parameters`);
    names.add(declared.name);
  }
}

function checkMessages(messages: ChatMessage[]): void {
  const unanswered = new Set<string>();
  for (const [index, { role, content, tool_calls: calls = [], tool_call_id: answered = '' }] of messages.entries()) {
    const roles = index === 0 ? ['system', 'user'] : ['user', 'assistant', 'tool'];
    demand(roles.includes(role), `'messages[${index}].role' does not support '${role}' here.`);
    if (role === 'tool') {
      demand(unanswered.delete(answered), `messages[${index}] must be a response to a preceding 'tool_calls'.`);
      demand(typeof content === 'string', `messages[${index}].content must be a string.`);
      continue;
    }
    demand(unanswered.size === 0, `No tool output found for tool call ${[...unanswered].join()}.`);
    demand(content?.length || calls.length > 0, `messages[${index}] is empty.`);
    for (const { id, function: called } of calls) {
      demand(id.length <= 40, `messages[${index}]: a call's id is longer than 40 characters.`);
      demand(NAME.test(called.name), `messages[${index}]: a call's name does not match the pattern.`);
      demand(isJson(called.arguments), `messages[${index}]: a call's arguments are not JSON.`);
      unanswered.add(id);
    }
  }
  demand(unanswered.size === 0, `No tool output found for tool call ${[...unanswered].join()}.`);
}

/** From gpt-5.4 on, tools and reasoning go together only on Responses. From gpt-5.6 on, a model reasons unasked. */
function checkOpenAi({ model, tools, reasoning_effort: effort }: ChatBody): void {
  const version = Number(/^gpt-(\d+(\.\d)?)/.exec(model)?.[1] ?? 0);
  const reasons = effort === undefined ? version >= 5.6 : version >= 5.4 && effort !== 'none';
  const refusal = `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions.`;
  demand(!tools || !reasons, `${refusal} Please use /v1/responses instead.`);
}

function checkVendor({ body, vendor, secret }: Exchange<ChatBody>): void {
  const { messages } = body;
  if (vendor === 'openai') checkOpenAi(body);
  for (const [index, message] of messages.entries()) {
    const calls = message.tool_calls ?? [];
    if (vendor === 'deepseek') {
      const hasImage = Array.isArray(message.content) && message.content.some(({ type }) => type !== 'text');
      demand(!hasImage, `messages[${index}]: unknown variant \`image_url\`, expected \`text\``);
      const hasReasoning = calls.length === 0 || typeof message.reasoning_content === 'string';
      demand(hasReasoning, 'The `reasoning_content` in the thinking mode must be passed back to the API.');
    } else if (vendor === 'mistral') {
      const follows = messages[index - 1]?.role;
      demand(message.role !== 'user' || follows !== 'tool', "Unexpected role 'user' after role 'tool'");
      const id = calls.find((call) => !/^[a-z\d]{9}$/i.test(call.id))?.id;
      demand(id === undefined, `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`);
    } else if (vendor === 'gemini' && calls[0]) {
      const signature = calls[0].extra_content?.google?.thought_signature;
      demand(signature, 'Function call is missing a thought_signature in functionCall parts.');
      const known = [sign(secret, calls[0].function.name), 'skip_thought_signature_validator'];
      demand(known.includes(signature), 'Corrupted thought signature.');
    }
  }
  demand(vendor !== 'mistral' || messages.at(-1)?.role !== 'assistant', 'Expected last role User or Tool.');
  demand(vendor !== 'deepseek' || !body.response_format, 'This response_format type is unavailable now');
}

export const chat: Model<ChatBody> = {
  path: /\/chat\/completions(\?|$)/,

  check(exchange) {
    const { body } = exchange;
    demandOnly(body, [...FIELDS, ...SETTINGS], '');
    const isLimitRight = !/^(gpt-[5-9]|o\d)/.test(body.model) || body.max_tokens === undefined;
    demand(isLimitRight, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.");
    checkFormat((body.response_format as { json_schema?: Format } | undefined)?.json_schema);
    checkTools(body);
    checkMessages(body.messages);
    checkVendor(exchange);
  },

  reply({ body, vendor, secret }, items, usage) {
    const head = { id: `chatcmpl-${randomUUID()}`, object: 'chat.completion.chunk', created: 1, model: body.model };
    const frame = (fields: object): string => `data: ${JSON.stringify({ ...head, ...fields })}\n\n`;
    const choice = (delta: object, finish_reason: string | null = null): string =>
      frame({ choices: [{ index: 0, delta, finish_reason }] });

    const speech = items.filter(isSpeech).flatMap((item) => {
      const field = item.type === 'message' ? 'content' : 'reasoning_content';
      return deltasOf(textOf(item)).map((text) => choice({ [field]: text }));
    });
    const calls = items.filter((item) => !isSpeech(item)).map(plainCall);
    const calling = calls.flatMap(({ id, name, arguments: args }, index) => {
      const isSigned = vendor === 'gemini' && index === 0;
      const extra_content = isSigned ? { google: { thought_signature: sign(secret, name) } } : undefined;
      const start = { index, id, type: 'function', function: { name, arguments: '' }, extra_content };
      const rest = deltasOf(args).map((text) => ({ index, function: { arguments: text } }));
      return [start, ...rest].map((call) => choice({ tool_calls: [call] }));
    });

    const { input_tokens, input_tokens_details, output_tokens, output_tokens_details, ...more } = usage;
    const counts = {
      prompt_tokens: input_tokens,
      prompt_tokens_details: input_tokens_details,
      completion_tokens: output_tokens,
      completion_tokens_details: output_tokens_details,
      ...more,
    };
    return {
      items: [choice({ role: 'assistant' }), ...speech, ...calling],
      ending: [
        choice({}, calls.length > 0 ? 'tool_calls' : 'stop'),
        ...(body.stream_options?.include_usage ? [frame({ choices: [], usage: counts })] : []),
        'data: [DONE]\n\n',
      ],
    };
  },
};
