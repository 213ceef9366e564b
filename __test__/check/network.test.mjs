// The probe and a real turn must agree on certificates and proxies.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

import { say, streamReply } from 'codex-host/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';

import { providersOf } from '../support/world.mjs';
import { createSetting, listen, SECRET } from './setting.mjs';

const folder = mkdtempSync(join(tmpdir(), 'certificates-'));
const file = (name) => join(folder, name);
const CA = file('ca.pem');
const NAMES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY', 'CODEX_CA_CERTIFICATE'];
const UNSET = Object.fromEntries(NAMES.flatMap((name) => [[name], [name.toLowerCase()]]));

beforeAll(() => {
  const openssl = (line) => execFileSync('openssl', line.split(' '), { cwd: folder, stdio: 'pipe' });
  const issue = (name, more) =>
    openssl(`req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`);
  const signed = '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE';
  issue('ca', '-days 2');
  issue('good', `${signed} -addext subjectAltName=IP:127.0.0.1`);
  issue('misnamed', `${signed} -addext subjectAltName=DNS:gateway.invalid`);
  issue('selfsigned', '-addext subjectAltName=IP:127.0.0.1');
  openssl('x509 -in ca.pem -trustout -addtrust serverAuth -out trusted.pem');
  mkdirSync(file('hashed'));
  openssl('x509 -in ca.pem -out hashed/ca.pem');
  openssl('rehash hashed');
});

afterAll(() => rmSync(folder, { recursive: true }));

/** Answers every model request, and notes that `name` got it. */
const model = (name, seen) => (request, response) => {
  if (request.method !== 'POST') return void response.writeHead(404).end();
  seen.add(name);
  // Or the turn would use the probe's connection, and a proxy would not see it.
  response.setHeader('connection', 'close');
  request.resume().on('end', () => streamReply(response, [say('OK')]));
};

async function startGateway(certificate, seen = new Set()) {
  if (!certificate) return `http://${await listen(createServer(model('gateway', seen)))}/v1`;
  const [key, cert] = ['key', 'pem'].map((ending) => readFileSync(file(`${certificate}.${ending}`)));
  return `https://${await listen(createTlsServer({ key, cert }, model('gateway', seen)))}/v1`;
}

/** It tunnels to the gateway alone, and notes any other address that it is asked for. */
function startProxy(gateway, seen, credentials) {
  const { host, hostname, port } = new URL(gateway);
  const admits = ({ headers }) => headers['proxy-authorization'] === (credentials && `Basic ${btoa(credentials)}`);
  const proxy = createServer((request, response) => {
    if (!admits(request)) return void response.writeHead(407).end();
    model(request.url.startsWith(gateway) ? 'proxy' : request.url, seen)(request, response);
  });
  proxy.on('connect', (request, socket) => {
    seen.add(request.url === host ? 'proxy' : request.url);
    if (!admits(request) || request.url !== host)
      return void socket.on('error', () => {}).end('HTTP/1.1 407 No\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(port, hostname), socket, () => {});
  });
  return listen(proxy);
}

/** Gives the probe's finding and who saw it, once a real turn has fared the same. */
async function probeBesideTurn(baseUrl, env, seen = new Set()) {
  const { check, attempt } = await createSetting({ env: { ...UNSET, ...env } });
  const options = { model: 'gpt-5.5', providers: providersOf({ baseUrl }) };
  const { gateway } = await check({ ...options, probe: true });
  const route = [...seen];
  seen.clear();
  const { error } = await attempt(options);
  expect({ works: !error, route: [...seen] }, gateway.message).toEqual({ works: gateway.status === 'pass', route });
  return { ...gateway, route };
}

test.each([
  ['CODEX_CA_CERTIFICATE', { CODEX_CA_CERTIFICATE: CA }],
  ['SSL_CERT_FILE', { SSL_CERT_FILE: CA }],
  ['SSL_CERT_DIR', { SSL_CERT_DIR: file('hashed') }],
  ["a file in OpenSSL's trusted form", { CODEX_CA_CERTIFICATE: file('trusted.pem') }],
  ['one variable when the other is wrong', { CODEX_CA_CERTIFICATE: file('none'), SSL_CERT_FILE: CA }],
])('an authority is trusted by %s', async (_, env) => {
  expect((await probeBesideTurn(await startGateway('good'), env)).status).toBe('pass');
});

test.each([
  ['an unknown authority', 'good', {}, /CODEX_CA_CERTIFICATE/],
  ["an authority in Node's variable", 'good', { NODE_EXTRA_CA_CERTS: CA }, /CODEX_CA_CERTIFICATE/],
  ['a missing file of authorities', 'good', { CODEX_CA_CERTIFICATE: file('none') }, /names no file/],
  ['another name', 'misnamed', { CODEX_CA_CERTIFICATE: CA }, /a name that the certificate covers/],
  ["an authority's own certificate", 'selfsigned', { CODEX_CA_CERTIFICATE: file('selfsigned.pem') }, /CA:FALSE/],
])('%s is a certificate fault', async (_, certificate, env, advice) => {
  const { diagnosis, message, instruction } = await probeBesideTurn(await startGateway(certificate), env);
  expect(diagnosis).toBe('certificate');
  expect(`${message} ${instruction}`).toMatch(advice);
});

test('a host that never completes the connection is unreachable, not slow', async () => {
  const silent = createServer().on('clientError', () => {});
  const { check } = await createSetting({ env: UNSET });
  const providers = providersOf({ baseUrl: `https://${await listen(silent)}/v1` });
  expect((await check({ providers, probe: true })).gateway.diagnosis).toBe('unreachable');
});

test('https on a plain port is told to use http', async () => {
  const { instruction } = await probeBesideTurn((await startGateway()).replace('http', 'https'), {});
  expect(instruction).toContain('http://');
});

test.each([
  ['http', 'HTTP_PROXY', {}, ['proxy']],
  ['http', 'http_proxy', {}, ['proxy']],
  ['http', 'ALL_PROXY', {}, ['proxy']],
  ['http', 'HTTPS_PROXY', {}, ['gateway']],
  ['http', 'HTTP_PROXY', { no_proxy: '127.0.0.0/8' }, ['gateway']],
  ['http', 'HTTP_PROXY', { NO_PROXY: '*' }, ['proxy']],
  ['https', 'HTTPS_PROXY', {}, ['proxy', 'gateway']],
  ['https', 'HTTP_PROXY', {}, ['gateway']],
])('%s with %s and %j goes to %j', async (scheme, variable, env, route) => {
  const seen = new Set();
  const gateway = await startGateway(scheme === 'https' && 'good', seen);
  const proxy = `http://me:${SECRET}@${await startProxy(gateway, seen, `me:${SECRET}`)}`;
  const found = await probeBesideTurn(gateway, { CODEX_CA_CERTIFICATE: CA, [variable]: proxy, ...env }, seen);
  expect(found).toMatchObject({ status: 'pass', route });
});

test.each([
  ['http', undefined],
  ['https', 'good'],
])("a proxy that refuses %s is not taken for the gateway's fault", async (_, certificate) => {
  const gateway = await startGateway(certificate);
  const proxy = await startProxy(gateway, new Set(), 'me:right');
  const found = await probeBesideTurn(gateway, { CODEX_CA_CERTIFICATE: CA, ALL_PROXY: `http://me:${SECRET}@${proxy}` });
  expect(found).toMatchObject({ diagnosis: 'proxy', message: expect.stringContaining(proxy) });
});
