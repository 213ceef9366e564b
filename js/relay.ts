// The relay by itself.
import type { RelayOptions } from './generated.js';
import { native } from './native.js';
import { encode, processFacts } from './options.js';
import type { Relay } from './types.js';

interface Addon {
  startRelay(options: string): Promise<{ describe(): string; close(): Promise<void> }>;
}

/** Serves any gateway as the Responses API on loopback, for a host that starts Codex itself. It does not keep Node alive. */
export async function startRelay(options: RelayOptions): Promise<Relay> {
  const handle = await native<Addon>().startRelay(encode(options, processFacts()).json);
  const close = (): Promise<void> => handle.close();
  return { ...(JSON.parse(handle.describe()) as Relay), close, [Symbol.asyncDispose]: close };
}
