export * from './config.js';
export { CodexError, type CodexErrorDetails } from './error.js';
export type * from './types.js';
