// `node --import codex-host-paperclip/register`: makes `codex_local` merge its gateways with codex-host.
import { existsSync, readFileSync } from 'node:fs';
import module from 'node:module';
import { extname } from 'node:path';

const BUILT_IN = '@paperclipai/adapter-codex-local/server';
const REPLACED = './runtime-config.js';
const REPLACEMENT = new URL(REPLACED, import.meta.url).href;

// Paperclip's server lists its adapters here, whether it runs from a package or from a checkout.
const REGISTRY = /\/server\/(dist|src)\/adapters\/registry\.[jt]s$/;

/** The folders from which the built-in adapter's server code is loaded. */
const folders = new Set<string>();

/** Stops the server from starting: running on without the replacement would go unnoticed. */
function expectImport(importer: URL, specifier: string): void {
  if (existsSync(importer) && readFileSync(importer, 'utf8').includes(`from "${specifier}"`)) return;
  throw new Error(
    `codex-host-paperclip/register cannot replace codex_local's prepareCodexRuntimeConfig, because ${importer.href} ` +
      `does not import "${specifier}" in this version of Paperclip. Update codex-host-paperclip, or drop the --import.`,
  );
}

// Through NODE_OPTIONS an agent's own commands load this too, perhaps on a Node too old for hooks or for Paperclip.
module.registerHooks?.({
  resolve(specifier, context, nextResolve) {
    if (specifier === REPLACED && context.parentURL?.startsWith('file:')) {
      if (folders.has(new URL('.', context.parentURL).href)) return { url: REPLACEMENT, shortCircuit: true };
    }
    const resolved = nextResolve(specifier, context);
    if (REGISTRY.test(resolved.url)) expectImport(new URL(resolved.url), BUILT_IN);
    if (specifier === BUILT_IN) {
      expectImport(new URL(`execute${extname(resolved.url)}`, resolved.url), REPLACED);
      folders.add(new URL('.', resolved.url).href);
    }
    return resolved;
  },
});
