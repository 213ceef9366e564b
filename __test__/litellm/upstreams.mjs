// One scripted model behind both APIs: it runs a command, calls a host tool, and then repeats what they gave it.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { call, say, shell, startGateway } from 'codex-host/testing';

const COMMAND = { cmd: 'echo $((6 * 7)) | tee answer.txt' };
const LOOKUP = { city: 'Oslo' };

const textOf = (output) => (typeof output === 'string' ? output : JSON.stringify(output));

/** Tools that the gateway dropped cannot be called, so the model looks for them as a real one would. */
export function startResponsesUpstream() {
  return startGateway(({ input, tools = [] }) => {
    const outputs = input.filter(({ type }) => type === 'function_call_output').map(({ output }) => textOf(output));
    const lender = tools.find((tool) => tool.tools?.some(({ name }) => name === 'weather'));
    if (!lender) return [say('I have no tools.')];
    const steps = [shell(COMMAND.cmd), call('weather', LOOKUP, { namespace: lender.name })];
    return [steps[outputs.length] ?? say(outputs.join('\n'))];
  });
}

function chatDelta({ messages, tools = [] }) {
  const outputs = messages.filter(({ role }) => role === 'tool').map(({ content }) => textOf(content));
  const named = (ending) => tools.map((tool) => tool.function?.name).find((name) => name?.endsWith(ending));
  if (!named('weather')) return { content: 'I have no tools.' };
  const [name, args] =
    [
      [named('exec_command'), COMMAND],
      [named('weather'), LOOKUP],
    ][outputs.length] ?? [];
  if (!name) return { content: outputs.join('\n') };
  const id = `call_${randomUUID()}`;
  return { tool_calls: [{ index: 0, id, type: 'function', function: { name, arguments: JSON.stringify(args) } }] };
}

/** It has `/v1/chat/completions` and nothing else. */
export async function startChatUpstream() {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.url !== '/v1/chat/completions') return void response.writeHead(404).end('{"detail":"Not Found"}');
    const body = await json(request);
    requests.push({ headers: request.headers, body });
    const delta = { role: 'assistant', ...chatDelta(body) };
    const head = { id: `chatcmpl-${randomUUID()}`, object: 'chat.completion.chunk', created: 1, model: body.model };
    const chunks = [
      { choices: [{ index: 0, delta, finish_reason: null }] },
      { choices: [{ index: 0, delta: {}, finish_reason: delta.tool_calls ? 'tool_calls' : 'stop' }] },
      { choices: [], usage: { prompt_tokens: 100, completion_tokens: 7, total_tokens: 107 } },
    ];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const chunk of chunks) response.write(`data: ${JSON.stringify({ ...head, ...chunk })}\n\n`);
    response.end('data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, requests, close: () => server.close() };
}
