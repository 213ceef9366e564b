// `npm run test:executor`: the tests that need a real sshd, and the shared turn suite behind one. It needs root.
import { defineConfig } from 'vitest/config';

import base from '../../vitest.config.mjs';

const core = base.test.projects[0].test;

const project = (name, include, setup = []) => ({
  test: { ...core, name, include, globalSetup: [core.globalSetup, setup].flat() },
});

export default defineConfig({
  test: {
    maxWorkers: base.test.maxWorkers,
    projects: [
      project('far', ['__test__/executor/*.far.mjs']),
      project('turns', ['__test__/turn/*.test.mjs'], '__test__/executor/far-setup.mjs'),
      project('oldest', ['__test__/turn/{work,stopping}.test.mjs'], '__test__/executor/far-setup.mjs'),
    ],
  },
});
