// Calls the host's tool hooks for what does not pass through its agent loop.
import type { AssistantMessage } from '@earendil-works/pi-ai';
import type { GuardAction, GuardVerdict, McpToolResult } from 'codex-host';

import { providerDeps } from './provider-api.js';
import type { Content, RequestOptions } from './request.js';
import { toolCall } from './rows.js';

const IN_STATE = /[\\/]\.gsd[\\/]/;
/** A path among a tool's arguments may be one that it only reads; its name is all there is to go by. */
const READER = /^(mcp__.+__)?(read|get|list|search|view|show)(?![a-z])/;

export class Hooks {
  constructor(
    private readonly options: RequestOptions,
    private readonly assistantMessage: AssistantMessage,
    /** GSD counts an allowed call as running until it hears of a result. */
    private readonly wantsResults: boolean,
  ) {}

  /** The hosts' gates look only at a tool named `write`, so each file is put to them as one. */
  async checkWrites(action: GuardAction): Promise<GuardVerdict | undefined> {
    const deps = providerDeps();
    for (const path of writtenBy(action)) {
      const gate = deps?.shouldBlockContextWrite?.(
        'write',
        path,
        deps.getMilestoneId?.() ?? null,
        deps.isDepthVerified?.() ?? false,
      );
      if (gate?.block) return gate;
      const content = action.kind === 'tool' ? JSON.stringify(action.input) : commandOf(action);
      const verdict = await this.check('write', { path, content });
      if (verdict) return verdict;
    }
    return undefined;
  }

  /** The verdict on a call that Codex would run, if the hooks block it. */
  async check(name: string, args: unknown): Promise<GuardVerdict | undefined> {
    const { beforeToolCall, afterToolCall, signal } = this.options;
    const call = { assistantMessage: this.assistantMessage, toolCall: toolCall(name, args), args };
    const verdict = await beforeToolCall?.(call, signal);
    if (verdict?.block) return { block: true, reason: verdict.reason };
    const result = { content: [{ type: 'text' as const, text: 'Handed to Codex.' }], details: {} };
    if (this.wantsResults) await afterToolCall?.({ ...call, result, isError: false }, signal);
    return undefined;
  }

  /** Runs a tool that the host does not know between the host's hooks. */
  async run(name: string, args: unknown, execute: () => Promise<McpToolResult | string>): Promise<McpToolResult> {
    const { beforeToolCall, afterToolCall, signal } = this.options;
    const call = { assistantMessage: this.assistantMessage, toolCall: toolCall(name, args), args };
    const verdict = await beforeToolCall?.(call, signal);
    if (verdict?.block) throw new Error(verdict.reason ?? 'The host blocked this call.');
    const returned = await execute().catch((error: unknown) => ({ ...asResult(String(error)), isError: true }));
    const result = asResult(returned);
    const isError = result.isError === true;
    const content = (result.content ?? []) as Content;
    const amended = await afterToolCall?.({ ...call, result: { details: {}, ...result, content }, isError }, signal);
    // Structured content would give away what a hook has taken out.
    const structuredContent = amended?.content ? undefined : result.structuredContent;
    return { content: amended?.content ?? content, structuredContent, isError: amended?.isError ?? isError };
  }
}

export function commandOf(action: GuardAction): string {
  return (action.input as { command: string }).command;
}

function writtenBy({ kind, name, writes }: GuardAction): string[] {
  if (kind !== 'tool') return writes;
  return READER.test(name) ? [] : writes.filter((path) => IN_STATE.test(path));
}

function asResult(returned: McpToolResult | string): McpToolResult {
  return typeof returned === 'string' ? { content: [{ type: 'text', text: returned }] } : returned;
}
