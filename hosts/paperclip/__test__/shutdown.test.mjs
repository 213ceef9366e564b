// A process of its own, since a host shuts down only once.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startHost } from './harness/adapter.mjs';

test('Codex stops as soon as the server is told to shut down, not only when it exits', async () => {
  // Like Paperclip, this process handles the signal and lives on for a while.
  process.once('SIGTERM', () => {});
  await using host = await startHost(() => new Promise(() => process.kill(process.pid, 'SIGTERM')));

  const run = await host.run();

  assert.partialDeepStrictEqual(run, { errorCode: 'server_shutdown_interrupted', errorFamily: 'transient_upstream' });
  assert.ok(run.sessionId);
});
