// `codex-host/testing`: run the real Codex without an account.
export * from './gateway.js';
export * from './home.js';
export * from './items.js';
