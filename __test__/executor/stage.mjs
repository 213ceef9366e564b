// A server behind a far side, whose model does what each test has planned for a prompt.
import { afterAll, beforeAll, beforeEach } from 'vitest';

import { createStage, turnOn } from '../person/support.mjs';
import { startFarSide } from '../support/far.mjs';
import { callsOf } from '../support/world.mjs';

export const COMMIT = 'git -c user.name=test -c user.email=test@example.com commit -q';

/** One far side for a file, with an empty workspace for each test. Its fields are there once the tests run. */
export function useFarSide() {
  const far = {};
  beforeAll(async () => void Object.assign(far, await startFarSide()));
  beforeEach(() => void far.sh('find . -mindepth 1 -delete'));
  afterAll(() => far.close());
  return far;
}

export async function createFarStage(far, codex) {
  const stage = await createStage({ executor: far.executor, cwd: far.cwd, ...codex });

  /** Gives the turn, with its `calls`. */
  async function act(thread, steps, input) {
    const turn = await turnOn(thread, { prompt: stage.plan(...steps), ...input });
    return { ...turn, calls: callsOf(turn.events) };
  }

  return { ...stage, act };
}
