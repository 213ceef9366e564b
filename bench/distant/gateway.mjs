// A scripted gateway with TLS and HTTP/2, behind a link with a round trip of 100 ms, in a process of its own.
// The prompt "commands N" gets N commands, one after the other, and then the answer.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { connect, createServer } from 'node:net';
import { json } from 'node:stream/consumers';

import { say, shell, streamReply } from 'codex-host/testing';

const ONE_WAY_MS = 50;
const [key, cert] = process.argv.slice(2).map((path) => readFileSync(path));

const gateway = createSecureServer({ key, cert, allowHTTP1: true }, async (request, response) => {
  if (request.method !== 'POST') return void response.writeHead(404).end();
  const { input } = await json(request);
  const promptAt = input.findLastIndex(({ role }) => role === 'user');
  const [, wanted = 0] = /commands (\d+)/.exec(JSON.stringify(input[promptAt])) ?? [];
  const done = input.slice(promptAt).filter(({ type }) => type === 'function_call_output').length;
  streamReply(response, [done < wanted ? shell('true') : say('sixteen letters ')]);
});
// Node's window of 64 kB for a whole connection would stall every other request for a round trip.
gateway.on('session', (session) => session.setLocalWindowSize(2 ** 24));
await once(gateway.listen(0, '127.0.0.1'), 'listening');

/** Passes bytes on late. Nothing sets out before `notBefore`. */
function delay(from, to, notBefore) {
  let queue = Promise.resolve();
  const later = (act) => {
    const due = Math.max(performance.now(), notBefore) + ONE_WAY_MS;
    queue = queue.then(async () => {
      const wait = due - performance.now();
      if (wait > 0) await new Promise((resolve) => setTimeout(resolve, wait));
      act();
    });
  };
  from.on('data', (bytes) => later(() => to.write(bytes)));
  from.on('close', () => later(() => to.end()));
  from.on('error', () => {});
}

const link = createServer({ noDelay: true }, (near) => {
  const far = connect({ port: gateway.address().port, host: '127.0.0.1', noDelay: true });
  // TCP's own handshake takes one round trip.
  delay(near, far, performance.now() + 2 * ONE_WAY_MS);
  delay(far, near, 0);
});
await once(link.listen(0, '127.0.0.1'), 'listening');
process.send(`https://127.0.0.1:${link.address().port}/v1`);
process.on('disconnect', () => process.exit());
