// A warm `codex app-server` and its threads.
import type { Callbacks } from './callback.js';
import { interactiveCalls, text } from './interactive.js';
import { native } from './native.js';
import { encode, processFacts } from './options.js';
import { runTurn, streamTurn, type Start, type TurnHandle } from './turn.js';
import type {
  CodexServer,
  CodexThread,
  InputSchemas,
  ReviewResult,
  ServerOptions,
  TurnResult,
  WithTools,
} from './types.js';

interface Addon {
  startServer(options: string, callbacks: Callbacks): Promise<ServerHandle>;
}

interface ServerHandle {
  startTurn(options: string, prompt: string | undefined, callbacks: Callbacks, callerId: number): TurnHandle;
  openThread(options: string, callbacks: Callbacks): Promise<ThreadHandle>;
  close(): Promise<void>;
}

interface ThreadHandle {
  id(): string;
  startTurn(input: string, prompt: string | undefined, callbacks: Callbacks, callerId: number): TurnHandle;
  steer(text: string): Promise<void>;
  compact(options: string, callerId: number): TurnHandle;
  review(target: string, options: string, callerId: number): TurnHandle;
  revert(turnId: string): Promise<void>;
  fork(options: string): Promise<ThreadHandle>;
  close(): Promise<void>;
}

/** Starts one Codex process for many threads and turns. While idle, it does not keep Node alive. */
export async function startCodexServer<Inputs extends InputSchemas = object[]>(
  options: WithTools<ServerOptions, Inputs> = {},
): Promise<CodexServer> {
  const { json, callbacks } = encode(options, processFacts());
  return serverOf(await native<Addon>().startServer(json, callbacks()));
}

function startOn(handle: ServerHandle | ThreadHandle, options: object): Start {
  return (callerId) => {
    const { json, prompt, callbacks } = encode(options);
    return handle.startTurn(json, prompt, callbacks(), callerId);
  };
}

function serverOf(handle: ServerHandle): CodexServer {
  const close = (): Promise<void> => handle.close();
  return {
    ...interactiveCalls(handle),
    runTurn: (options, onEvent) => runTurn(options, onEvent, startOn(handle, options)),
    streamTurn: (options) => streamTurn(options, startOn(handle, options)),
    async openThread(options = {}) {
      const { json, callbacks } = encode(options);
      return threadOf(await handle.openThread(json, callbacks()));
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function threadOf(handle: ThreadHandle): CodexThread {
  const close = (): Promise<void> => handle.close();
  return {
    get id() {
      return handle.id();
    },
    runTurn: (input, onEvent) => runTurn(input, onEvent, startOn(handle, input)),
    streamTurn: (input) => streamTurn(input, startOn(handle, input)),
    steer: async (message) => handle.steer(text(message, 'The text to steer with')),
    compact: (limits = {}, onEvent) =>
      runTurn(limits, onEvent, (callerId) => handle.compact(encode(limits).json, callerId)),
    async review(target, limits = {}, onEvent) {
      const start: Start = (callerId) => handle.review(encode({ target }).json, encode(limits).json, callerId);
      const result = await runTurn<TurnResult>(limits, onEvent, start);
      // A cancelled review has found nothing.
      return { findings: [], explanation: '', ...result } satisfies ReviewResult;
    },
    revert: async (turnId) => handle.revert(text(turnId, "The turn's id")),
    fork: async (options = {}) => threadOf(await handle.fork(encode(options).json)),
    close,
    [Symbol.asyncDispose]: close,
  };
}
