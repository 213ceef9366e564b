// Keeps an agent's Codex between its runs. Starting it takes most of a short run's time.
import { createHash } from 'node:crypto';

import { type CodexServer, type ServerOptions, startCodexServer } from 'codex-host';

export const MOST_IDLE = 8;
const LONGEST_IDLE_MS = 10 * 60_000;

interface Idle {
  owner: string;
  identity: string;
  server: CodexServer;
  timer: NodeJS.Timeout;
}

/** Oldest first. */
const idle = new Set<Idle>();

/** A Codex for one run alone, until it is disposed of. */
export interface Lease extends AsyncDisposable {
  server: CodexServer;
  /** Has this Codex closed and not kept. */
  discard(): void;
}

/** What a kept Codex must have in common with a new one. */
export interface Reuse {
  owner: string;
  /** Changes when something does that Codex reads only as it starts. */
  state: unknown;
}

/** Without `reuse`, the Codex is a new one and is not kept. */
export async function leaseCodex(options: ServerOptions, reuse?: Reuse): Promise<Lease> {
  const identity = createHash('sha256')
    .update(JSON.stringify([options, reuse]))
    .digest('hex');
  const found = reuse && [...idle].findLast((entry) => entry.identity === identity);
  const server = found ? take(found) : await startCodexServer(options);
  let owner = reuse?.owner;
  return {
    server,
    discard: () => void (owner = undefined),
    [Symbol.asyncDispose]: async () => (owner ? keep(owner, identity, server) : server.close()),
  };
}

export async function closeIdle(): Promise<void> {
  await Promise.all([...idle].map(close));
}

function keep(owner: string, identity: string, server: CodexServer): void {
  for (const earlier of idle) if (earlier.owner === owner) void close(earlier);
  const entry: Idle = { owner, identity, server, timer: setTimeout(() => close(entry), LONGEST_IDLE_MS).unref() };
  idle.add(entry);
  for (const oldest of [...idle].slice(0, -MOST_IDLE)) void close(oldest);
}

function take(entry: Idle): CodexServer {
  idle.delete(entry);
  clearTimeout(entry.timer);
  return entry.server;
}

function close(entry: Idle): Promise<void> {
  return take(entry).close();
}
