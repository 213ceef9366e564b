import { availableParallelism } from 'node:os';

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // A test spends much of its time waiting for Codex.
    maxWorkers: availableParallelism() + 2,
    projects: [
      {
        test: {
          name: 'core',
          include: ['__test__/**/*.test.mjs'],
          globalSetup: '__test__/support/databases.mjs',
          testTimeout: 120_000,
          hookTimeout: 60_000,
          expect: { poll: { timeout: 20_000 } },
          // Node, not Vite, loads the built package, as it does for users.
          server: { deps: { external: [/\/dist\//] } },
        },
      },
      '__test__/*/vitest.config.mjs',
    ],
  },
});
