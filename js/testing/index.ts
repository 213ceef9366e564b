// `codex-host/testing`: run the real Codex without an account.
export * from './gateway.js';
export * from './home.js';
export * from './items.js';
export type { AnthropicBlock, AnthropicBody } from './anthropic.js';
export type { ChatBody, ChatMessage } from './chat.js';
export type { Vendor } from './model.js';
export type { RequestBody } from './responses.js';
