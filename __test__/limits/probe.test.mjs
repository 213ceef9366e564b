import { createServer } from 'node:http';
import { Readable } from 'node:stream';

import { sendEvent } from 'codex-host/testing';
import { expect } from 'vitest';

import { listen } from '../check/setting.mjs';
import { standIn } from '../support/faults.mjs';
import { cappedTest, inCappedHost } from './capped.mjs';
import { probe, tellVersion } from './hosts.mjs';

async function probeOf(answer) {
  const server = createServer((request, response) => request.resume().on('end', () => answer(response)));
  return inCappedHost({}, probe, { options: standIn(tellVersion), url: `http://${await listen(server)}` });
}

/** A stream that fails after `bytes` of comments. */
const failingAfter = (bytes) => (response) => {
  sendEvent(response, 'response.created', { response: {} });
  response.write(`:${'x'.repeat(bytes)}\n\n`);
  sendEvent(response, 'response.failed', { response: { error: { message: 'Unknown model' } } });
};

cappedTest('the probe sees a failure within the first 256 KiB', async () => {
  expect(await probeOf(failingAfter(255 << 10))).toMatchObject({ status: 'fail', diagnosis: 'unknown_model' });
});

// The read that passes the limit is still looked at.
cappedTest('the probe does not see a failure well after them', async () => {
  expect(await probeOf(failingAfter(768 << 10))).toMatchObject({ status: 'pass' });
});

cappedTest('the probe leaves a reply without end', async () => {
  const endless = new Readable({ read: () => endless.push(Buffer.alloc(1 << 16, 'x')) });
  expect(await probeOf((response) => endless.pipe(response))).toMatchObject({ diagnosis: 'not_streaming' });
});
