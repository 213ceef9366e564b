// The limits that take too long, or too much disk, to try with the other tests. The full soak runs them.
import { fileURLToPath } from 'node:url';

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    root: fileURLToPath(new URL('../..', import.meta.url)),
    include: ['soak/limits/*.test.mjs'],
    // The sizes would starve the times.
    fileParallelism: false,
    maxConcurrency: 6,
    testTimeout: 360_000,
    reporters: ['verbose'],
    server: { deps: { external: [/\/dist\//] } },
  },
});
