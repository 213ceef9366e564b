// `npm run test:executor`: the tests that need a real sshd, and the shared turn suite behind one. It needs root.
import { defineConfig } from 'vitest/config';

import base from '../../vitest.config.mjs';

const core = base.test.projects[0].test;

const project = (name, mode, include, setup = []) => ({
  test: { ...core, name, include, env: { CODEX_HOST_TESTS: mode }, globalSetup: [core.globalSetup, setup].flat() },
});

const turns = (name, mode, files) =>
  project(name, mode, [`__test__/turn/${files}.test.mjs`], '__test__/executor/far-setup.mjs');

export default defineConfig({
  test: {
    maxWorkers: base.test.maxWorkers,
    projects: [
      project('far', 'full', ['__test__/executor/*.far.mjs']),
      // The files that run commands, on every transport.
      turns('turns', 'full', '{work,stopping,project,gateways}'),
      turns('oldest', 'quick', '*'),
    ],
  },
});
