// The same tools, as each contender lends them.
import { createLocalMcpServer, tool } from 'ai-sdk-provider-codex-cli';
import { z } from 'zod';

const description = 'Repeats a text';
const namesOf = (count) => Array.from({ length: count }, (_, index) => `tool_${index}`);
const execute = async ({ text, times }) => ({ content: [{ type: 'text', text: text.repeat(times) }] });

export function ourTools(count) {
  return namesOf(count).map((name) => {
    const properties = { text: { type: 'string' }, times: { type: 'integer' }, [name]: { enum: ['a', 'b'] } };
    return { name, description, inputSchema: { type: 'object', properties, required: ['text', 'times'] }, execute };
  });
}

/** The AI SDK provider's own small server. It has no sessions or cancellation, and its results are only text. */
export function providerTools(count) {
  const tools = namesOf(count).map((name) => {
    const parameters = z.object({ text: z.string(), times: z.int(), [name]: z.enum(['a', 'b']).optional() });
    return tool({ name, description, parameters, execute: async ({ text, times }) => text.repeat(times) });
  });
  return createLocalMcpServer({ name: 'peer', tools });
}
