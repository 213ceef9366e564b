// Runs a conversation's turns: on the warm server, or each as its own `codex exec`.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import type { ImageContent } from '@earendil-works/pi-ai';
import type { CodexServer, CodexThread, OnEvent, ThreadOptions, TurnInput, TurnResult } from 'codex-host';

import { core } from './core.js';
import type { Failure } from './errors.js';
import type { Settings } from './settings.js';

/** The one `codex app-server` of this host, started when it is first needed. */
export class WarmServer {
  #server?: Promise<CodexServer>;

  constructor(readonly settings: Settings) {}

  async get(): Promise<CodexServer> {
    const server = (this.#server ??= core().startCodexServer(this.settings.codex));
    server.catch(() => (this.#server = undefined));
    return server;
  }

  async close(): Promise<void> {
    const server = this.#server;
    this.#server = undefined;
    await (await server?.catch(() => undefined))?.close();
  }
}

export class Transport {
  #open?: { thread: CodexThread; settings: string };

  constructor(private readonly server: WarmServer) {}

  async run(options: ThreadOptions, input: TurnInput, onEvent: OnEvent): Promise<TurnResult> {
    const { transport, codex } = this.server.settings;
    if (transport === 'exec') return core().runCodexTurn({ ...codex, ...options, ...input, transport }, onEvent);
    try {
      const thread = await this.#thread(options);
      onEvent({ type: 'thread_started', threadId: thread.id });
      return await thread.runTurn(input, onEvent);
    } catch (error) {
      // The user may have to fix a setting, which a loaded thread would not see.
      if (!(error as Failure).retryable) await this.close();
      throw error;
    }
  }

  /** False if no running turn took the message. */
  async steer(text: string): Promise<boolean> {
    if (!this.#open) return false;
    return this.#open.thread.steer(text).then(
      () => true,
      () => false,
    );
  }

  async close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    // A thread whose server has died needs no releasing.
    await open?.thread.close().catch(() => {});
  }

  /** A loaded thread keeps its settings, so new ones mean loading it again. */
  async #thread(options: ThreadOptions): Promise<CodexThread> {
    const settings = JSON.stringify({ ...options, threadId: undefined });
    const open = this.#open;
    if (open && open.thread.id === options.threadId && open.settings === settings) return open.thread;
    await this.close();
    const thread = await (await this.server.get()).openThread(options);
    this.#open = { thread, settings };
    return thread;
  }
}

/** Codex takes images as files. They are private, and gone when `use` ends. */
export async function withImageFiles<T>(images: ImageContent[], use: (paths: string[]) => Promise<T>): Promise<T> {
  if (images.length === 0) return use([]);
  const folder = await mkdtemp(join(tmpdir(), 'codex-host-images-'));
  try {
    const save = async ({ data, mimeType }: ImageContent, index: number): Promise<string> => {
      const path = join(folder, `${index + 1}.${/^image\/(\w+)$/.exec(mimeType)?.[1] ?? 'png'}`);
      await writeFile(path, data, 'base64');
      return path;
    };
    return await use(await Promise.all(images.map(save)));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
