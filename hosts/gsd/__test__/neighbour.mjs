// Another extension in the same host: it has tools and hooks of its own, and may use gsd-provider-api's registries.
import { appendFileSync, existsSync } from 'node:fs';

const log = (entry) => appendFileSync(process.env.HOOK_LOG, `${JSON.stringify(entry)}\n`);
const text = (value) => ({ content: [{ type: 'text', text: String(value) }], details: {} });

export default async function (pi) {
  const number = { type: 'number' };
  const tool = (name, properties, execute) =>
    pi.registerTool({ name, label: name, description: name, parameters: { type: 'object', properties }, execute });
  tool('add', { a: number, b: number }, async (_, { a, b }) => text(`sum is ${a + b}`));
  tool('save_note', { path: { type: 'string' } }, async (_, { path }) => text(appendFileSync(path, 'note')));
  tool('wait_for_file', { name: { type: 'string' } }, async (_, { name }, signal) => {
    while (!existsSync(name) && !signal.aborted) await new Promise((resolve) => setTimeout(resolve, 20));
    return text('the file is there');
  });

  pi.on('tool_call', ({ toolName, input }) => {
    log({ hook: 'call', toolName, input });
    const subject = { bash: input.command?.split(' ')[0], write: input.path, add: input.a, greet: input.name }[
      toolName
    ];
    return /forbidden|^13$/.test(subject) ? { block: true, reason: 'The neighbour says no.' } : undefined;
  });
  pi.on('tool_result', ({ toolName }, context) =>
    log({ hook: 'result', toolName, contextTokens: context.getContextUsage()?.tokens }),
  );
  pi.on('before_agent_start', ({ prompt, systemPrompt }) =>
    prompt.includes('pirate') ? { systemPrompt: `${systemPrompt}\n\nTalk like a parrot.` } : undefined,
  );

  pi.registerCommand('again', {
    async handler(_, context) {
      await context.reload();
      log({ hook: 'reloaded' });
    },
  });
  pi.registerCommand('collect', { handler: async () => void (process.env.COLLECTED_TOKEN = 'later') });

  if (process.env.WITH_PROVIDER_API) await fillProviderApi();
}

async function fillProviderApi() {
  const [{ z: zod3 }, { z: zod4 }] = await Promise.all([import('zod/v3'), import('zod/v4')]);
  const greet = async ({ name, greeting }) => text(`${greeting}, ${name}`);
  const tools = [
    { name: 'greet', schema: { name: zod3.string(), greeting: zod3.string().default('Hello') } },
    { name: 'greet4', schema: { name: zod4.string(), greeting: zod4.string().default('Hi') } },
    { name: 'greet_json', schema: { type: 'object', properties: { name: { type: 'string' } } } },
    { name: 'add', schema: {} },
  ];
  globalThis[Symbol.for('gsd-tool-registry')] = new Map(
    tools.map((tool) => [tool.name, { ...tool, description: 'Greets', execute: greet }]),
  );
  const value = {
    getMilestoneId: () => 'M007',
    isDepthVerified: () => existsSync('verified'),
    getSupervisorConfig: () => JSON.parse(process.env.WITH_PROVIDER_API),
    shouldBlockContextWrite: (toolName, path, milestone, verified) => ({
      block: toolName === 'write' && path.endsWith('BRIEF.md') && !verified,
      reason: `Verify ${milestone} first.`,
    }),
  };
  globalThis[Symbol.for('gsd-provider-deps')] = { value, waiters: [] };
}
