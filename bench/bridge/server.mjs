// One contender's MCP server in a process of its own. Nothing of it is imported until the parent says so.
import { mainThreadMs } from '../measure.mjs';
import { bareServer, ourTools, providerServer, sdkServer, zodTools } from './contenders.mjs';

const [contender, count, args] = process.argv.slice(2).map((word) => JSON.parse(word));

const start = {
  ours: async () => (await import('codex-host')).startToolBridge({ tools: ourTools(count) }),
  session: async () => sdkServer(await zodTools(count), { session: true }),
  stateless: async () => sdkServer(await zodTools(count), { session: false }),
  provider: async () => providerServer(await zodTools(count)),
  floor: () => bareServer(count, args),
}[contender];

process.on('message', async (message) => {
  if (message !== 'start') return process.send(mainThreadMs());
  const { url, token } = await start();
  process.send({ url, token });
});
process.on('disconnect', () => process.exit());
process.send('booted');
