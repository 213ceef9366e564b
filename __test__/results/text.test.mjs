// A turn's text is what the model finally said, and a turn without it is never a silent success.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, say, sendEvent } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { setups } from '../bridge/model.mjs';
import { createWorld, transports } from '../support/world.mjs';

const warnings = (events) => events.filter(({ kind }) => kind === 'warning').map(({ message }) => message);

/** The messages that a host has, once it has dropped the abandoned ones. */
function messagesOf(events) {
  const messages = [];
  let open = '';
  for (const event of events) {
    if (event.type === 'text_delta') open += event.text;
    if (event.type === 'text_end' && !event.abandoned) messages.push(open);
    if (event.type === 'text_end') open = '';
  }
  return messages;
}

function streamWith(deltas, item, response) {
  sendEvent(response, 'response.output_item.added', { output_index: 0, item: { ...item, content: [] } });
  for (const delta of deltas) {
    sendEvent(response, 'response.output_text.delta', { item_id: item.id, output_index: 0, content_index: 0, delta });
  }
  sendEvent(response, 'response.output_item.done', { output_index: 0, item });
  sendEvent(response, 'response.completed', { response: { id: 'resp' } });
  response.end();
}

describe.each(setups)('$transport with $style', ({ transport, model, shell }) => {
  test('the finished message wins over deltas that are lost, repeated or wrong', async () => {
    const cases = [[' answer is', ' 42.'], ['The The', ' answer is 42.', ' 42.'], ['The answer']];
    const { run, home } = await createWorld(transport, (_, index, response) =>
      streamWith(cases[index], say('The answer is 42.'), response),
    );
    for (const deltas of cases) {
      const { text, events, activityLogPath } = await run({
        model,
        activityLog: { dir: join(home.root, 'log'), name: 'a' },
      });
      expect([text, ...messagesOf(events)], deltas.join('|')).toEqual(['The answer is 42.', 'The answer is 42.']);
      expect(readFileSync(activityLogPath, 'utf8').match(/"text":"[^"]*"/g)).toEqual(['"text":"The answer is 42."']);
    }
  });

  test('a note on the way is never the answer', async () => {
    const note = (phase) => [say('{"testsPass":true}', phase), ...shell('exit 1')];
    const { run, fail } = await createWorld(transport, [note('commentary'), [say('', 'final_answer')], note(), []]);
    const error = await fail({ model, outputSchema: { type: 'object' } });
    expect(error).toMatchObject({
      code: 'invalid_output',
      message: expect.stringContaining('without the final message'),
    });

    const { text, events } = await run({ model });
    expect(text).toBe('');
    expect(warnings(events)).toEqual(['The model ended its turn without a final message.']);
  });

  test('a reply with no message and no call is an error', async () => {
    const { fail } = await createWorld(transport, [[]]);
    expect(await fail({ model })).toMatchObject({ code: 'empty_reply', retryable: true, usage: { inputTokens: 100 } });
  });

  test("a prompt that the user's hook refuses is an error", async () => {
    const hook = { async: false, command: 'echo Not on a Friday >&2; exit 2', timeout: 30, type: 'command' };
    const hash = createHash('sha256').update(JSON.stringify({ event_name: 'user_prompt_submit', hooks: [hook] }));
    const trusted = { enabled: true, trusted_hash: `sha256:${hash.digest('hex')}` };
    const state = { '/<session-flags>/config.toml:user_prompt_submit:0:0': trusted };
    const { fail, gateway } = await createWorld(transport, [[say('Done.')]]);

    const error = await fail({ model, config: { hooks: { UserPromptSubmit: [{ hooks: [hook] }], state } } });
    // Exec does not print the hook's words.
    const reason = transport === 'exec' ? 'UserPromptSubmit hook' : 'Not on a Friday';
    expect(error).toMatchObject({ code: 'prompt_blocked', message: expect.stringContaining(reason) });
    expect(gateway.requests).toEqual([]);
  });
});

describe.each(transports)('%s', (transport) => {
  test('a question for a person is not the answer', async () => {
    const ask = call('request_user_input_async', { questions: [{ title: 'Which one?' }] });
    const { run } = await createWorld(transport, [[ask], []]);
    const { text, events } = await run({ model: undefined });
    expect(text).toBe('');
    expect(messagesOf(events)).toEqual(['Which one?']);
  });

  test('a warning about the config is one notice', async () => {
    const editConfig = (config) => config.replace('[features]', '[features]\nno_such_feature = true');
    const { run } = await createWorld(transport, [[say('Done.')]], { editConfig });
    expect(warnings((await run()).events)).toEqual([expect.stringContaining('no_such_feature')]);
  });
});
