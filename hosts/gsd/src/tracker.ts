// Follows the tool calls of a Codex turn, and gives each its place in the host: a real call, or a row.
import type { Tool, ToolCall } from '@earendil-works/pi-ai';
import type { GuardVerdict, McpToolResult, TurnEvent } from 'codex-host';

import { Activity } from './activity.js';
import type { HostCall, Outbox } from './outbox.js';
import { textOf } from './request.js';
import { isRow, type RowOutput, type Rows, toolCall } from './rows.js';

/** How long a running command, such as a dev server, may hold up what Codex did after it. */
const PATIENCE_MS = 3000;
const STILL_RUNNING = '(Codex went on while this was running.)';
const NOT_RUN = 'The turn ended before Codex ran this.';

export class Tracker {
  readonly #running = new Map<string, Activity>();
  /** Commands whose row the host has, but that Codex has yet to start. */
  readonly #admitted = new Map<string, Activity>();
  /** Calls of the host's tools, each settled when its events, and so the text before it, have come. */
  readonly #announced = new Map<string, PromiseWithResolvers<void>>();
  readonly #lent = new Set<string>();
  readonly #rowIds: string[] = [];
  /** The calls that the guard has blocked, until they are shown. */
  readonly #blocked = new Set<string>();
  /**
   * The host's hooks refused a row of the last reply. GSD gives up after three such replies in a row, which a single
   * reply of the model can cause, so further blocked actions get a note instead.
   */
  #refused = false;

  constructor(
    private readonly rows: Rows,
    private readonly outbox: Outbox,
    private readonly tools: Tool[],
    private readonly lentNames: Set<string>,
    /** GSD's auto mode keeps the rows as evidence, and takes any that is no error for a pass. */
    private readonly isEvidence: boolean,
  ) {}

