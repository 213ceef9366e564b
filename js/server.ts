// A warm `codex app-server` and its threads.
import type { Callbacks } from './callback.js';
import { interactiveCalls, text } from './interactive.js';
import { native } from './native.js';
import { encode, processFacts } from './options.js';
import { runTurn, streamTurn, type TurnHandle } from './turn.js';
import type { CodexServer, CodexThread, ReviewResult, ServerOptions, TurnInput } from './types.js';

interface Addon {
  startServer(options: string, callbacks: Callbacks): Promise<ServerHandle>;
}

interface ServerHandle {
  startTurn(options: string, prompt: string | undefined, callbacks: Callbacks): TurnHandle;
  openThread(options: string, callbacks: Callbacks): Promise<ThreadHandle>;
  close(): Promise<void>;
}

interface ThreadHandle {
  id(): string;
  startTurn(input: string, prompt: string | undefined): TurnHandle;
  steer(text: string): Promise<void>;
  compact(options: string): TurnHandle;
  review(target: string, options: string): TurnHandle;
  revert(turnId: string): Promise<void>;
  fork(options: string): Promise<ThreadHandle>;
  close(): Promise<void>;
}

/** Starts one Codex process for many threads and turns. While idle, it does not keep Node alive. */
export async function startCodexServer(options: ServerOptions = {}): Promise<CodexServer> {
  const { json, callbacks } = encode(options, processFacts());
  return serverOf(await native<Addon>().startServer(json, callbacks()));
}

function serverOf(handle: ServerHandle): CodexServer {
  const start = (options: TurnInput) => (): TurnHandle => {
    const { json, prompt, callbacks } = encode(options);
    return handle.startTurn(json, prompt, callbacks());
  };
  const close = (): Promise<void> => handle.close();
  return {
    ...interactiveCalls(handle),
    runTurn: (options, onEvent) => runTurn(options, onEvent, start(options)),
    streamTurn: (options) => streamTurn(options, start(options)),
    async openThread(options = {}) {
      const { json, callbacks } = encode(options);
      return threadOf(await handle.openThread(json, callbacks()));
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function threadOf(handle: ThreadHandle): CodexThread {
  const start = (input: TurnInput) => (): TurnHandle => {
    const { json, prompt } = encode(input);
    return handle.startTurn(json, prompt);
  };
  const close = (): Promise<void> => handle.close();
  return {
    get id() {
      return handle.id();
    },
    runTurn: (input, onEvent) => runTurn(input, onEvent, start(input)),
    streamTurn: (input) => streamTurn(input, start(input)),
    steer: async (message) => handle.steer(text(message, 'The text to steer with')),
    compact: (limits = {}, onEvent) => runTurn(limits, onEvent, () => handle.compact(encode(limits).json)),
    async review(target, limits = {}, onEvent) {
      const result = await runTurn(limits, onEvent, () => handle.review(encode({ target }).json, encode(limits).json));
      // A cancelled review has found nothing.
      return { findings: [], explanation: '', ...result } satisfies ReviewResult;
    },
    revert: async (turnId) => handle.revert(text(turnId, "The turn's id")),
    fork: async (options = {}) => threadOf(await handle.fork(encode(options).json)),
    close,
    [Symbol.asyncDispose]: close,
  };
}
