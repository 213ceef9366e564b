// `npm run test:executor`: the tests that need a real sshd, and the shared turn suite behind one. It needs root.
import { defineConfig } from 'vitest/config';

import base from '../../vitest.config.mjs';

const core = base.test.projects[0].test;

const project = (name, mode, include, setup = []) => ({
  test: { ...core, name, include, env: { CODEX_HOST_TESTS: mode }, globalSetup: [core.globalSetup, setup].flat() },
});

const turns = (name, mode) => project(name, mode, ['__test__/turn/*.test.mjs'], '__test__/executor/far-setup.mjs');

export default defineConfig({
  test: {
    maxWorkers: base.test.maxWorkers,
    projects: [
      project('far', 'full', ['__test__/executor/*.far.mjs']),
      turns('turns', 'full'),
      turns('oldest', 'quick'),
    ],
  },
});
