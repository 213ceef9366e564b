// The MCP bridge by itself.
import { rethrow, toJson } from './json.js';
import { native } from './native.js';
import { checked, codexFields } from './options.js';
import { type HostCallback, lend } from './tools.js';
import type { ToolBridge, ToolBridgeOptions } from './types.js';

interface Addon {
  startBridge(options: string, host: HostCallback): Promise<{ describe(): string; close(): Promise<void> }>;
}

/** Serves tools over MCP on loopback, for a host that starts Codex itself. It does not keep Node alive. */
export async function startToolBridge(options: ToolBridgeOptions): Promise<ToolBridge> {
  const { tools, guard, toolNamespace } = checked(options);
  const { described, callback } = lend(tools, guard);
  try {
    const handle = await native<Addon>().startBridge(
      toJson({ ...described, ...codexFields({}), toolNamespace }),
      callback,
    );
    const close = (): Promise<void> => handle.close();
    return { ...(JSON.parse(handle.describe()) as ToolBridge), close, [Symbol.asyncDispose]: close };
  } catch (error) {
    rethrow(error);
  }
}
