// Hands calls of the SDK's own tools to the SDK, which runs them between steps.
//
// The SDK may never come back with the results, so the turn ends here and the next step goes on from the messages.
import type { Tool, TurnEvent } from 'codex-host';

import type { Settings } from './settings.js';

/** How long Codex gets to start the other calls of a whole reply. The model asks again for one that is later. */
const SIBLINGS_MS = 200;
/** How long the rest of that reply, and Codex's own calls in it, get to finish. */
const REPLY_MS = 10_000;

export class Handover {
  readonly tools: Tool[];
  /** The calls that have passed the guard and the schema. */
  readonly ids = new Set<string>();
  readonly #ending = new AbortController();
  readonly #running = new Set<string>();
  #isReplyWhole = false;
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
    if (event.type === 'reply_end' && !event.isSubagent) this.#isReplyWhole = true;
    else if (event.type === 'usage') this.#isReplyWhole = false;
    else if (event.type === 'tool_call_start') this.#running.add(event.toolCallId);
    else if (event.type === 'tool_result') this.#running.delete(event.toolCallId);
    else return;
    if (this.ids.size > 0) this.#schedule();
  }

  #schedule(): void {
    const isSettled = this.#isReplyWhole && [...this.#running].every((id) => this.ids.has(id));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#ending.abort(), isSettled ? SIBLINGS_MS : REPLY_MS).unref();
  }
}
