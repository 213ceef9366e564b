// A warm `codex app-server` and its threads.
import { isDeepStrictEqual } from 'node:util';

import { rethrow, toJson } from './json.js';
import { native } from './native.js';
import { checked, codexFields, inputFields, threadFields } from './options.js';
import type { HostCallback } from './tools.js';
import { runTurn, streamTurn, type TurnHandle } from './turn.js';
import type { CodexServer, CodexThread, ServerOptions, ThreadOptions, TurnInput } from './types.js';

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
export async function startCodexServer(options: ServerOptions = {}): Promise<CodexServer> {
  try {
    return serverOf(await native<Addon>().startServer(toJson(codexFields(checked(options)))), options);
  } catch (error) {
    rethrow(error);
  }
}

function serverOf(handle: ServerHandle, defaults: ServerOptions): CodexServer {
  const withDefaults = (options: ThreadOptions): ThreadOptions => {
    const given = Object.entries(checked(options)).filter(([, value]) => value !== undefined);
    return { ...defaults, env: undefined, threadId: undefined, ...Object.fromEntries(given) };
  };
  const start = (options: ThreadOptions & TurnInput) => (): TurnHandle => {
    const [thread, host] = threadFields(withDefaults(options));
    return handle.startTurn(toJson({ ...thread, ...inputFields(options) }), options.prompt, host);
  };
  const close = (): Promise<void> => handle.close();
  return {
    runTurn: (options, onEvent) => runTurn(options, onEvent, start(options)),
    streamTurn: (options) => streamTurn(options, start(options)),
    async openThread(options = {}) {
      const opened = withDefaults(options);
      const [thread, host] = threadFields(opened);
      return threadOf(await handle.openThread(toJson(thread), host).catch(rethrow), opened);
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

/** A turn that named other ones of these would run without them. */
const FIXED_BY_THE_THREAD = ['providers', 'model', 'sandbox', 'protectedPaths', 'guard', 'tools'] as const;

function threadOf(handle: ThreadHandle, opened: ThreadOptions): CodexThread {
  const start = (input: TurnInput & ThreadOptions) => (): TurnHandle => {
    const json = toJson(inputFields(checked(input)));
    const changed = FIXED_BY_THE_THREAD.find(
      (name) => input[name] !== undefined && !isDeepStrictEqual(input[name], opened[name]),
    );
    if (changed) throw new TypeError(`The option \`${changed}\` belongs to the thread. Give it to openThread`);
    return handle.startTurn(json, input.prompt);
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
      await handle.steer(text).catch(rethrow);
    },
    fork: () => handle.fork().then((fork) => threadOf(fork, opened), rethrow),
    close,
    [Symbol.asyncDispose]: close,
  };
}
