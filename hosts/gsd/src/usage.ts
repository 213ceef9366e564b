// Books a turn's tokens. The hosts sum all messages for the total, but read the last one as the context's size.
import type { AssistantMessage, Usage as HostUsage } from '@earendil-works/pi-ai';
import type { Usage } from 'codex-host';

import type { Host } from './host.js';

const COUNTS = ['input', 'output', 'cacheRead', 'cacheWrite'] as const;
type Counts = Record<(typeof COUNTS)[number], number>;

export function hostUsage(count: (kind: keyof Counts) => number = () => 0): HostUsage {
  const counts = Object.fromEntries(COUNTS.map((kind) => [kind, count(kind)])) as Counts;
  const totalTokens = COUNTS.reduce((sum, kind) => sum + counts[kind], 0);
  return { ...counts, totalTokens, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 } };
}

/** Divides a turn's total into the share of its last request, which had `contextTokens` of input, and the rest. */
export function splitUsage(usage: Usage, contextTokens: number): { last: HostUsage; earlier: HostUsage } {
  const { inputTokens, outputTokens: output, cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite } = usage;
  // Codex counts cached tokens as input too; the hosts do not.
  const total = { input: Math.max(0, inputTokens - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
  const share = contextTokens < inputTokens ? contextTokens / inputTokens : 1;
  const last = hostUsage((kind) => Math.round(total[kind] * share));
  return { last, earlier: hostUsage((kind) => total[kind] - last[kind]) };
}

export function addUsage(a: HostUsage, b: HostUsage): HostUsage {
  return hostUsage((kind) => a[kind] + b[kind]);
}

/** The tokens that a session's final messages do not carry. */
export class Ledger {
  #unbooked = hostUsage();

  constructor(private readonly host: Host) {}

  /** `replies` are the turn's messages. */
  book(usage: HostUsage, { provider, model }: AssistantMessage, replies: AssistantMessage[]): void {
    if (usage.totalTokens > 0 && !this.host.gsd) {
      this.host.api.appendUsage({ kind: 'codex_turn', provider, model, usage });
      return;
    }
    // GSD has no record for bare usage, but it sums the very message objects that it was given.
    this.#unbooked = addUsage(this.#unbooked, usage);
    // It reads the last message that did not fail as the context's size, so that one must carry no more.
    const [first, second] = replies.filter(({ stopReason }) => stopReason !== 'error' && stopReason !== 'aborted');
    if (!first || !second) return;
    first.usage = addUsage(first.usage, this.#unbooked);
    this.#unbooked = hostUsage();
  }
}
