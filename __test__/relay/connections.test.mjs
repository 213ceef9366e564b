// How the relay reaches a gateway. `check/network.test.mjs` has the certificate and HTTP proxy variables.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { connect, createServer as createTcpServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

import { startRelay } from 'codex-host';
import { say, streamReply } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

const NO_PROXIES = Object.fromEntries(
  ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY'].flatMap((name) => [[name], [name.toLowerCase()]]),
);

async function portOf(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** Gives a way to ask, which tells whether a whole reply came. */
async function relayTo(baseUrl, env) {
  const providers = { providers: { gw: { base_url: baseUrl, request_max_retries: 0 } } };
  const relay = await startRelay({ providers, env: { ...NO_PROXIES, ...env } });
  onTestFinished(() => relay.close());
  const request = {
    method: 'POST',
    headers: { authorization: `Bearer ${relay.token}` },
    body: JSON.stringify({ model: 'gpt-5.5', input: [] }),
  };
  return async () => (await (await fetch(`${relay.baseUrl}/responses`, request)).text()).includes('response.completed');
}

const answer = (request, response) => request.resume().on('end', () => streamReply(response, [say('OK')]));

/** A gateway with TLS and HTTP/2, and the variables with which it is trusted. */
function secureGateway(options) {
  const folder = mkdtempSync(join(tmpdir(), 'certificates-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const issue = (name, more) => {
    const line = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`;
    execFileSync('openssl', line.split(' '), { cwd: folder, stdio: 'pipe' });
  };
  issue('ca', '-days 2');
  issue('gw', '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1');
  const [key, cert] = ['gw.key', 'gw.pem'].map((name) => readFileSync(join(folder, name)));
  const server = createSecureServer({ key, cert, ...options }, answer);
  return { server, env: { SSL_CERT_FILE: join(folder, 'ca.pem') } };
}

test('one HTTP/2 connection is opened before the first request, and serves all of them', async () => {
  const { server, env } = secureGateway();
  let sessions = 0;
  server.on('session', () => sessions++);
  const connected = once(server, 'session');

  const ask = await relayTo(`https://127.0.0.1:${await portOf(server)}/v1`, env);
  await connected;
  expect([await ask(), ...(await Promise.all([ask(), ask(), ask()])), sessions]).toEqual([true, true, true, true, 1]);
});

test.each([
  ['X25519:P-256', false],
  ['P-384', true],
])('a gateway with the TLS groups %s is reached, and asks for a second greeting: %s', async (ecdhCurve, asksAgain) => {
  const { server, env } = secureGateway({ ecdhCurve });
  const port = await portOf(server);
  const heard = [];
  const tap = createTcpServer((client) => {
    const far = connect(port, '127.0.0.1').on('data', (bytes) => heard.push(bytes));
    pipeline(client, far, client, () => {});
  });
  const ask = await relayTo(`https://127.0.0.1:${await portOf(tap)}/v1`, env);

  expect(await ask()).toBe(true);
  // RFC 8446, section 4.1.3.
  const retryMarker = createHash('sha256').update('HelloRetryRequest').digest();
  expect(Buffer.concat(heard).includes(retryMarker)).toBe(asksAgain);
});

test('a kept connection that the gateway closes as a request sets out costs no retry', async () => {
  const opened = new WeakMap();
  let drops = 0;
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    if (performance.now() - opened.get(request.socket) < 1500) return answer(request, response);
    drops++;
    request.socket.destroy();
  });
  server.on('connection', (socket) => opened.set(socket, performance.now()));
  const ask = await relayTo(`http://127.0.0.1:${await portOf(server)}/v1`);

  const answers = [];
  await expect.poll(async () => answers.push(await ask()) && drops, { interval: 200 }).toBe(1);
  expect(answers).not.toContain(false);
});

test('a SOCKS proxy carries the requests', async () => {
  const port = await portOf(createServer(answer));
  const asked = [];
  const proxy = createTcpServer(async (client) => {
    await once(client, 'data');
    client.write(Buffer.from([5, 0]));
    const [request] = await once(client, 'data');
    asked.push(`${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`);
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    pipeline(client, connect(port, '127.0.0.1'), client, () => {});
  });
  const ask = await relayTo('http://gateway.invalid/v1', { ALL_PROXY: `socks5h://127.0.0.1:${await portOf(proxy)}` });
  expect([await ask(), asked]).toEqual([true, ['gateway.invalid:80']]);
});
