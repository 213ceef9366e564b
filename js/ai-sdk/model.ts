// One step of the SDK as one turn, on a thread of its own.
import type {
  LanguageModelV4CallOptions,
  LanguageModelV4Content,
  LanguageModelV4FinishReason,
  LanguageModelV4GenerateResult,
  LanguageModelV4StreamResult,
  LanguageModelV4Usage,
} from '@ai-sdk/provider';
import {
  CodexError,
  type CodexServer,
  type OnEvent,
  type ServerOptions,
  type TurnResult,
  type Usage,
} from 'codex-host';

import { Handover } from './handover.js';
import { type Part, Parts } from './parts.js';
import { readSettings, type Settings } from './settings.js';

type Server = () => Promise<CodexServer>;

type Ending = Pick<LanguageModelV4GenerateResult, 'finishReason' | 'usage' | 'providerMetadata'>;

export async function generate(
  server: Server,
  defaults: ServerOptions,
  call: LanguageModelV4CallOptions,
): Promise<LanguageModelV4GenerateResult> {
  const settings = readSettings(defaults, call);
  const handover = new Handover(settings.sdkTools);
  const content: LanguageModelV4Content[] = [];
  const blocks = new Map<string, { text: string }>();

  function collect(part: Part): void {
    if (part.type === 'text-start' || part.type === 'reasoning-start') {
      const block = { type: part.type === 'text-start' ? 'text' : 'reasoning', text: '' } as const;
      blocks.set(part.id, block);
      content.push(block);
    } else if (part.type === 'text-delta' || part.type === 'reasoning-delta') {
      blocks.get(part.id)!.text += part.delta;
    } else if (part.type === 'tool-call' || part.type === 'tool-result') {
      content.push(part);
    }
  }

  const parts = new Parts(collect, handover, true);
  const outcome = await runStep(server, defaults, settings, handover, call.abortSignal, (event) => parts.push(event));
  const ending = finish(outcome, parts);
  const notices = parts.notices.map((message) => ({ type: 'other' as const, message }));
  return { ...ending, content, response: responseOf(outcome), warnings: [...settings.warnings, ...notices] };
}

export async function stream(
  server: Server,
  defaults: ServerOptions,
  call: LanguageModelV4CallOptions,
): Promise<LanguageModelV4StreamResult> {
  const settings = readSettings(defaults, call);
  const handover = new Handover(settings.sdkTools);
  const left = new AbortController();
  const signal = call.abortSignal ? AbortSignal.any([call.abortSignal, left.signal]) : left.signal;
  const queue: Part[] = [{ type: 'stream-start', warnings: settings.warnings }];
  let isOver = false;
  let wake: (() => void) | undefined;

  /** The SDK's work on a part costs far more than ours, so deltas that it has not yet read become one. */
  function send(part: Part): void {
    const last = queue.at(-1);
    if ('delta' in part && last?.type === part.type && last.id === part.id) last.delta += part.delta;
    else queue.push(part);
    wake?.();
    wake = undefined;
  }

  // The core turns a strict answer back into the schema's shape, so its deltas are not the answer.
  const parts = new Parts(send, handover, call.responseFormat?.type === 'json');

  async function run(): Promise<void> {
    try {
      const outcome = await runStep(server, defaults, settings, handover, signal, (event) => {
        if (call.includeRawChunks) send({ type: 'raw', rawValue: event });
        parts.push(event);
      });
      const ending = finish(outcome, parts);
      send({ type: 'response-metadata', ...responseOf(outcome) });
      send({ type: 'finish', ...ending });
    } catch (error) {
      const progress = error instanceof CodexError ? error : undefined;
      send({ type: 'error', error });
      send({ type: 'finish', ...endingOf(progress ?? {}, { unified: 'error', raw: progress?.code }, parts) });
    }
    isOver = true;
  }

  void run();
  const source = new ReadableStream<Part>({
    async pull(controller) {
      if (queue.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      signal.throwIfAborted();
      for (const part of queue.splice(0)) controller.enqueue(part);
      if (isOver) controller.close();
    },
    cancel: () => left.abort(),
  });
  return { stream: source };
}

/** Gives the result, or the error of a reply that reached the limit on output. */
async function runStep(
  start: Server,
  defaults: ServerOptions,
  { thread, history, input }: Settings,
  handover: Handover,
  signal: AbortSignal | undefined,
  onEvent: OnEvent,
): Promise<TurnResult | CodexError> {
  signal?.throwIfAborted();
  const server = await start();
  const hasSdkTools = handover.tools.length > 0;
  const options = hasSdkTools ? { ...thread, tools: [...(defaults.tools ?? []), ...handover.tools] } : thread;
  const turn = { ...input, signal };

  async function afterHistory(): Promise<TurnResult> {
    const opened = await server.openThread(options);
    try {
      await server.request('thread/inject_items', { threadId: opened.id, items: history });
      return await opened.runTurn(turn, onEvent);
    } finally {
      await opened.close();
    }
  }

  try {
    const result = await (history.length > 0 ? afterHistory() : server.runTurn({ ...options, ...turn }, onEvent));
    signal?.throwIfAborted();
    if (result.stopReason === 'cancel') {
      const details = { category: 'session', code: 'thread_closed', threadId: result.threadId } as const;
      throw new CodexError('The provider was closed during this call. Await its calls before close().', details);
    }
    return result;
  } catch (error) {
    if (error instanceof CodexError && error.code === 'incomplete_reply') return error;
    throw error;
  }
}

function finish(outcome: TurnResult | CodexError, parts: Parts): Ending {
  if (outcome instanceof CodexError) {
    parts.end(outcome.text ?? '');
    return endingOf(outcome, { unified: 'length', raw: outcome.code }, parts);
  }
  if (outcome.stopReason === 'tool') return endingOf(outcome, { unified: 'tool-calls', raw: undefined }, parts);
  parts.end(outcome.output === undefined ? outcome.text : JSON.stringify(outcome.output));
  return endingOf(outcome, { unified: 'stop', raw: outcome.stopReason }, parts);
}

function endingOf(outcome: Partial<TurnResult>, finishReason: LanguageModelV4FinishReason, parts: Parts): Ending {
  const { threadId, turnId, costUsd, isEstimate } = outcome;
  const codex = { threadId, turnId, costUsd, isEstimate, warnings: parts.notices };
  return { finishReason, usage: usageOf(outcome.usage), providerMetadata: { codex } };
}

function responseOf({ turnId, model }: Partial<TurnResult>): { id?: string; modelId?: string } {
  return { id: turnId, modelId: model };
}

function usageOf(usage: Usage | undefined): LanguageModelV4Usage {
  return {
    inputTokens: {
      total: usage?.inputTokens,
      noCache: usage && usage.inputTokens - usage.cacheReadTokens - usage.cacheWriteTokens,
      cacheRead: usage?.cacheReadTokens,
      cacheWrite: usage?.cacheWriteTokens,
    },
    outputTokens: {
      total: usage?.outputTokens,
      text: usage && usage.outputTokens - usage.reasoningTokens,
      reasoning: usage?.reasoningTokens,
    },
  };
}
