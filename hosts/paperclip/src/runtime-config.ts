// Stands in for the module of this name in Paperclip's built-in Codex adapter.
export { prepareCodexRuntimeConfig, stripManagedCodexProviderBlocks } from 'codex-host';
