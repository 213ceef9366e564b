// Reads a line that transcript.ts wrote as a transcript entry. Paperclip runs this file alone, in a browser worker.
import type { TranscriptEntry } from '@paperclipai/adapter-utils' with { 'resolution-mode': 'import' };

export function parseStdoutLine(line: string, ts: string): TranscriptEntry[] {
  return [entry(line, ts) ?? { kind: line.startsWith('[paperclip]') ? 'system' : 'stdout', ts, text: line }];
}

function entry(line: string, ts: string): TranscriptEntry | undefined {
  const [, label, toolUseId = '', rest = ''] = /^([a-z]+)(?: (\d+))?: ?(.*)$/s.exec(line) ?? [];
  const text = rest.replaceAll(' ↵ ', '\n');
  switch (label) {
    case 'assistant':
    case 'thinking':
      return { kind: label, ts, text };
    case 'notice':
      return { kind: 'system', ts, text };
    case 'error':
      return { kind: 'stderr', ts, text };
    case 'session': {
      const [sessionId = '', model = ''] = text.split(' on ');
      return { kind: 'init', ts, sessionId, model };
    }
    case 'command':
      // Paperclip draws a terminal for this name.
      return { kind: 'tool_call', ts, toolUseId, name: 'command_execution', input: { command: text } };
    case 'tool': {
      const [name = ''] = text.split(' ', 1);
      return { kind: 'tool_call', ts, toolUseId, name, input: jsonOrText(text.slice(name.length + 1)) };
    }
    case 'output':
    case 'failure':
      return { kind: 'tool_result', ts, toolUseId, content: text, isError: label === 'failure' };
    case 'finished':
    case 'stopped': {
      const [inputTokens = 0, cachedTokens = 0, outputTokens = 0] = text.match(/\d+/g)?.map(Number) ?? [];
      const used = { inputTokens, cachedTokens, outputTokens, costUsd: 0 };
      const words = label === 'stopped' ? 'Stopped' : 'Completed';
      return { kind: 'result', ts, text: words, subtype: label, isError: false, errors: [], ...used };
    }
  }
}

/** A clipped or redacted input may no longer be JSON. */
function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
