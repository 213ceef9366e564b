// A process of its own, since a host shuts down only once.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { say } from 'codex-host/testing';

import { startHost } from './harness/adapter.mjs';

test('Codex stops as soon as the server is told to shut down, not only when it exits', async () => {
  await using host = await startHost((_, index) =>
    index ? new Promise(() => process.kill(process.pid, 'SIGTERM')) : [say('Done.')],
  );
  await host.run();
  // Like Paperclip, this process handles the signal, from some time after its first run, and lives on for a while.
  process.once('SIGTERM', () => {});

  const run = await host.run();

  assert.partialDeepStrictEqual(run, { errorCode: 'server_shutdown_interrupted', errorFamily: 'transient_upstream' });
  assert.ok(run.sessionId);
});
