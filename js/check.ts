// Whether Codex is ready to run, and which models it knows.
import type { Callbacks } from './callback.js';
import { native } from './native.js';
import { encode, processFacts } from './options.js';
import type { CheckOptions, CheckReport, ListModelsOptions, Model } from './types.js';

type Addon = Record<'checkCodex' | 'listModels', (options: string, callbacks?: Callbacks) => Promise<string>>;

/** Tells whether a turn with these options can run. A bad setup is a failed check, never a rejection. */
export async function checkCodex(options: CheckOptions = {}): Promise<CheckReport> {
  const { json, callbacks } = encode(options, processFacts());
  return JSON.parse(await native<Addon>().checkCodex(json, callbacks()));
}

/** Codex's own catalog, in the order of its picker. Rejects with a `CodexError` if Codex cannot give it. */
export async function listCodexModels(options: ListModelsOptions = {}): Promise<Model[]> {
  return JSON.parse(await native<Addon>().listModels(encode(options, processFacts()).json));
}
