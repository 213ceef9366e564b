// Hands calls of the SDK's own tools to the SDK, which runs them between steps.
//
// The SDK may never come back with the results, so the turn ends here and the next step goes on from the messages.
import type { Tool } from 'codex-host';

import type { Settings } from './settings.js';

/** Only a resumed thread shows this to the model, before the real result. */
const PENDING = 'The application will run this call, and give its result next.';

export class Handover {
  readonly tools: Tool[];
  /** The calls that have passed the guard and the schema. */
  readonly ids = new Set<string>();

  constructor(tools: Settings['sdkTools']) {
    this.tools = tools.map((tool) => ({
      ...tool,
      endsTurn: true,
      execute: (_, { toolCallId }) => {
        this.ids.add(toolCallId);
        return PENDING;
      },
    }));
  }
}
