// The MCP bridge by itself.
import type { Callbacks } from './callback.js';
import { native } from './native.js';
import { encode, processFacts } from './options.js';
import type { InputSchemas, ToolBridge, ToolBridgeOptions, WithTools } from './types.js';

interface Addon {
  startBridge(options: string, callbacks: Callbacks): Promise<{ describe(): string; close(): Promise<void> }>;
}

/** Serves tools over MCP on loopback, for a host that starts Codex itself. It does not keep Node alive. */
export async function startToolBridge<Inputs extends InputSchemas = object[]>(
  options: WithTools<ToolBridgeOptions, Inputs>,
): Promise<ToolBridge> {
  const { json, callbacks } = encode(options, processFacts());
  const handle = await native<Addon>().startBridge(json, callbacks());
  const close = (): Promise<void> => handle.close();
  return { ...(JSON.parse(handle.describe()) as ToolBridge), close, [Symbol.asyncDispose]: close };
}
