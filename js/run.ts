// Turns that each start a Codex of their own.
import type { Callbacks } from './callback.js';
import { native } from './native.js';
import { encode, processFacts } from './options.js';
import { runTurn, streamTurn, type TurnHandle } from './turn.js';
import type { InputSchemas, OnEvent, ResultOf, TurnOptions, TurnStream, WithSchemas } from './types.js';

interface Addon {
  startTurn(options: string, prompt: string | undefined, callbacks: Callbacks, callerId: number): TurnHandle;
}

/** Runs one turn in its own Codex process. Rejects with a `CodexError` if the turn fails. */
export function runCodexTurn<Output = undefined, Inputs extends InputSchemas = object[]>(
  options: WithSchemas<TurnOptions, Output, Inputs>,
  onEvent?: OnEvent,
): Promise<ResultOf<Output>> {
  return runTurn(options, onEvent, (callerId) => start(options, callerId));
}

/** `runCodexTurn` as a stream. It starts on the first read, and leaving it early cancels the turn. */
export function streamCodexTurn<Output = undefined, Inputs extends InputSchemas = object[]>(
  options: WithSchemas<TurnOptions, Output, Inputs>,
): TurnStream<ResultOf<Output>> {
  return streamTurn(options, (callerId) => start(options, callerId));
}

function start(options: object, callerId: number): TurnHandle {
  const { json, prompt, callbacks } = encode(options, processFacts());
  return native<Addon>().startTurn(json, prompt, callbacks(), callerId);
}
