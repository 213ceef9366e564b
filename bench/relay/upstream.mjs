// A gateway of two APIs that does no work: it counts a request's bytes and sends a reply made beforehand.
import { once } from 'node:events';
import { createServer } from 'node:http';

const frame = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;

function chat(words) {
  const head = { id: 'chatcmpl-1', object: 'chat.completion.chunk', created: 1, model: 'm' };
  const chunk = (fields) => `data: ${JSON.stringify({ ...head, ...fields })}\n\n`;
  const choice = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] });
  const usage = { prompt_tokens: 100, completion_tokens: words.length, total_tokens: 100 + words.length };
  return {
    start: choice({ role: 'assistant' }),
    delta: (word) => choice({ content: word }),
    end: `${choice({}, 'stop')}${chunk({ choices: [], usage })}data: [DONE]\n\n`,
  };
}

function anthropic(words) {
  const usage = { input_tokens: 100, output_tokens: 0 };
  const message = { id: 'msg_1', type: 'message', role: 'assistant', model: 'm', content: [], usage };
  return {
    start:
      frame('message_start', { message }) +
      frame('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
    delta: (word) => frame('content_block_delta', { index: 0, delta: { type: 'text_delta', text: word } }),
    end:
      frame('content_block_stop', { index: 0 }) +
      frame('message_delta', { delta: { stop_reason: 'end_turn' }, usage: { output_tokens: words.length } }) +
      frame('message_stop'),
  };
}

const WRITERS = { '/v1/chat/completions': chat, '/v1/messages': anthropic };

let script;

const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  let bytes = 0;
  await once(
    request.on('data', (chunk) => (bytes += chunk.length)),
    'end',
  );
  const reply = script?.replies[request.url.split('?')[0]];
  if (!reply) return response.writeHead(404).end();
  // A translator that dropped the history would be fast.
  if (bytes < script.minBytes) return response.writeHead(400).end('The history is missing.');
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(reply.text);
  response.end(reply.end);
});

process.on('message', ({ word, deltas, minBytes }) => {
  const words = Array.from({ length: deltas }, (_, index) => word + (index % 10));
  const replies = Object.entries(WRITERS).map(([path, write]) => {
    const { start, delta, end } = write(words);
    return [path, { text: Buffer.from(start + words.map(delta).join('')), end }];
  });
  script = { replies: Object.fromEntries(replies), minBytes };
  process.send('ready');
});
process.on('disconnect', () => process.exit());
await once(server.listen(0, '127.0.0.1'), 'listening');
process.send(`http://127.0.0.1:${server.address().port}`);
