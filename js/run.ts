// Turns that each start a Codex of their own.
import type { Callbacks } from './callback.js';
import { native } from './native.js';
import { encode, processFacts } from './options.js';
import { runTurn, streamTurn, type TurnHandle } from './turn.js';
import type { OnEvent, TurnOptions, TurnResult, TurnStream } from './types.js';

interface Addon {
  startTurn(options: string, prompt: string | undefined, callbacks: Callbacks): TurnHandle;
}

/** Runs one turn in its own Codex process. Rejects with a `CodexError` if the turn fails. */
export function runCodexTurn(options: TurnOptions, onEvent?: OnEvent): Promise<TurnResult> {
  return runTurn(options, onEvent, () => start(options));
}

/** `runCodexTurn` as a stream. It starts on the first read, and leaving it early cancels the turn. */
export function streamCodexTurn(options: TurnOptions): TurnStream {
  return streamTurn(options, () => start(options));
}

function start(options: TurnOptions): TurnHandle {
  const { json, prompt, callbacks } = encode(options, processFacts());
  return native<Addon>().startTurn(json, prompt, callbacks());
}
