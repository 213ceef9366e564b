// One Codex turn as the host sees it: several replies, with the turn waiting while the host runs the tools between.
import type { AssistantMessage, Tool } from '@earendil-works/pi-ai';
import type { GuardAction, GuardVerdict, McpToolResult, ToolCall, TurnEvent, TurnResult } from 'codex-host';

import type { Failure } from './errors.js';
import { commandOf, Hooks } from './hooks.js';
import type { Host } from './host.js';
import { type HostCall, Outbox } from './outbox.js';
import { autoUnit, findProject } from './project.js';
import { isPause, type Reply } from './reply.js';
import type { ChatMessage, Request } from './request.js';
import { lendable, type ToolRunner } from './tools.js';
import { Tracker } from './tracker.js';
import type { Services } from './turn.js';
import type { Meter } from './usage.js';

export type Outcome = { result: TurnResult; error?: undefined } | { result?: undefined; error: Failure };

export class Exchange implements ToolRunner {
  readonly lent: Tool[];
  readonly modelId: string;
  /** The latest reply after which the turn went on. */
  lastReply?: AssistantMessage;
  readonly outcome: Promise<Outcome>;
  readonly #lentNames: Set<string>;
  readonly #host: Host;
  readonly #isExec: boolean;
  readonly #outbox: Outbox;
  readonly #tracker: Tracker;
  readonly #hooks: Hooks;
  readonly #abort = new AbortController();
  readonly #signal: AbortSignal;
  #awaited: HostCall[] = [];
  #hasHadReply = false;

  constructor(
    { host, rows, settings }: Services,
    private readonly meter: Meter,
    { model, tools, options }: Request,
    firstReply: Reply,
    run: (exchange: Exchange, signal: AbortSignal) => Promise<TurnResult>,
    interrupted?: Exchange,
  ) {
    this.#host = host;
    this.#isExec = settings.transport === 'exec';
    this.#outbox = new Outbox(meter);
    this.modelId = model.id;
    this.lent = lendable(tools, host);
    this.#lentNames = new Set(this.lent.map(({ name }) => name));
    const isAuto = autoUnit(findProject(host.cwd)) !== undefined;
    this.#tracker = new Tracker(rows, this.#outbox, tools, this.#lentNames, isAuto);
    this.#hooks = new Hooks(options, firstReply.message, host.gsd !== undefined);
    if (interrupted) {
      this.#outbox.inherit(interrupted.#outbox);
      this.#tracker.inherit(interrupted.#tracker);
    }
    this.#signal = AbortSignal.any([this.#abort.signal, ...(options.signal ? [options.signal] : [])]);
    this.outcome = run(this, this.#signal)
      .then(
        (result) => ({ result }),
        (error: Error) => ({ error }),
      )
      .finally(() => this.#outbox.close());
  }

  get isCancelled(): boolean {
    return this.#signal.aborted;
  }

  get isOver(): boolean {
    return this.#outbox.closed;
  }

  onEvent(event: TurnEvent): void {
    if ('toolCallId' in event) this.#tracker.track(event);
    else if (event.type === 'text_delta') this.#outbox.say('text', event.text);
    else if (event.type === 'thinking_delta') this.#outbox.say('thinking', event.thinking);
    else if (event.type === 'text_end') this.#outbox.endBlock(event.abandoned && !this.isCancelled);
    else if (event.type === 'thinking_end') this.#outbox.endBlock();
    else if (event.type === 'reply_end') this.#noteReply(event);
    else if (event.type === 'usage') this.#outbox.endRequest();
    else if (event.type === 'compaction') this.#host.notify('Codex has compacted its context.');
    else if (event.type === 'notice' && event.kind === 'warning') this.#host.warnOnce(`Codex: ${event.message}`);
    else if (event.type === 'notice') this.#host.notify(`Codex: ${event.message}`);
  }

  #noteReply(event: Extract<TurnEvent, { type: 'reply_end' }>): void {
    // Exec has no event for the end of a request, so the next reply stands for it.
    if (this.#isExec && this.#hasHadReply && !event.isSubagent) this.#outbox.endRequest();
    this.#hasHadReply ||= !event.isSubagent;
    this.meter.note(event);
    this.#outbox.wake();
  }

  async guard(action: GuardAction): Promise<GuardVerdict | undefined> {
    const verdict = await this.#judge(action);
    if (verdict?.block) this.#tracker.noteBlocked(action.toolCallId);
    return verdict;
  }

  async #judge(action: GuardAction): Promise<GuardVerdict | undefined> {
    const { kind, name, input } = action;
    // GSD's workflow tools apply its gates themselves, and list files that they do not write.
    if (this.#lentNames.has(name) && name.startsWith('gsd_')) return undefined;
    const verdict = await this.#hooks.checkWrites(action);
    if (verdict) return verdict;
    if (kind === 'command') {
      const command = commandOf(action);
      // GSD's row is a `bash` call and meets those hooks by itself. Pi's has another name.
      const ofRow = this.#host.gsd && (await this.#tracker.admit(action.toolCallId, command));
      return ofRow ?? this.#hooks.check('bash', { command });
    }
    // A tool that we lent meets the hooks when it runs.
    return name.startsWith('mcp__') && !this.#lentNames.has(name) ? this.#hooks.check(name, input) : undefined;
  }

  lend(name: string, args: unknown, { toolCallId }: ToolCall): Promise<McpToolResult> {
    // A loaded thread may know of more tools than this turn has.
    if (!this.#lentNames.has(name)) throw new Error(`The host has switched ${name} off.`);
    return this.#tracker.lend(name, args, toolCallId);
  }

  runRegistered(name: string, args: unknown, execute: () => Promise<McpToolResult | string>): Promise<McpToolResult> {
    return this.#hooks.run(name, args, execute);
  }

  /** Streams the next reply. False if it is the turn's last. */
  async fill(reply: Reply): Promise<boolean> {
    // Once the turn has stopped, Codex takes a queued command or call of a host tool as cancelled, so it must not run.
    const isWanted = ({ isReport }: HostCall): boolean => isReport || !(this.isCancelled || this.isOver);
    this.#awaited = await this.#outbox.fill(reply, isWanted);
    for (const { toolCall } of this.#awaited) reply.call(toolCall);
    if (this.#awaited.length > 0) reply.message.stopReason = 'toolUse';
    else if (!reply.isPaused) return false;
    this.lastReply = reply.message;
    return true;
  }

  /** Whether `messages` hold the last reply, after which the turn is waiting. */
  isAwaiting(messages: readonly { role: string }[]): boolean {
    const id = this.#awaited[0]?.toolCall.id;
    const replies = messages.filter((message): message is AssistantMessage => message.role === 'assistant');
    const last = this.lastReply;
    if (last && isPause(last)) return replies.some(({ timestamp }) => timestamp === last.timestamp);
    return replies.some(({ content }) => content.some((block) => block.type === 'toolCall' && block.id === id));
  }

  /** Lets Codex go on with the results that the host has added. */
  answer(messages: ChatMessage[]): void {
    const steered = messages.some(({ role }) => role === 'user');
    const results = new Map(messages.flatMap((each) => (each.role === 'toolResult' ? [[each.toolCallId, each]] : [])));
    this.#tracker.noteAnswered(this.#awaited);
    for (const call of this.#awaited.splice(0)) call.answered(results.get(call.toolCall.id), steered);
  }

  cancel(): Promise<Outcome> {
    this.#abort.abort();
    return this.outcome;
  }

  forget(): void {
    this.#tracker.forget();
  }
}
