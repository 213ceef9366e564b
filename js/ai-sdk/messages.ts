// The SDK's messages as a thread's history and a turn's prompt.
import type {
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4TextPart,
  LanguageModelV4ToolResultOutput,
} from '@ai-sdk/provider';
import { CodexError } from 'codex-host';

type Content = { type: 'input_text'; text: string } | { type: 'input_image'; image_url: string };

/** An input item of the Responses API. */
export type HistoryItem =
  | { type: 'message'; role: 'user'; content: Content[] }
  | { type: 'message'; role: 'assistant'; content: { type: 'output_text'; text: string }[] }
  | { type: 'function_call'; call_id: string; name: string; namespace?: string; arguments: string }
  | { type: 'function_call_output'; call_id: string; output: string | Content[] };

interface Conversation {
  system: string[];
  history: HistoryItem[];
  prompt: string;
  images: Uint8Array[];
}

// A turn needs words, also when the last message is a tool's result or only an image.
const GO_ON = 'Continue.';
const LOOK = 'See the image.';

export function readMessages(messages: LanguageModelV4Message[], isResumed: boolean): Conversation {
  const system = messages.flatMap((message) => (message.role === 'system' ? [message.content] : []));
  const promptStart = messages.findLastIndex(({ role }) => role === 'assistant' || role === 'tool') + 1;
  const earlier = messages.slice(0, promptStart);
  const history = (isResumed ? lastToolStep(earlier) : earlier).flatMap(itemsOf);

  const asked = messages.slice(promptStart).flatMap((message) => (message.role === 'user' ? message.content : []));
  const content = asked.map(contentOf);
  const texts = content.flatMap((part) => (part.type === 'input_text' ? [part.text] : []));
  const urls = content.flatMap((part) => (part.type === 'input_image' ? [part.image_url] : []));
  const images = urls.map((url) => Buffer.from(url.slice(url.indexOf(',') + 1), 'base64'));
  const prompt = asked.length === 0 ? GO_ON : texts.join('\n\n');
  return { system, history, prompt: images.length > 0 && !prompt.trim() ? LOOK : prompt, images };
}

/** A resumed thread has all of the conversation but what the SDK's tools have answered since. */
function lastToolStep(messages: LanguageModelV4Message[]): LanguageModelV4Message[] {
  const place = messages.findLastIndex(({ role }) => role === 'assistant');
  const last = messages[place];
  if (last?.role !== 'assistant') return [];
  const calls = last.content.filter((part) => part.type === 'tool-call' && !part.providerExecuted);
  return [{ ...last, content: calls }, ...messages.slice(place + 1)];
}

function itemsOf(message: LanguageModelV4Message): HistoryItem[] {
  if (message.role === 'system') return [];
  if (message.role === 'user') return [{ type: 'message', role: 'user', content: message.content.map(contentOf) }];
  return message.content.flatMap((part): HistoryItem[] => {
    switch (part.type) {
      case 'text':
        if (!part.text || part.providerOptions?.codex?.abandoned) return [];
        return [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: part.text }] }];
      case 'file':
        return [{ type: 'message', role: 'user', content: [contentOf(part)] }];
      case 'tool-call': {
        const call = { call_id: part.toolCallId, name: part.toolName, arguments: JSON.stringify(part.input ?? {}) };
        return [{ type: 'function_call', ...call }];
      }
      case 'tool-result':
        return [{ type: 'function_call_output', call_id: part.toolCallId, output: outputOf(part.output) }];
      default:
        // A model takes back reasoning only in its own encrypted form.
        return [];
    }
  });
}

function outputOf(output: LanguageModelV4ToolResultOutput): string | Content[] {
  switch (output.type) {
    case 'text':
      return output.value;
    case 'error-text':
      return `Error: ${output.value}`;
    case 'json':
      return JSON.stringify(output.value);
    case 'error-json':
      return `Error: ${JSON.stringify(output.value)}`;
    case 'execution-denied':
      return `The call was denied. ${output.reason ?? ''}`;
    case 'content':
      return output.value.flatMap((part) => (part.type === 'custom' ? [] : [contentOf(part)]));
  }
}

function contentOf(part: LanguageModelV4TextPart | LanguageModelV4FilePart): Content {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  const { data, mediaType, filename } = part;
  const document = (text: string): Content => ({ type: 'input_text', text: filename ? `${filename}:\n${text}` : text });
  if (data.type === 'text') return document(data.text);
  if (data.type === 'data') {
    const bytes = typeof data.data === 'string' ? Buffer.from(data.data, 'base64') : Buffer.from(data.data);
    if (/^(text|application\/json)\b/.test(mediaType)) return document(new TextDecoder().decode(bytes));
    if (mediaType.startsWith('image')) {
      return { type: 'input_image', image_url: `data:${mediaType};base64,${bytes.toString('base64')}` };
    }
  }
  const what = data.type === 'data' ? `a file of type ${mediaType}` : `a file by ${data.type}`;
  const message = `Codex cannot be sent ${what}. Send an image or text, or save the file in \`cwd\` and name it.`;
  throw new CodexError(message, { category: 'config', code: 'invalid_input' });
}
