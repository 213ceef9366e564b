// The relay's sizes, on each API.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

import { describe, expect, onTestFinished } from 'vitest';

import { cappedTest, inCappedHost, MiB } from '../../__test__/limits/capped.mjs';

const message = { id: 'm', type: 'message', role: 'assistant', content: [] };

/** The events of a reply: its start, a piece of its text, a whole call, and its end. */
const APIS = {
  responses: {
    start: [{ type: 'response.output_item.added', output_index: 0, item: message }],
    text: (delta) => [{ type: 'response.output_text.delta', item_id: 'm', output_index: 0, delta }],
    call: (index) => [
      {
        type: 'response.output_item.done',
        output_index: index,
        item: { id: `c${index}`, type: 'function_call', call_id: `c${index}`, name: 'f', arguments: `{"n":${index}}` },
      },
    ],
    end: [{ type: 'response.completed', response: { id: 'r' } }],
  },
  chat: {
    start: [],
    text: (content) => [{ choices: [{ delta: { content } }] }],
    call: (index) => [
      {
        choices: [
          { delta: { tool_calls: [{ index, id: `c${index}`, function: { name: 'f', arguments: `{"n":${index}}` } }] } },
        ],
      },
    ],
    end: [{ choices: [{ delta: {}, finish_reason: 'stop' }] }],
  },
  anthropic: {
    start: [
      { type: 'message_start', message: { id: 'r' } },
      { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    ],
    text: (text) => [{ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } }],
    call: (index) => [
      {
        type: 'content_block_start',
        index,
        content_block: { type: 'tool_use', id: `c${index}`, name: 'f', input: { n: index } },
      },
      { type: 'content_block_stop', index },
    ],
    end: [{ type: 'message_delta', delta: { stop_reason: 'end_turn' } }, { type: 'message_stop' }],
  },
};

function* reply({ start, text, call, end }, { pieces = 1, pieceBytes = 1, calls = 0 }) {
  const frames = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
  const piece = frames(text('x'.repeat(pieceBytes)));
  yield frames(start);
  for (let count = 0; count < pieces; count++) yield piece;
  for (let index = 1; index <= calls; index++) yield frames(call(index));
  yield frames(end);
}

/** Sends a history of `mebibytes` through a relay, and gives the status and the end of the reply. */
async function ask(host, { provider, mebibytes = 0 }) {
  const providers = { providers: { provider }, model_provider: 'provider' };
  const relay = await host.startRelay({ providers, env: { NO_PROXY: '127.0.0.1' } });
  const item = (content) => JSON.stringify({ type: 'message', role: 'user', content });
  const kibibyte = `${item('x'.repeat(1023 - item('').length))},`;
  const block = Buffer.from(kibibyte.repeat(1024));
  const headers = { authorization: `Bearer ${relay.token}` };
  const request = require('node:http').request(`${relay.baseUrl}/responses`, { method: 'POST', headers, agent: false });
  request.write('{"model":"m","stream":true,"tools":[{"type":"function","name":"f","parameters":{}}],"input":[');
  for (let count = 0; count < mebibytes; count++) request.write(block);
  const [response] = await require('node:events').once(request.end(`${item('Go.')}]}`), 'response');
  let [bytes, tail] = [0, ''];
  for await (const chunk of response) {
    bytes += chunk.length;
    tail = (tail + chunk.subarray(-1000)).slice(-1000);
  }
  await relay.close();
  return { status: response.statusCode, bytes, tail };
}

describe.each(Object.keys(APIS))('on %s', (api) => {
  async function through(memoryMiB, { mebibytes, ...sizes }) {
    const received = [];
    const gateway = createServer(async (request, response) => {
      let bytes = 0;
      for await (const chunk of request) bytes += chunk.length;
      received.push(bytes);
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      // The relay hangs up on a reply that is too long.
      await pipeline(Readable.from(reply(APIS[api], sizes)), response).catch(() => {});
    });
    await once(gateway.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => gateway.close().closeAllConnections());
    const provider = { base_url: `http://127.0.0.1:${gateway.address().port}/v1`, wire_api: api };
    return { ...(await inCappedHost({ memoryMiB }, ask, { provider, mebibytes })), received };
  }

  const ending = (words) => ({ tail: expect.stringContaining(words), received: [expect.any(Number)] });

  cappedTest('a request of 127 MiB arrives', async () => {
    const outcome = await through(1280, { mebibytes: 127 });
    expect(outcome).toMatchObject(ending('response.completed'));
    expect(outcome.received[0]).toBeGreaterThan(120 * MiB);
  });

  cappedTest('a request of 129 MiB is refused', async () => {
    expect(await through(768, { mebibytes: 129 })).toMatchObject({ ...ending('128 MiB'), status: 413, received: [] });
  });

  cappedTest('a reply of 255 MiB arrives', async () => {
    const outcome = await through(3072, { pieces: 255 * 16, pieceBytes: 64 << 10 });
    expect(outcome).toMatchObject(ending('response.completed'));
    expect(outcome.bytes).toBeGreaterThan(255 * MiB);
  });

  cappedTest('a reply without end fails, and is not asked for again', async () => {
    expect(await through(1024, { pieces: Infinity, pieceBytes: 64 << 10 })).toMatchObject(ending('256 MiB'));
  });

  cappedTest('a reply of 4,096 items arrives', async () => {
    expect(await through(512, { calls: 4095 })).toMatchObject(ending('response.completed'));
  });

  cappedTest('a reply of items without end fails', async () => {
    expect(await through(512, { calls: Infinity })).toMatchObject(ending('4096 items'));
  });
});
