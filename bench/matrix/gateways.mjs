// A scripted gateway for each API and one that is down, in a process of their own.
// The prompt "work N ID" gets N commands that each print 3 kB and write a file, and then the answer.
import { say, shell, startGateway } from 'codex-host/testing';

const stepsTaken = new Map();
const gateways = {};

function reply(body) {
  const [, wanted, id] = [...JSON.stringify(body).matchAll(/work (\d+) (id\d+)/g)].at(-1);
  const step = stepsTaken.get(id) ?? 0;
  stepsTaken.set(id, step + 1);
  if (step >= wanted) return [say('sixteen letters ')];
  return [say('Reading on.', 'commentary'), shell(`seq ${step + 10_000} ${step + 10_500}; echo ${step} > out.txt`)];
}

async function serve(name, script, options) {
  const forgetful = (...args) => {
    gateways[name].requests.length = 0;
    return script(...args);
  };
  gateways[name] = await startGateway(forgetful, options);
}

for (const api of ['responses', 'chat', 'anthropic']) await serve(api, reply, { api });
await serve('down', (_body, _index, response) => void response.writeHead(503).end());

process.send(Object.fromEntries(Object.entries(gateways).map(([name, { url }]) => [name, url])));
process.on('disconnect', () => process.exit());
