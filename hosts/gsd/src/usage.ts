// Puts each model request's tokens and cost on a message of its own. The hosts sum all messages for their totals,
// and read the last one as the size of the context.
import type { Usage as HostUsage } from '@earendil-works/pi-ai';
import type { TurnEvent } from 'codex-host';

type ReplyEvent = Extract<TurnEvent, { type: 'reply_end' }>;

const COUNTS = ['input', 'output', 'cacheRead', 'cacheWrite'] as const;
type Counts = Record<(typeof COUNTS)[number], number>;

/** The core gives a cost as one figure, which is all that the hosts show. */
export function hostUsage(count: (kind: keyof Counts) => number = () => 0, costUsd = 0): HostUsage {
  const counts = Object.fromEntries(COUNTS.map((kind) => [kind, count(kind)])) as Counts;
  const totalTokens = COUNTS.reduce((sum, kind) => sum + counts[kind], 0);
  return { ...counts, totalTokens, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: costUsd } };
}

export function addUsage(a: HostUsage, b: HostUsage): HostUsage {
  return hostUsage((kind) => a[kind] + b[kind], a.cost.total + b.cost.total);
}

function usageOf({ usage, costUsd }: ReplyEvent): HostUsage {
  const { inputTokens, outputTokens: output, cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite } = usage;
  // Codex counts cached tokens as input too; the hosts do not.
  const counts = { input: Math.max(0, inputTokens - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
  return hostUsage((kind) => counts[kind], costUsd);
}

/** A conversation's usage that is on no message yet. */
export class Meter {
  /** The thread's latest request. */
  context = hostUsage();
  /** The requests whose end the host has yet to reach, oldest first. One that is on a message leaves a gap. */
  #open: (HostUsage | undefined)[] = [];
  /** Requests that made no call for the host to show, and those of sub-agents. */
  #loose: HostUsage[] = [];

  /** Whether the reply that the host is showing is complete. */
  get hasReply(): boolean {
    return this.#open.length > 0;
  }

  note(event: ReplyEvent): void {
    const usage = usageOf(event);
    if (event.isSubagent) return this.#loosen(usage);
    this.#open.push(usage);
    this.context = usage;
  }

  /** The host has been shown all that the oldest open request led to. */
  endRequest(): void {
    this.#loosen(this.#open.shift());
  }

  /** The turn has been cut short, so no message will show its other requests. */
  endTurn(): void {
    while (this.hasReply) this.endRequest();
  }

  /** The usage for a message that ends in calls: that of their request, if no earlier message has it. */
  takeCurrent(): HostUsage {
    const [usage] = this.#open;
    if (usage) this.#open[0] = undefined;
    return usage ?? hostUsage();
  }

  takeLoose(): HostUsage | undefined {
    return this.#loose.shift();
  }

  /** The usage for a turn's last message. */
  takeAll(): HostUsage {
    this.endTurn();
    return this.#loose.splice(0).reduce(addUsage, hostUsage());
  }

  #loosen(usage?: HostUsage): void {
    if (usage && (usage.totalTokens > 0 || usage.cost.total > 0)) this.#loose.push(usage);
  }
}
