// The same tools, as each contender lends them. Importing this loads none of the contenders.
import { once } from 'node:events';

const description = 'Repeats a text';
const namesOf = (count) => Array.from({ length: count }, (_, index) => `tool_${index}`);
const execute = async ({ text, times }) => ({ content: [{ type: 'text', text: text.repeat(times) }] });

export function ourTools(count) {
  return namesOf(count).map((name) => {
    const properties = { text: { type: 'string' }, times: { type: 'integer' }, [name]: { enum: ['a', 'b'] } };
    return { name, description, inputSchema: { type: 'object', properties, required: ['text', 'times'] }, execute };
  });
}

async function listen(answer) {
  const { createServer } = await import('node:http');
  const http = createServer({ keepAliveTimeout: 0 }, answer);
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const close = () => (http.close(), http.closeAllConnections());
  return { url: `http://127.0.0.1:${http.address().port}/mcp`, token: 'unchecked', close };
}

/** The same schemas in Zod, which both peers take. */
export async function zodTools(count) {
  const { z } = await import('zod');
  const schemaOf = (name) => z.object({ text: z.string(), times: z.int(), [name]: z.enum(['a', 'b']).optional() });
  return namesOf(count).map((name) => [name, { description, inputSchema: schemaOf(name) }]);
}

/** The AI SDK provider's own small server. It has no sessions or cancellation, and its results are only text. */
export async function providerServer(tools) {
  const { createLocalMcpServer, tool } = await import('ai-sdk-provider-codex-cli');
  const lent = tools.map(([name, { inputSchema }]) =>
    tool({ name, description, parameters: inputSchema, execute: async ({ text, times }) => text.repeat(times) }),
  );
  const server = await createLocalMcpServer({ name: 'peer', tools: lent });
  return { url: server.config.url, token: server.config.bearerToken, close: () => server.stop() };
}

/** With a session the SDK builds its server once, for one client. Without one it builds a server for each request. */
export async function sdkServer(tools, { session }) {
  const [{ McpServer }, { StreamableHTTPServerTransport }] = await Promise.all([
    import('@modelcontextprotocol/sdk/server/mcp.js'),
    import('@modelcontextprotocol/sdk/server/streamableHttp.js'),
  ]);
  async function connect() {
    const server = new McpServer({ name: 'peer', version: '1.0.0' });
    tools.forEach(([name, config]) => server.registerTool(name, config, execute));
    const sessionIdGenerator = session ? () => 'session' : undefined;
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator, enableJsonResponse: true });
    await server.connect(transport);
    return transport;
  }
  const shared = session && (await connect());
  return listen(async (request, response) => (shared || (await connect())).handleRequest(request, response));
}

/** The floor: it checks nothing, and its replies are ready beforehand. Every call is taken to have `args`. */
export async function bareServer(count, args) {
  const { json } = await import('node:stream/consumers');
  const serverInfo = { name: 'floor', version: '0' };
  const results = {
    initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo },
    'tools/list': { tools: ourTools(count) },
    'tools/call': await execute(args),
  };
  const ready = new Map(Object.entries(results).map(([name, result]) => [name, Buffer.from(JSON.stringify(result))]));
  return listen(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    const head = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},`;
    response.setHeader('content-type', 'application/json');
    if (!ready.has(method)) return response.end(`${head}"error":{"code":-32601,"message":"Not found"}}`);
    response.setHeader('content-length', `${head}"result":}`.length + ready.get(method).length);
    response.cork();
    [`${head}"result":`, ready.get(method)].forEach((part) => response.write(part));
    response.end('}');
  });
}
