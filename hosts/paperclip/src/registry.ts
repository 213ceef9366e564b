// Finds the `codex_local` adapter of the server that this process is. A dependency on it would install a second Codex.
import { existsSync, realpathSync } from 'node:fs';
import { findPackageJSON } from 'node:module';
import { pathToFileURL } from 'node:url';

import type { ServerAdapterModule } from '@paperclipai/adapter-utils';

import { ADAPTER_TYPE } from './settings.js';

interface Registry {
  findServerAdapter(type: string): ServerAdapterModule;
}

export async function findRegisteredAdapter(): Promise<ServerAdapterModule> {
  try {
    const manifest = pathToFileURL(findPackageJSON('@paperclipai/server', realpathSync(process.argv[1]!))!);
    // A checkout of Paperclip runs from its sources.
    const source = new URL('src/adapters/registry.ts', manifest);
    const isCheckout = existsSync(source) && !process.argv[1]!.endsWith('/dist/index.js');
    const registry: Registry = await import(
      (isCheckout ? source : new URL('dist/adapters/registry.js', manifest)).href
    );
    return registry.findServerAdapter(ADAPTER_TYPE);
  } catch (cause) {
    throw new Error(
      `codex-host-paperclip cannot find Paperclip's own ${ADAPTER_TYPE} adapter from ${process.argv[1]}. ` +
        'Start the server with `paperclipai`, or update codex-host-paperclip.',
      { cause },
    );
  }
}
