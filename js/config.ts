// Merges gateways into a managed Codex home for one run. A drop-in for Paperclip's functions of these names.
import { resolve } from 'node:path';

import { environment } from './environment.js';
import { toJson } from './json.js';
import { native } from './native.js';

interface Addon {
  RuntimeConfig: new () => { prepare(input: string): Promise<string[]>; cleanup(): Promise<string[]> };
  stripManagedCodexProviderBlocks(content: string): string;
}

/** What {@link prepareCodexRuntimeConfig} did, and the way to undo it. */
export interface PreparedCodexRuntimeConfig {
  /** What was merged, healed or refused, for the run's log. They never hold a secret. */
  notes: string[];
  /** Restores config.toml and keeps edits made since, unless a newer call owns the file. Safe to call twice. */
  cleanup(): Promise<void>;
}

/**
 * Merges the providers in `PAPERCLIP_CODEX_PROVIDERS` into `codexHome`'s config.toml, after healing what a crashed
 * run left there. `env` is laid over `process.env`. A `codexHome` of `null` is managed by the user and never touched.
 */
export async function prepareCodexRuntimeConfig(input: {
  env: Record<string, string>;
  codexHome: string | null;
}): Promise<PreparedCodexRuntimeConfig> {
  const home = input.codexHome;
  // Resolved now, since the working directory may change before the cleanup.
  const codexHome = typeof home === 'string' ? (home ? resolve(home) : null) : home;
  const run = new (native<Addon>().RuntimeConfig)();
  const notes = await run.prepare(toJson({ env: environment(input.env), codexHome }));

  let restored = false;
  async function cleanup(): Promise<void> {
    if (!restored) notes.push(...(await run.cleanup()));
    restored = true;
  }
  return { notes, cleanup };
}

/** Returns the text of a config.toml without the provider blocks that a merge put in it. */
export function stripManagedCodexProviderBlocks(content: string): string {
  if (typeof content !== 'string') throw new TypeError('`content` must be a string');
  return native<Addon>().stripManagedCodexProviderBlocks(content);
}
