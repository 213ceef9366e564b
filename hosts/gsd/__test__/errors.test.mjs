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
const passing = (category, code) => ({ category, code, retryable: true });
const lasting = (category, code) => ({ category, code, retryable: false });
const CASES = [
  ['retry', passing('rate_limit', 'rate_limited'), 'exceeded retry limit, last status: 429 Too Many Requests'],
  ['retry', passing('gateway', 'server_error'), 'unexpected status 502 Bad Gateway: status 403, no quota'],
  ['retry', passing('gateway', 'stream_cut'), 'stream disconnected before completion'],
  ['retry', passing('crash', 'codex_crashed'), 'Codex exited before it finished (signal: 9)'],
  ['retry', passing('timeout', 'idle_timeout'), 'Codex made no progress for 1500 ms (idleMs)'],
  ['stop', lasting('timeout', 'hard_timeout'), 'The turn passed its limit of 1500 ms'],
  ['stop', lasting('gateway', 'endpoint_not_found'), 'unexpected status 404 Not Found'],
  ['stop', lasting('gateway', 'invalid_request'), 'The number of tools exceeds the limit of 128'],
  ['stop', lasting('auth', 'unauthorized'), 'unexpected status 401 Unauthorized'],
  ['stop', lasting('config', 'invalid_config'), 'config.toml:502:1: expected a value'],
  ['stop', lasting('not_installed', 'not_installed'), 'Codex was not found'],
  ['stop', lasting('unknown', 'unknown'), 'something new'],
  ['wait', passing('rate_limit', 'usage_limit'), "You've hit your usage limit. Try again at 5:00 PM."],
  ['compact', lasting('context_window', 'context_window'), 'Codex ran out of room'],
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
  for (const [action, kind, message] of CASES) {
    test(`${action}: ${message}`, async () => {
      const classify = await classifier(host);
      for (const detail of ['', ...MISLEADING]) {
        const worded = errorMessage({ ...kind, message: `${message} ${detail}` });
        assert.equal(classify(worded), action === 'wait' && host !== GSD ? 'stop' : action, worded);
        assert.ok(worded.replaceAll('\u2060', '').endsWith(`${message} ${detail}`));
      }
    });
  }
});
