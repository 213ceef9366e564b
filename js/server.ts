// A warm `codex app-server` and its threads.
import { rethrow, toJson } from './json.js';
import { native } from './native.js';
import { checked, codexFields, inputFields, threadFields } from './options.js';
import type { HostCallback } from './tools.js';
import { runTurn, streamTurn, type TurnHandle } from './turn.js';
import type { CodexOptions, CodexServer, CodexThread, ThreadOptions, TurnInput } from './types.js';

interface Addon {
  startServer(options: string): Promise<ServerHandle>;
}

interface ServerHandle {
  startTurn(options: string, prompt: string, host?: HostCallback): TurnHandle;
  openThread(options: string, host?: HostCallback): Promise<ThreadHandle>;
  close(): Promise<void>;
}

interface ThreadHandle {
  id(): string;
  startTurn(input: string, prompt: string): TurnHandle;
  steer(text: string): Promise<void>;
  fork(): Promise<ThreadHandle>;
  close(): Promise<void>;
}

/** Starts one Codex process for many threads and turns. While idle, it does not keep Node alive. */
export async function startCodexServer(options: CodexOptions = {}): Promise<CodexServer> {
  try {
    return serverOf(await native<Addon>().startServer(toJson(codexFields(checked(options)))));
  } catch (error) {
    rethrow(error);
  }
}

function serverOf(handle: ServerHandle): CodexServer {
  const start = (options: ThreadOptions & TurnInput) => (): TurnHandle => {
    const [thread, host] = threadFields(checked(options));
    return handle.startTurn(toJson({ ...thread, ...inputFields(options) }), options.prompt, host);
  };
  const close = (): Promise<void> => handle.close();
  return {
    runTurn: (options, onEvent) => runTurn(options, onEvent, start(options)),
    streamTurn: (options) => streamTurn(options, start(options)),
    async openThread(options = {}) {
      const [thread, host] = threadFields(checked(options));
      return handle.openThread(toJson(thread), host).then(threadOf, rethrow);
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function threadOf(handle: ThreadHandle): CodexThread {
  const start = (input: TurnInput) => (): TurnHandle =>
    handle.startTurn(toJson(inputFields(checked(input))), input.prompt);
  const close = (): Promise<void> => handle.close();
  return {
    get id() {
      return handle.id();
    },
    runTurn: (input, onEvent) => runTurn(input, onEvent, start(input)),
    streamTurn: (input) => streamTurn(input, start(input)),
    async steer(text) {
      if (typeof text !== 'string') throw new TypeError('The text to steer with must be a string');
      await handle.steer(text).catch(rethrow);
    },
    fork: () => handle.fork().then(threadOf, rethrow),
    close,
    [Symbol.asyncDispose]: close,
  };
}
