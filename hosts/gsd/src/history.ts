// Whether a Codex thread still matches the host's history, and the prompt that brings it up to date.
import type { AssistantMessage, ImageContent } from '@earendil-works/pi-ai';

import { type ChatMessage, textOf } from './request.js';
import { isRow } from './rows.js';

/** Saved with each reply, so that a thread is found again after the host restarts. */
export interface ThreadMark {
  /** A forked session copies the marks, but must not share the thread. */
  sessionId?: string;
  threadId?: string;
  /** How many finished replies the history held, and the timestamp of the last. */
  replies: number;
  lastReply?: number;
  /** For an unfinished reply, the timestamp of the message that it answered. */
  answering?: number;
}

export type MarkedMessage = AssistantMessage & {
  codexThread?: ThreadMark;
  /** It was asked for after an abort, and only shows what Codex had done by then. */
  afterAbort?: true;
};

export interface Prompt {
  text: string;
  images: ImageContent[];
}

function isFinishedReply(message: ChatMessage): boolean {
  return message.role === 'assistant' && message.stopReason !== 'error' && message.stopReason !== 'aborted';
}

/** What came before a failure, or before an abort with nothing said, may never have reached the thread. */
function provesDelivery(message: ChatMessage): boolean {
  if (message.role !== 'assistant' || message.stopReason === 'error') return false;
  if ((message as MarkedMessage).afterAbort) return false;
  return message.stopReason !== 'aborted' || textOf(message.content) !== '';
}

// Only replies are counted: extensions trim old results and slip in reminders, and the hosts drop failed replies.
export function markAfter(messages: ChatMessage[], reply: AssistantMessage): ThreadMark {
  const replies = [...messages, reply].filter(isFinishedReply);
  const answering = isFinishedReply(reply) ? undefined : messages.at(-1)?.timestamp;
  return { replies: replies.length, lastReply: replies.at(-1)?.timestamp, answering };
}

/** The messages that the marked thread has yet to see, or `undefined` if the history has gone another way. */
export function unseenBy(mark: ThreadMark, messages: ChatMessage[]): ChatMessage[] | undefined {
  const replies = messages.filter(isFinishedReply);
  if (replies.length !== mark.replies || replies.at(-1)?.timestamp !== mark.lastReply) return undefined;
  if (mark.answering !== undefined && !messages.some(({ timestamp }) => timestamp === mark.answering)) return undefined;
  const seen = messages.findLastIndex(provesDelivery);
  return messages.slice(seen + 1).filter((message) => message.role !== 'assistant');
}

/** The prompt for a thread that knows everything before `unseen`. It has its own commands' results already. */
export function promptToResume(unseen: ChatMessage[]): Prompt {
  return promptForNew(unseen.filter((message) => message.role !== 'toolResult' || !isRow(message.toolCallId)));
}

/** The prompt for a new thread: the user's last words as they are, after a transcript of the rest. */
export function promptForNew(messages: ChatMessage[]): Prompt {
  const cut = messages.findLastIndex((message) => message.role !== 'user') + 1;
  const earlier = messages.slice(0, cut).map(transcribe).filter(Boolean);
  const transcript =
    earlier.length > 0 ? [`The conversation so far:\n<history>\n${earlier.join('\n')}\n</history>`] : [];
  const latest = messages.slice(cut).map(({ content }) => textOf(content));
  const images = messages.flatMap(({ role, content }) =>
    role === 'assistant' || typeof content === 'string' ? [] : content.filter((block) => block.type === 'image'),
  );
  return { text: [...transcript, latest.join('\n\n') || 'Continue.'].join('\n\n'), images };
}

function transcribe(message: ChatMessage): string {
  const text = textOf(message.content);
  if (message.role === 'user') return `<user>\n${text}\n</user>`;
  if (message.role === 'toolResult') {
    return `<tool_result name="${message.toolName}"${message.isError ? ' failed="true"' : ''}>\n${text}\n</tool_result>`;
  }
  if (message.stopReason === 'error') return '';
  const calls = message.content
    .filter((block) => block.type === 'toolCall')
    .map((call) => `<tool_call name="${call.name}">${JSON.stringify(call.arguments)}</tool_call>`);
  const said = [text, ...calls].filter(Boolean).join('\n');
  return said && `<assistant>\n${said}\n</assistant>`;
}
