// What Paperclip loads: an override of its `codex_local` adapter.
import type { ServerAdapterModule } from '@paperclipai/adapter-utils';

import { overriding } from './adapter.js';
import { findRegisteredAdapter } from './registry.js';

const registered = await findRegisteredAdapter();

/** Called by Paperclip when the package is installed, and at every start. */
export function createServerAdapter(): ServerAdapterModule {
  return overriding(registered);
}
