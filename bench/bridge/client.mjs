// An MCP client on bare sockets, so light that the server sets the pace.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';

const INITIALIZE = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } };

/** Opens one session and gives a `request(method, params)` for each of its connections. It resolves to the body. */
export async function openSession({ url, token }, connections) {
  const { host, hostname, port, pathname } = new URL(url);
  let lastId = 0;
  let head =
    `POST ${pathname} HTTP/1.1\r\nhost: ${host}\r\nauthorization: Bearer ${token}\r\n` +
    'content-type: application/json\r\naccept: application/json, text/event-stream\r\n';

  async function open() {
    const socket = connect({ host: hostname, port, noDelay: true }).unref();
    await once(socket, 'connect');
    const nextReply = readReplies(socket);
    return (message) => {
      const body = JSON.stringify({ jsonrpc: '2.0', ...message });
      socket.write(`${head}content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
      return nextReply();
    };
  }

  const senders = await Promise.all(Array.from({ length: connections }, open));
  const { headers } = await senders[0]({ id: ++lastId, method: 'initialize', params: INITIALIZE });
  head += `mcp-protocol-version: ${INITIALIZE.protocolVersion}\r\n${/mcp-session-id: .*\r\n/i.exec(headers) ?? ''}`;
  await senders[0]({ method: 'notifications/initialized' });
  return senders.map((send) => async (method, params) => (await send({ id: ++lastId, method, params })).body);
}

function readReplies(socket) {
  let waiting, headers, missing;
  let chunks = [];
  socket.on('error', (error) => waiting?.reject(error));
  socket.on('data', (chunk) => {
    if (!headers) {
      const end = chunk.indexOf('\r\n\r\n') + 4;
      headers = chunk.toString('latin1', 0, end);
      assert.match(headers, /^HTTP\/1.1 20[02]/);
      missing = Number(/content-length: (\d+)/i.exec(headers)?.[1]);
      chunk = chunk.subarray(end);
    }
    chunks.push(chunk);
    missing -= chunk.length;
    // Without a length the body is chunked. Its framing is left in it.
    if (Number.isNaN(missing) ? chunk.toString('latin1', chunk.length - 5) !== '0\r\n\r\n' : missing > 0) return;
    waiting.resolve({ headers, body: Buffer.concat(chunks) });
    [headers, chunks] = [undefined, []];
  });
  return () => new Promise((resolve, reject) => (waiting = { resolve, reject }));
}
