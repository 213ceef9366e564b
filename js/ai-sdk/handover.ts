// Hands calls of the SDK's own tools to the SDK, which runs them between steps.
//
// The SDK may never come back with the results, so the turn ends here and the next step goes on from the messages.
import type { Tool, TurnEvent } from 'codex-host';

import type { Settings } from './settings.js';

/** How long Codex's own calls get to finish, once the SDK has one to run. */
const PATIENCE_MS = 10_000;
/** Where Codex asks the model by itself, nothing tells how many calls a reply held. It gets this long to start them. */
const UNCOUNTED_MS = 200;

export class Handover {
  readonly tools: Tool[];
  /** The calls that have passed the guard and the schema. */
  readonly ids = new Set<string>();
  readonly #ending = new AbortController();
  readonly #running = new Set<string>();
  #isReplyWhole = false;
  #openCalls?: number;
  #timer?: NodeJS.Timeout;

  constructor(tools: Settings['sdkTools']) {
    this.tools = tools.map((tool) => ({
      ...tool,
      execute: (_, { toolCallId }) => {
        this.ids.add(toolCallId);
        this.#schedule();
        return new Promise(() => {});
      },
    }));
  }

  /** Fires when the turn is to end. */
  get signal(): AbortSignal {
    return this.#ending.signal;
  }

  watch(event: TurnEvent): void {
    switch (event.type) {
      case 'reply_end':
        if (!event.isSubagent) this.#isReplyWhole = true;
        break;
      case 'usage':
        this.#isReplyWhole = false;
        break;
      case 'open_calls':
        this.#openCalls = event.count;
        break;
      case 'tool_call_start':
        this.#running.add(event.toolCallId);
        break;
      case 'tool_result':
        this.#running.delete(event.toolCallId);
        break;
      default:
        return;
    }
    if (this.ids.size > 0) this.#schedule();
  }

  /** Ends the turn once the SDK's calls are all that is left of the reply. */
  #schedule(): void {
    clearTimeout(this.#timer);
    const end = (): void => this.#ending.abort();
    // A tool may be called before its event has been read.
    const areAlone = this.#running.size === this.ids.size && [...this.ids].every((id) => this.#running.has(id));
    const isSettled = this.#isReplyWhole && areAlone;
    if (isSettled && this.#openCalls === this.ids.size) return end();
    this.#timer = setTimeout(end, isSettled && this.#openCalls === undefined ? UNCOUNTED_MS : PATIENCE_MS).unref();
  }
}