  track(event: Extract<TurnEvent, { toolCallId: string }>): void {
    const id = event.toolCallId;
    if (event.type === 'tool_call_start') this.#running.set(id, new Activity(event.toolName, event.detail));
    const activity = this.#running.get(id);
    if (!activity) return;
    if (event.type === 'tool_call_delta') activity.json += event.delta;
    if (event.type === 'tool_output_delta') activity.addOutput(event.delta);
    if (event.type === 'tool_call_end') this.#begin(id, activity);
    if (event.type !== 'tool_result') return;
    this.#running.delete(id);
    this.#announced.delete(id);
    activity.finish(event.result);
    if (activity.outlived && event.result.kind !== 'running') this.#show(id, activity, true);
    // Refused by the guard or the schema, so the host never saw it.
    if (this.lentNames.has(activity.name) && !this.#lent.delete(id)) this.#show(id, activity);
  }

  /** Has the host's loop run one of its own tools, with all its hooks. */
  async lend(name: string, args: unknown, id: string): Promise<McpToolResult> {
    this.#lent.add(id);
    await this.#announcement(id).promise;
    return new Promise((resolve) => {
      const answered: HostCall['answered'] = (result) =>
        resolve(
          result
            ? { content: result.content, isError: result.isError }
            : { content: [{ type: 'text', text: 'The host gave no result.' }], isError: true },
        );
      this.outbox.call({ toolCall: toolCall(name, args), answered });
    });
  }

  /**
   * Opens a command's row before it runs, so that GSD's hooks, which see every row, are asked about it only once.
   * Gives their verdict, or `undefined` if the host cannot give it a row now.
   */
  async admit(id: string, command: string): Promise<GuardVerdict | undefined> {
    if (this.#refused) return undefined;
    const activity = new Activity('Bash');
    activity.json = JSON.stringify({ command });
    const [call] = this.rows.callsFor(activity, this.tools);
    if (!call) return undefined;
    const { promise, resolve } = Promise.withResolvers<GuardVerdict | undefined>();
    const answered: HostCall['answered'] = (result) =>
      resolve({ block: true, reason: result && textOf(result.content) });
    const row = { toolCall: call, answered };
    this.#admitted.set(id, activity);
    this.#addReplay(call, activity, () => resolve({ block: false }));
    this.outbox.call(row);

    // An open row gives way by itself. A host tool does not, and may be waiting for this very command.
    const giveUp = (): void => {
      if (!this.outbox.withdraw(row)) return;
      this.#admitted.delete(id);
      resolve(undefined);
    };
    const timer = this.#lent.size > 0 ? setTimeout(giveUp, PATIENCE_MS) : undefined;
    return promise.finally(() => clearTimeout(timer));
  }

  /** Hears that the host is done with the calls of one reply. A row whose replay is still there was never run. */
  noteAnswered(calls: HostCall[]): void {
    const ids = calls.map(({ toolCall }) => toolCall.id).filter(isRow);
    if (ids.length > 0) this.#refused = ids.some((id) => this.rows.replays.has(id));
  }

  noteBlocked(id: string): void {
    this.#blocked.add(id);
  }

  /** Takes over the rows of an interrupted turn. */
  inherit(previous: Tracker): void {
    for (const id of previous.#rowIds.splice(0)) this.#rowIds.push(id);
  }

  forget(): void {
    for (const id of this.#rowIds) this.rows.replays.delete(id);
  }

  #begin(id: string, activity: Activity): void {
    if (this.lentNames.has(activity.name)) return this.#announcement(id).resolve();
    const admitted = this.#admitted.get(id);
    if (!admitted) return this.#show(id, activity);
    this.#admitted.delete(id);
    this.#blocked.delete(id);
    this.#running.set(id, admitted);
  }

  #announcement(id: string): PromiseWithResolvers<void> {
    const announcement = this.#announced.get(id) ?? Promise.withResolvers();
    this.#announced.set(id, announcement);
    return announcement;
  }

  #show(id: string, activity: Activity, late = false): void {
    const blocked = this.#blocked.delete(id);
    const calls = blocked && this.#refused ? [] : this.rows.callsFor(activity, this.tools);
    if (calls.length === 0) {
      const note = [blocked && 'Blocked', activity.name, activity.detail];
      this.outbox.say('thinking', note.filter(Boolean).join(': '));
      return this.outbox.endBlock();
    }
    this.outbox.call(...calls.map((call) => this.#row(call, activity, late)));
  }

  #row(call: ToolCall, activity: Activity, late: boolean): HostCall {
    this.#addReplay(call, activity);
    const answered: HostCall['answered'] = (_, steered) => {
      // GSD skips its calls when the user interjects, but Codex has made this one already.
      if (steered && this.rows.replays.has(call.id)) this.outbox.call(this.#row(this.rows.again(call), activity, true));
    };
    const note = late ? [activity.command ?? activity.name, textOf(activity.display().content)].join('\n') : undefined;
    return { toolCall: call, isReport: true, late, note, answered };
  }

  #addReplay(call: ToolCall, activity: Activity, onStart?: () => void): void {
    this.#rowIds.push(call.id);
    this.rows.replays.set(call.id, async (onUpdate) => {
      this.rows.replays.delete(call.id);
      onStart?.();
      await this.#watch(activity, () => onUpdate?.(activity.display()));
      return this.#outcome(activity, call);
    });
  }

  /** Waits for the activity's result, but not for ever once Codex has gone on. */
  async #watch(activity: Activity, onOutput: () => void): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    let timer: NodeJS.Timeout | undefined;
    const onActivity = (): void => (activity.result ? resolve() : onOutput());
    const onOutbox = (): void => {
      if (activity.result || this.outbox.closed) resolve();
      else if (this.outbox.hasBacklog) timer ??= setTimeout(resolve, PATIENCE_MS);
    };
    activity.watchers.add(onActivity);
    this.outbox.watchers.add(onOutbox);
    onOutbox();
    onActivity();
    await promise;
    clearTimeout(timer);
    activity.watchers.delete(onActivity);
    this.outbox.watchers.delete(onOutbox);
  }

  #outcome(activity: Activity, call: ToolCall): RowOutput {
    if (this.outbox.closed && !activity.result) throw new Error(NOT_RUN);
    activity.outlived = !activity.result;
    const output = activity.display(call.arguments.path, activity.outlived ? STILL_RUNNING : undefined);
    const isError = activity.result ? activity.result.isError : this.isEvidence;
    if (isError) throw new Error(textOf(output.content));
    return output;
  }
}
