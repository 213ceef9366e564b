// Turns that each start their own `codex exec`.
import { toJson } from './json.js';
import { native } from './native.js';
import { checked, codexFields, inputFields, threadFields } from './options.js';
import type { HostCallback } from './tools.js';
import { runTurn, streamTurn, type TurnHandle } from './turn.js';
import type { OnEvent, TurnEvent, TurnOptions, TurnResult } from './types.js';

interface Addon {
  startTurn(options: string, prompt: string, host?: HostCallback): TurnHandle;
}

/** Runs one turn in its own Codex process. Rejects with a `CodexError` if the turn fails. */
export function runCodexTurn(options: TurnOptions, onEvent?: OnEvent): Promise<TurnResult> {
  return runTurn(options, onEvent, () => start(options));
}

/** `runCodexTurn` as a stream. It starts on the first read, and leaving it early cancels the turn. */
export function streamCodexTurn(options: TurnOptions): AsyncIterable<TurnEvent> {
  return streamTurn(options, () => start(options));
}

function start(options: TurnOptions): TurnHandle {
  const [thread, host] = threadFields(checked(options));
  const json = toJson({ ...thread, ...inputFields(options), ...codexFields(options) });
  return native<Addon>().startTurn(json, options.prompt, host);
}
