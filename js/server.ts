// A warm `codex app-server` and its threads.
import type { Callbacks } from './callback.js';
import { native } from './native.js';
import { encode, processFacts } from './options.js';
import { runTurn, streamTurn, type TurnHandle } from './turn.js';
import type { CodexServer, CodexThread, ServerOptions, TurnInput } from './types.js';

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
  fork(): Promise<ThreadHandle>;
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
    async steer(text) {
      if (typeof text !== 'string') throw new TypeError('The text to steer with must be a string');
      await handle.steer(text);
    },
    fork: () => handle.fork().then(threadOf),
    close,
    [Symbol.asyncDispose]: close,
  };
}
