// The faults of one turn. Each plans a turn from seeded dice, and says how that turn may end.
import { createHash } from 'node:crypto';

import { APIS } from './routes.mjs';

export function diceOf(seed) {
  let throws = 0;
  const fraction = () => createHash('sha256').update(`${seed} ${throws++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    pick: (choices) => choices[Math.floor(fraction() * choices.length)],
    /** Mostly early, when the most is being set up. */
    below: (limit) => Math.floor(fraction() ** 2 * limit),
  };
}

const LIGHT_WORKS = ['say', 'say', 'command', 'tool'];
const WORKS = ['say', 'command', 'tool', 'flood', 'hang'];

/** Every turn that is not cut short has this many events before its last. */
const LEAST_EVENTS = 3;

/** `spanMs` is about as long as a turn takes. It spreads the faults out, and no ending depends on it. */
export function faultsOf({ isReal, transport, spanMs }) {
  const callsTools = isReal || transport === 'server';
  const standInCut = transport === 'exec' ? 'crash' : 'stop';
  const faults = {
    none: () => ({}),
    'abort at any moment': ({ pick, below }) => ({
      work: pick(WORKS),
      abortAfterMs: below(spanMs),
      endings: ['cancel', 'stop'],
    }),
    'abort at an event': ({ pick }) => ({ work: 'hang', abortAt: pick([0, 1, 2, 3]), endings: ['cancel'] }),
    'cut stream': () => ({ work: 'cut', endings: [isReal ? 'gateway' : standInCut] }),
    'throwing listener': ({ pick, below }) => ({
      via: 'callback',
      listener: pick(['throw', 'reject']),
      listenerAt: below(LEAST_EVENTS + 1),
      endings: ['thrown'],
    }),
    'stalling listener': ({ below }) => ({
      via: 'callback',
      listener: 'stall',
      listenerAt: below(LEAST_EVENTS),
      endings: ['cancel', 'stop'],
    }),
    'slow listener': () => ({ work: 'flood', listener: 'dawdle', listenerAt: 0 }),
    'stream left early': ({ pick, below }) => ({
      work: pick(WORKS),
      via: 'stream',
      leaveAt: below(LEAST_EVENTS),
      endings: ['left'],
    }),
    'hard timeout': ({ below }) => ({ work: 'hang', timeouts: { hardMs: below(spanMs) }, endings: ['timeout'] }),
  };
  if (callsTools) {
    faults['throwing tool'] = () => ({ work: 'tool', tool: 'throw' });
    faults['stalling tool'] = () => ({ work: 'tool', tool: 'stall', endings: ['cancel'] });
  }
  if (isReal) {
    faults['throwing guard'] = () => ({ work: 'command', guard: 'throw' });
    faults['stalling guard'] = () => ({ work: 'command', guard: 'stall', timeouts: { guardMs: 50 } });
    faults.failover = ({ pick }) => ({ api: pick(APIS), failsOver: true });
    faults.budget = ({ pick }) => ({
      work: 'loop',
      budget: pick([{ requests: 2 }, { tokens: 200 }, { usd: 0.001 }]),
      endings: ['budget'],
    });
  }
  if (isReal && transport === 'server') {
    faults.compaction = () => ({ work: 'compact' });
    faults['answered approval'] = ({ pick }) => ({ work: 'escalate', approval: pick(['accept', 'decline']) });
    faults['approval left waiting'] = () => ({ work: 'escalate', approval: 'stall', endings: ['cancel'] });
  }
  return faults;
}

/** A turn that nothing happens to. */
export function planTurn({ pick }, { isReal }) {
  return {
    work: pick(LIGHT_WORKS),
    via: pick(['callback', 'stream']),
    isOnThread: pick([false, false, true]),
    tool: pick([undefined, 'answer']),
    guard: isReal ? pick([undefined, 'allow']) : undefined,
    api: isReal ? pick([undefined, ...APIS]) : undefined,
    isLogged: pick([false, true]),
    hasSchema: pick([false, false, true]),
    endings: ['stop'],
  };
}
