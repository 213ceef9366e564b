// The benchmark's gateway, in a process of its own so that its work is not counted as an adapter's.
// It answers once a turn has run as many commands as its argument says, twenty to a reply.
import { say, shell, startGateway } from 'codex-host/testing';

const commands = Number(process.argv[2]);

const gateway = await startGateway(({ input }) => {
  gateway.requests.length = 0;
  const done = input.filter(({ type }) => type === 'function_call_output').length;
  return done < commands ? Array.from({ length: 20 }, () => shell('seq 20000')) : [say('Done.')];
});
process.send({ url: gateway.url, baseUrl: gateway.baseUrl });
process.on('disconnect', () => gateway.close());
