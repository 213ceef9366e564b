export { startToolBridge } from './bridge.js';
export * from './check.js';
export * from './config.js';
export { CodexError, type CodexErrorDetails } from './error.js';
export { startRelay } from './relay.js';
export { runCodexTurn, streamCodexTurn } from './run.js';
export { startCodexServer } from './server.js';
export { defineTool } from './tools.js';
export type * from './types.js';
