// How much is tested. `CODEX_HOST_TESTS=full`, which CI sets, adds the other transports and the heavy loads.
import { test } from 'vitest';

export const isFull = process.env.CODEX_HOST_TESTS === 'full';

/** `runCodexTurn` on exec, a warm server, and `runCodexTurn` as it is by default: on a server of its own. */
export const transports = isFull ? ['exec', 'server', 'default'] : ['default'];

/** For behaviour in which a server of the turn's own does not differ from a warm one. */
export const wires = isFull ? ['exec', 'server'] : ['server'];

/** A test that takes many seconds of CPU. */
export const heavyTest = test.runIf(isFull);
