// Notices that the Paperclip server is shutting down.
const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

let shutdown: AbortController | undefined;

/**
 * Fires when the server starts to shut down. It does not tell external adapters, and would let Codex go on
 * working for the seconds until it exits.
 */
export function shutdownSignal(): AbortSignal {
  if (!shutdown) {
    shutdown = new AbortController();
    // A process that does not handle a signal dies of it, and Codex with it. A listener would prevent that.
    for (const signal of SIGNALS) if (process.listenerCount(signal) > 0) process.once(signal, () => shutdown?.abort());
  }
  return shutdown.signal;
}
