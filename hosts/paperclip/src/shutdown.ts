// Notices that the Paperclip server is shutting down.
import { setMaxListeners } from 'node:events';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

const shutdown = new AbortController();
// Each run listens.
setMaxListeners(0, shutdown.signal);
const stop = () => shutdown.abort();

/**
 * Fires when the server starts to shut down. It does not tell external adapters, and would let Codex go on
 * working for the seconds until it exits.
 */
export function shutdownSignal(): AbortSignal {
  for (const signal of SIGNALS) {
    // A process that does not handle a signal dies of it, and Codex with it. A listener would prevent that.
    // Each run looks again, since the server resumes queued runs before it adds its own listeners.
    const listeners = process.listeners(signal);
    if (listeners.length > 0 && !listeners.includes(stop)) process.once(signal, stop);
  }
  return shutdown.signal;
}
