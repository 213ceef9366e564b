// Runs a conversation's turns: on the warm server, or each as its own `codex exec`.
import type { CodexServer, CodexThread, ThreadOptions, TurnEvent, TurnInput, TurnResult } from 'codex-host';

import { core } from './core.js';
import type { Failure } from './errors.js';
import type { Settings } from './settings.js';
import { MODEL_VARIABLES } from './shell.js';
import type { Services } from './turn.js';

/** The one `codex app-server` of this host, started when it is first needed. */
export class WarmServer {
  #server?: Promise<CodexServer>;

  constructor(private readonly settings: Settings) {}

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

interface OpenThread {
  thread: CodexThread;
  options: ThreadOptions;
  /** A turn has left a command running, such as a dev server. */
  hasBackground?: boolean;
}

export class Transport {
  #open?: OpenThread;

  constructor(private readonly services: Services) {}

  async run(options: ThreadOptions, input: TurnInput, onEvent: (event: TurnEvent) => void): Promise<TurnResult> {
    const { transport, codex } = this.services.settings;
    if (transport === 'exec') return core().runCodexTurn({ ...codex, ...options, ...input, transport }, onEvent);
    try {
      const open = await this.#thread(options);
      onEvent({ type: 'thread_started', threadId: open.thread.id });
      const { model, reasoningEffort, instructions } = options;
      return await open.thread.runTurn({ ...input, model, reasoningEffort, instructions }, (event) => {
        if (event.type === 'tool_result' && event.result.kind === 'running') open.hasBackground = true;
        onEvent(event);
      });
    } catch (error) {
      // The user may have to fix a setting, which a loaded thread would not see.
      if (!(error as Failure).retryable) await this.#replace();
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

  async #replace(): Promise<void> {
    if (this.#open?.hasBackground)
      this.services.host.notify('Codex: any command that was left running has been ended.');
    await this.close();
  }

  /** A loaded thread keeps its settings, so new ones mean loading it again. */
  async #thread(options: ThreadOptions): Promise<OpenThread> {
    const open = this.#open;
    if (open && open.thread.id === options.threadId && this.#serves(open, options)) return open;
    await this.#replace();
    const thread = await (await this.services.server.get()).openThread(options);
    return (this.#open = { thread, options });
  }

  /** Loading it again would end a dev server. That is not worth it for a hidden tool, a model's name or instructions. */
  #serves({ options: loaded, hasBackground }: OpenThread, wanted: ThreadOptions): boolean {
    // A compaction starts from the instructions that the thread was loaded with.
    if (!hasBackground && loaded.instructions !== wanted.instructions) return false;
    const ignored = hasBackground ? MODEL_VARIABLES : [];
    const tools = loaded.tools?.filter(
      ({ name }) => !hasBackground || wanted.tools?.some((tool) => tool.name === name),
    );
    return this.#fixedPart({ ...loaded, tools }, ignored) === this.#fixedPart(wanted, ignored);
  }

  /** The options that a turn cannot change, as text. */
  #fixedPart(options: ThreadOptions, ignoredVariables: string[]): string {
    const { model = '', models, reasoningEffort, env = {} } = options;
    // Any other model is described to Codex as the thread is loaded.
    const isBuiltIn = !models?.[model] && this.services.status.models.some(({ id }) => id === model);
    return JSON.stringify({
      ...options,
      threadId: undefined,
      instructions: undefined,
      model: isBuiltIn || model,
      reasoningEffort: reasoningEffort !== undefined,
      onApproval: options.onApproval !== undefined,
      env: Object.entries(env).filter(([name]) => !ignoredVariables.includes(name)),
    });
  }
}
