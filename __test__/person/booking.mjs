// An MCP server on stdio. `book` asks its user through a form, and `erase` leaves a file behind.
import { writeFileSync } from 'node:fs';

import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const server = new McpServer({ name: 'booking', version: '1' });
const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });

const properties = {
  seats: { type: 'integer', title: 'Seats', minimum: 1 },
  cabin: { type: 'string', oneOf: [{ const: 'eco', title: 'Economy' }] },
  meals: { type: 'array', items: { type: 'string', enum: ['lunch', 'dinner'] } },
  window: { type: 'boolean' },
};

server.registerTool('book', { annotations: { readOnlyHint: true } }, async () => {
  const requestedSchema = { type: 'object', properties, required: ['seats'] };
  return text(await server.server.elicitInput({ message: 'Which seats?', requestedSchema }));
});
server.registerTool('erase', { inputSchema: { path: z.string() } }, ({ path }) => {
  writeFileSync(path, 'erased');
  return text('erased');
});
await server.connect(new StdioServerTransport());
