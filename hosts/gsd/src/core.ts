// Loads `codex-host` and its addon on first use, so that the host's start does not pay for them.
import { createRequire } from 'node:module';

import type * as CodexHost from 'codex-host';

const require = createRequire(import.meta.url);

export function core(): typeof CodexHost {
  return require('codex-host');
}
