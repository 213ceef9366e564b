// Makes two tests of a time limit: with something that takes a little less, and with something that never ends.
import { expect, test } from 'vitest';

import { createStandIn } from '../../__test__/support/stand-in.mjs';

const NEVER = 900_000;

/** How much later than its limit something may end, which includes the start of its host. */
const LATENESS_MS = 2500;

/** Each `attempt` has its subject take `ms`, and tells in words how that ended. */
export function tryLimits(limits) {
  for (const [name, { limitMs, lateMs = LATENESS_MS, within, past, attempt }] of Object.entries(limits)) {
    async function ending(ms, { onTestFinished }) {
      const standIn = (main, data) => {
        const { options, remove } = createStandIn(main, data);
        onTestFinished(remove);
        return options;
      };
      return attempt(ms, standIn, onTestFinished);
    }

    const ms = Math.max(limitMs - Math.max(limitMs / 20, 400), limitMs / 4);
    test.concurrent(`${name} may take ${ms} ms`, async (context) => {
      expect(await ending(ms, context)).toMatch(within);
    });

    test.concurrent(`${name} is given up after ${limitMs} ms`, async (context) => {
      const began = performance.now();
      expect(await ending(NEVER, context)).toMatch(past);
      expect(performance.now() - began).toBeLessThan(limitMs + lateMs);
    });
  }
}
