// Stands where Paperclip's tests import their own module.
import { createRequire } from 'node:module';

export const { prepareCodexRuntimeConfig } = createRequire(import.meta.url)('codex-host');
