// What a Codex turn has for the host, in order. Codex runs on while the host is busy with a tool.
import type { ToolCall, ToolResultMessage } from '@earendil-works/pi-ai';

import type { Reply, Voice } from './reply.js';
import type { Meter } from './usage.js';

/** How long calls wait for the rest of their reply, which brings its usage. */
const REPLY_WAIT_MS = 3000;

/** A tool call for the host's loop to run. */
export interface HostCall {
  toolCall: ToolCall;
  /** It shows what Codex has begun already. Any other call is pointless once the turn has stopped. */
  isReport?: boolean;
  /** It reports a command that outlived its first row. */
  late?: boolean;
  /** What to say instead, if it is late and only the answer is left to show. */
  note?: string;
  /** Gets the host's result, if there is one, and whether a message from the user came with it. */
  answered(result: ToolResultMessage | undefined, steered: boolean): void;
}

type Words = { voice: Voice; delta: string } | { endBlock: true; abandoned?: boolean };
type Item = Words | HostCall | { endRequest: true };

export class Outbox {
  /** Called whenever something is added, and on closing. */
  readonly watchers = new Set<() => void>();
  closed = false;
  #items: Item[] = [];
  /** Calls wait for the open block of text to end, so that it stays in one piece. */
  #held: HostCall[] | undefined;
  #late: HostCall[] = [];
  #handedOut = 0;

  constructor(private readonly meter: Meter) {}

  /** Whether anything waits on a call that the host is running: a later item, or another call of the same reply. */
  get hasBacklog(): boolean {
    return this.#items.some((item) => !('endRequest' in item)) || this.#handedOut > 1;
  }

  say(voice: Voice, delta: string): void {
    this.#held ??= [];
    this.#add([{ voice, delta }]);
  }

  endBlock(abandoned?: boolean): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    this.#add([{ endBlock: true, abandoned }, ...held]);
  }

  call(...calls: HostCall[]): void {
    if (this.#held) this.#held.push(...calls);
    else this.#add(calls);
  }

  /** All that a model request led to has been added. */
  endRequest(): void {
    this.#add([{ endRequest: true }]);
  }

  wake(): void {
    for (const watcher of this.watchers) watcher();
  }

  /** Takes a call back. False if the host already has it. */
  withdraw(call: HostCall): boolean {
    const queue: Item[] | undefined = [this.#items, this.#held].find((items) => items?.includes(call));
    queue?.splice(queue.indexOf(call), 1);
    return queue !== undefined;
  }

  close(): void {
    this.closed = true;
    this.endBlock();
  }

  /** Takes over what the host has yet to see of an interrupted turn. */
  inherit(previous: Outbox): void {
    this.#add(previous.#items.filter((item) => ('toolCall' in item ? item.isReport : !('endRequest' in item))));
  }

  /** Streams into `reply` until the host has calls to run or, returning none, until `reply` is full or the turn over. */
  async fill(reply: Reply, isWanted: (call: HostCall) => boolean): Promise<HostCall[]> {
    let timer: NodeJS.Timeout | undefined;
    let isOverdue = false;
    for (;;) {
      const calls = this.#drain(reply, isWanted, isOverdue || this.closed);
      if (calls.length === 0 && this.closed && !reply.isPaused) this.#noteLate(reply);
      this.#handedOut = calls.filter(({ late }) => !late).length;
      if (this.#handedOut > 0) reply.charge(this.meter.takeCurrent());
      if (calls.length > 0 || this.closed || reply.isPaused) {
        clearTimeout(timer);
        return calls;
      }
      if (this.#items.length > 0) {
        timer ??= setTimeout(() => {
          isOverdue = true;
          this.wake();
        }, REPLY_WAIT_MS);
      }
      const { promise, resolve } = Promise.withResolvers<void>();
      this.watchers.add(resolve);
      await promise;
      this.watchers.delete(resolve);
    }
  }

  #drain(reply: Reply, isWanted: (call: HostCall) => boolean, isOverdue: boolean): HostCall[] {
    const calls: HostCall[] = [];
    let taken = 0;
    for (const item of this.#items) {
      if ('toolCall' in item) {
        if (!isWanted(item)) item.answered(undefined, false);
        // The answer must be the last message, so a late row that follows text waits for another call, or more text.
        else if (item.late) (reply.has('text') ? this.#late : calls).push(item);
        else if (this.#makeWay(reply, calls) && (this.meter.hasReply || isOverdue)) calls.push(item);
        else break;
      } else if (calls.length > 0) break;
      else if ('endRequest' in item) this.meter.endRequest();
      else if (!('voice' in item)) reply.endBlock(item.abandoned);
      else if (item.voice === 'thinking') reply.write('thinking', item.delta);
      else if (this.#late.length > 0) {
        calls.push(...this.#late.splice(0));
        break;
      } else if (reply.isSpeaking || this.#makeWay(reply, calls)) reply.write('text', item.delta);
      else break;
      taken++;
    }
    this.#items = this.#items.slice(taken);
    return calls.length > 0 ? [...this.#late.splice(0), ...calls] : [];
  }

  /** Books the requests that came before this one's text or calls. False if that takes `reply` itself. */
  #makeWay(reply: Reply, calls: HostCall[]): boolean {
    while (calls.length === 0 && !reply.isPaused) {
      const usage = this.meter.takeLoose();
      if (!usage) break;
      reply.chargeApart(usage);
    }
    return !reply.isPaused;
  }

  #noteLate(reply: Reply): void {
    for (const { note } of this.#late.splice(0)) {
      if (note) reply.write('thinking', note);
      reply.endBlock();
    }
  }

  #add(items: Item[]): void {
    for (const item of items) this.#items.push(item);
    this.wake();
  }
}
