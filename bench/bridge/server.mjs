// One contender's MCP server in a process of its own. Nothing of it is imported until the parent says so.
import { once } from 'node:events';

import { mainThreadMs } from '../measure.mjs';

const [contender, toolCount] = process.argv.slice(2);
const names = Array.from({ length: Number(toolCount) }, (_, index) => `tool_${index}`);
const description = 'Repeats a text';
const execute = async ({ text, times }) => ({ content: [{ type: 'text', text: text.repeat(times) }] });

async function ours() {
  const { startToolBridge } = await import('codex-host');
  const tools = names.map((name) => {
    const properties = { text: { type: 'string' }, times: { type: 'integer' }, [name]: { enum: ['a', 'b'] } };
    return { name, description, inputSchema: { type: 'object', properties, required: ['text', 'times'] }, execute };
  });
  const { url, token } = await startToolBridge({ tools });
  return { url, token };
}

/** With a session the SDK builds its server once. Without one it must build a server for each request. */
async function sdk({ session }) {
  const [{ McpServer }, { StreamableHTTPServerTransport }, { z }, { createServer }] = await Promise.all([
    import('@modelcontextprotocol/sdk/server/mcp.js'),
    import('@modelcontextprotocol/sdk/server/streamableHttp.js'),
    import('zod'),
    import('node:http'),
  ]);
  const schemaOf = (name) => z.object({ text: z.string(), times: z.int(), [name]: z.enum(['a', 'b']).optional() });
  const schemas = names.map(schemaOf);
  async function connect() {
    const server = new McpServer({ name: 'peer', version: '1.0.0' });
    names.forEach((name, index) => server.registerTool(name, { description, inputSchema: schemas[index] }, execute));
    const sessionIdGenerator = session ? () => 'session' : undefined;
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator, enableJsonResponse: true });
    await server.connect(transport);
    return transport;
  }
  const shared = session && (await connect());
  const http = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    await (shared || (await connect())).handleRequest(request, response);
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${http.address().port}/mcp`, token: 'unchecked' };
}

const start = { ours, session: () => sdk({ session: true }), stateless: () => sdk({ session: false }) }[contender];
process.on('message', async (message) => process.send(message === 'start' ? await start() : mainThreadMs()));
process.on('disconnect', () => process.exit());
process.send('booted');
