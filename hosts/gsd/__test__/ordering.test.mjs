// Orders of events that a real host and Codex cannot be made to keep: late results, early aborts, absent callers.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Conversation } from '../dist/conversation.js';
import { markAfter, unseenBy } from '../dist/history.js';
import { Outbox } from '../dist/outbox.js';
import { Provider } from '../dist/provider.js';
import { Reply } from '../dist/reply.js';
import { toolCall } from '../dist/rows.js';
import { Meter } from '../dist/usage.js';
import { textOf } from './world.mjs';

const model = { api: 'codex', provider: 'codex-reaper', id: 'codex-reaper:gpt-5.5' };
const late = { toolCall: toolCall('bash', { command: 'npm test' }), late: true, note: 'exited with code 1' };

function finishedTurn(...items) {
  const outbox = new Outbox(new Meter());
  for (const item of items) {
    if (typeof item === 'string') outbox.say('text', item);
    else outbox.call(item);
    outbox.endBlock();
  }
  outbox.close();
  return async () => {
    const reply = new Reply(model);
    return { calls: await outbox.fill(reply, () => true), message: reply.message };
  };
}

test('a result that comes between a remark and the answer gets its row, before the answer', async () => {
  const next = finishedTurn('Waiting.', late, 'It failed.');
  const [first, second] = [await next(), await next()];
  assert.deepEqual([textOf(first.message), first.calls], ['Waiting.', [late]]);
  assert.deepEqual([textOf(second.message), second.calls], ['It failed.', []]);
});

test('a result that comes after the answer is noted, and the answer stays last', async () => {
  const { calls, message } = await finishedTurn('Done.', late)();
  assert.deepEqual([calls, textOf(message), message.content.at(-1).thinking], [[], 'Done.', late.note]);
});

test('a prompt that was aborted before any reply is sent again', () => {
  const lost = { role: 'user', content: 'Lost?', timestamp: 1 };
  const aborted = { role: 'assistant', content: [], stopReason: 'aborted', timestamp: 2 };
  const next = { role: 'user', content: 'Next.', timestamp: 3 };
  assert.deepEqual(unseenBy(markAfter([lost], aborted), [lost, aborted, next]), [lost, next]);
});

for (const cause of ['aborts', 'never returns']) {
  test(`a turn outside the session is closed if its caller ${cause}`, async (t) => {
    t.mock.timers.enable({ apis: ['setTimeout'] });
    t.mock.method(Conversation.prototype, 'answer', async (_, reply) => reply.call(toolCall('add', {})));
    const close = t.mock.method(Conversation.prototype, 'close');
    const abort = new AbortController();
    await new Provider({ host: {}, settings: { codex: {} } })
      .stream(model, { messages: [] }, { signal: abort.signal })
      .result();
    assert.equal(close.mock.callCount(), 0);
    if (cause === 'aborts') abort.abort();
    else t.mock.timers.tick(10 * 60_000);
    assert.equal(close.mock.callCount(), 1);
  });
}
