// Runs the tests that Paperclip ships for its own prepareCodexRuntimeConfig on ours.
import { fileURLToPath } from 'node:url';

import { defineProject } from 'vitest/config';

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export default defineProject({
  resolve: { alias: { './runtime-config.js': inRepository('__test__/paperclip-suite/runtime-config.mjs') } },
  test: {
    name: 'paperclip-suite',
    dir: inRepository('node_modules/@paperclipai/adapter-codex-local/dist/server'),
    include: ['runtime-config.test.js'],
    exclude: [],
    testTimeout: 120_000,
    server: { deps: { inline: [/runtime-config\.test\.js/] } },
  },
});
