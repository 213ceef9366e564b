// The wording of failures, judged by the hosts' own classifiers.
import assert from 'node:assert/strict';
import { realpathSync } from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { errorMessage } from '../dist/errors.js';
import { GSD, inEachHost } from './world.mjs';

const MISLEADING = [
  'at http://127.0.0.1:45002/v1 (request 429)',
  'the session was terminated, timed out, please retry your request',
  'stream disconnected before completion: connection refused, network is unavailable',
  'Invalid API key for this account; see billing',
  'Service Unavailable: internal server error, overloaded',
];
const CASES = [
  ['retry', 'rate_limit', 'exceeded retry limit, last status: 429 Too Many Requests'],
  ['retry', 'gateway', 'unexpected status 502 Bad Gateway'],
  ['retry', 'gateway', 'stream disconnected before completion'],
  ['retry', 'crash', 'Codex exited before it finished (signal: 9)'],
  ['retry', 'timeout', 'Codex made no progress for 1500 ms (idleMs)'],
  ['stop', 'timeout', 'The turn passed its limit of 1500 ms (hardMs)'],
  ['stop', 'gateway', 'unexpected status 404 Not Found'],
  ['stop', 'gateway', '{"error":{"message":"Unknown parameter"}}'],
  ['stop', 'gateway', '{"error":{"message":"The number of tools exceeds the limit of 128"}}'],
  ['stop', 'auth', 'unexpected status 401 Unauthorized'],
  ['stop', 'config', 'config.toml:502:1: expected a value'],
  ['stop', 'not_installed', 'Codex was not found'],
  ['stop', 'unknown', 'something new'],
  ['wait', 'rate_limit', "You've hit your usage limit. Try again at 5:00 PM."],
  ['compact', 'context_window', 'Codex ran out of room'],
];

async function classifier(host) {
  const message = (text) => ({ stopReason: 'error', errorMessage: text, content: [] });
  if (host !== GSD) {
    const { isContextOverflow, isRetryableAssistantError } = await import('@earendil-works/pi-ai');
    return (text) =>
      isContextOverflow(message(text)) ? 'compact' : isRetryableAssistantError(message(text)) ? 'retry' : 'stop';
  }
  const load = (path) => import(new URL(path, pathToFileURL(realpathSync(host.bin))));
  const { isContextOverflow } = await load('../packages/pi-ai/dist/utils/overflow.js');
  const { RETRYABLE_ERROR_RE } = await load('../packages/pi-coding-agent/dist/core/retryable-error-regex.js');
  const { classifyError, isTransient } = await load('resources/extensions/gsd/error-classifier.js');
  return (text) => {
    if (isContextOverflow(message(text))) return 'compact';
    const autoModeRetries = isTransient(classifyError(text));
    if (RETRYABLE_ERROR_RE.test(text)) return autoModeRetries ? 'retry' : 'retry, but not in auto mode';
    return autoModeRetries ? 'wait' : 'stop';
  };
}

inEachHost((host) => {
  for (const [action, category, message] of CASES) {
    test(`${action}: ${message}`, async () => {
      const classify = await classifier(host);
      for (const detail of ['', ...MISLEADING]) {
        const worded = errorMessage({ category, message: `${message} ${detail}` });
        assert.equal(classify(worded), action === 'wait' && host !== GSD ? 'stop' : action, worded);
        assert.ok(worded.replaceAll('\u2060', '').endsWith(`${message} ${detail}`));
      }
    });
  }
});
