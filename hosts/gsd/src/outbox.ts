// What a Codex turn has for the host, in order. Codex runs on while the host is busy with a tool.
import type { ToolCall, ToolResultMessage } from '@earendil-works/pi-ai';

import type { Reply, Voice } from './reply.js';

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
type Item = Words | HostCall;

export class Outbox {
  /** Called whenever something is added, and on closing. */
  readonly watchers = new Set<() => void>();
  closed = false;
  #items: Item[] = [];
  /** Calls wait for the open block of text to end, so that it stays in one piece. */
  #held: HostCall[] | undefined;
  #late: HostCall[] = [];
  #handedOut = 0;

  /** Whether anything waits on a call that the host is running: a later item, or another call of the same reply. */
  get hasBacklog(): boolean {
    return this.#items.length > 0 || this.#handedOut > 1;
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
    this.#add(previous.#items.filter((item) => !('toolCall' in item) || item.isReport));
  }

  /** Streams into `reply` until the host has calls to run, or, returning none, until the turn is over. */
  async fill(reply: Reply, isWanted: (call: HostCall) => boolean): Promise<HostCall[]> {
    for (;;) {
      const calls = this.#drain(reply, isWanted);
      if (calls.length === 0 && this.closed) this.#noteLate(reply);
      this.#handedOut = calls.filter(({ late }) => !late).length;
      if (calls.length > 0 || this.closed) return calls;
      const { promise, resolve } = Promise.withResolvers<void>();
      this.watchers.add(resolve);
      await promise;
      this.watchers.delete(resolve);
    }
  }

  #drain(reply: Reply, isWanted: (call: HostCall) => boolean): HostCall[] {
    const calls: HostCall[] = [];
    let taken = 0;
    for (const item of this.#items) {
      if ('toolCall' in item) {
        // The answer must be the last message, so a late row that follows text waits for another call, or more text.
        if (isWanted(item)) (item.late && reply.has('text') ? this.#late : calls).push(item);
        else item.answered(undefined, false);
      } else if (calls.length > 0) break;
      else if (!('voice' in item)) reply.endBlock(item.abandoned);
      else if (item.voice === 'text' && this.#late.length > 0) {
        calls.push(...this.#late.splice(0));
        break;
      } else reply.write(item.voice, item.delta);
      taken++;
    }
    this.#items = this.#items.slice(taken);
    return calls.length > 0 ? [...this.#late.splice(0), ...calls] : [];
  }

  #noteLate(reply: Reply): void {
    for (const { note } of this.#late.splice(0)) {
      if (note) reply.write('thinking', note);
      reply.endBlock();
    }
  }

  #add(items: Item[]): void {
    for (const item of items) this.#items.push(item);
    for (const watcher of this.watchers) watcher();
  }
}
