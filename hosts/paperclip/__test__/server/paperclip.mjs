// The one server of these tests. Its user has no Codex login.
import assert from 'node:assert/strict';
import { after, afterEach, beforeEach } from 'node:test';

import { say, shell } from 'codex-host/testing';

import { startPaperclip } from '../harness/paperclip.mjs';

export const paperclip = await startPaperclip();
export const { api, company, hire } = paperclip;

after(paperclip.stop);
beforeEach(() => paperclip.install());
afterEach(() => assert.deepEqual(paperclip.stray.requests, []));

export const done = () => [say('Done.')];

/** A command that the model waits for. */
export const run = (command) => shell(command, { yield_time_ms: 30_000 });

export const statusOf = async (issue) => (await api('GET', `/issues/${issue.id}`)).status;
