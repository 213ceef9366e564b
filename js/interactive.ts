// A server's calls about history and the account, and `server.request`.
import { toJson } from './json.js';
import { native } from './native.js';
import { encode } from './options.js';
import type { Account, CodexAccount, CodexHistory, CodexServer, LoginOptions, ThreadSummary } from './types.js';

/** Each gives JSON. */
interface ServerCalls {
  listThreads(filter: string, cursor: string | null): Promise<string>;
  readThread(id: string): Promise<string>;
  renameThread(id: string, name: string): Promise<string>;
  archiveThread(id: string): Promise<string>;
  unarchiveThread(id: string): Promise<string>;
  deleteThread(id: string): Promise<string>;
  account(): Promise<string>;
  login(options: string): Promise<LoginHandle | null>;
  logout(): Promise<string>;
  quota(): Promise<string>;
  request(method: string, params: string): Promise<string>;
}

interface LoginHandle {
  prompt(): string;
  completed(): Promise<void>;
  cancel(): void;
}

export function interactiveCalls(server: object): CodexHistory & CodexAccount & Pick<CodexServer, 'request'> {
  const calls = new (native<{ ServerCalls: new (server: object) => ServerCalls }>().ServerCalls)(server);
  const idOf = (id: string): string => text(id, "A thread's id");
  return {
    async *listThreads(filter = {}) {
      const { json } = encode(filter);
      let cursor: string | null = null;
      do {
        const page: { threads: ThreadSummary[]; cursor: string | null } = JSON.parse(
          await calls.listThreads(json, cursor),
        );
        yield* page.threads;
        cursor = page.cursor;
      } while (cursor);
    },
    readThread: async (id) => JSON.parse(await calls.readThread(idOf(id))),
    renameThread: async (id, name) => void (await calls.renameThread(idOf(id), text(name, "A thread's name"))),
    archiveThread: async (id) => void (await calls.archiveThread(idOf(id))),
    unarchiveThread: async (id) => void (await calls.unarchiveThread(idOf(id))),
    deleteThread: async (id) => void (await calls.deleteThread(idOf(id))),
    account: async () => JSON.parse(await calls.account()) ?? undefined,
    login: (options) => login(calls, options),
    logout: async () => void (await calls.logout()),
    quota: async () => JSON.parse(await calls.quota()) ?? undefined,
    request: async (method, params = {}) => JSON.parse(await calls.request(text(method, 'The method'), toJson(params))),
  };
}

export function text(value: unknown, what: string): string {
  if (typeof value !== 'string') throw new TypeError(`${what} must be a string`);
  return value;
}

async function login(calls: ServerCalls, options: LoginOptions): Promise<Account | undefined> {
  const { onPrompt, signal, ...method } = { ...options } as Extract<LoginOptions, { onPrompt: unknown }>;
  if ((method.type === 'browser' || method.type === 'deviceCode') && typeof onPrompt !== 'function') {
    throw new TypeError('The option `onPrompt` must be a function, which shows a person where to sign in');
  }
  signal?.throwIfAborted();
  const handle = await calls.login(encode({ login: method }).json);
  if (handle) {
    const cancel = (): void => handle.cancel();
    const prompt = JSON.parse(handle.prompt());
    const completed = handle.completed();
    signal?.addEventListener('abort', cancel);
    try {
      signal?.throwIfAborted();
      // A dialog may stay open for longer than the sign-in takes, so only its failure is waited for.
      await Promise.race([completed, (async () => onPrompt(prompt))().then(() => completed)]);
      signal?.throwIfAborted();
    } finally {
      signal?.removeEventListener('abort', cancel);
      cancel();
    }
  }
  return JSON.parse(await calls.account()) ?? undefined;
}
