// The official conformance suite against the bridge.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';

import { startToolBridge } from 'codex-host';
import { afterAll, beforeAll, expect, test } from 'vitest';

import { PNG, tool } from './client.mjs';

const SCENARIOS = [
  'server-initialize',
  'ping',
  'tools-list',
  'tools-call-simple-text',
  'tools-call-image',
  'tools-call-audio',
  'tools-call-embedded-resource',
  'tools-call-mixed-content',
  'tools-call-error',
  'json-schema-2020-12',
  'server-sse-multiple-streams',
  'dns-rebinding-protection',
];

/** Optional features that the bridge does not offer: it sends a client nothing but results. */
const NOT_OFFERED = /resources-|prompts-|completion-|logging|elicitation|sampling|with-progress|sse-polling/;

const image = { type: 'image', data: PNG, mimeType: 'image/png' };
const resource = { type: 'resource', resource: { uri: 'test://note', mimeType: 'text/plain', text: 'A note' } };
const returning = (name, ...content) => tool(name, () => ({ content }));
const tools = [
  tool('test_simple_text', () => 'Some text'),
  returning('test_image_content', image),
  returning('test_audio_content', { type: 'audio', data: btoa('RIFF'), mimeType: 'audio/wav' }),
  returning('test_embedded_resource', resource),
  returning('test_multiple_content_types', { type: 'text', text: 'Some text' }, image, resource),
  tool('test_error_handling', () => Promise.reject(new Error('It failed'))),
  tool('json_schema_2020_12_tool', () => 'Some text', {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    type: 'object',
    $defs: { address: { type: 'object' } },
    properties: { address: { $ref: '#/$defs/address' } },
    additionalProperties: false,
  }),
];

const moduleUrl = (source) => `data:text/javascript,${encodeURIComponent(source)}`;

// The suite imports `fs.globSync`, which Node 20 lacks, for a command that is not used here.
const fsWithGlob = moduleUrl('export * from "node:fs"; export { default } from "node:fs"; export let globSync;');
const hooks = moduleUrl(`export const resolve = (name, _, next) => next(name === 'fs' ? "${fsWithGlob}" : name);`);
const preload = moduleUrl(`import { register } from 'node:module'; register(${JSON.stringify(hooks)});`);
const cli = createRequire(import.meta.url).resolve('@modelcontextprotocol/conformance/dist/index.js');

async function conformance(...args) {
  return (await promisify(execFile)(process.execPath, ['--import', preload, cli, ...args])).stdout;
}

let bridge, proxy, url;

// The suite cannot send a token, so a proxy adds it, and spells its own origin as the bridge's.
beforeAll(async () => {
  bridge = await startToolBridge({ tools });
  proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${bridge.token}` };
    if (headers.origin === new URL(url).origin) headers.origin = new URL(bridge.url).origin;
    const forwarded = request(bridge.url, { method: incoming.method, headers }, (reply) => {
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    });
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${proxy.address().port}/mcp`;
});

afterAll(async () => {
  proxy.close();
  await bridge.close();
});

test.each(SCENARIOS)('%s passes', async (scenario) => {
  const report = await conformance('server', '--url', url, '--scenario', scenario);
  expect(report).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
});

test('no scenario that applies is left out', async () => {
  const listed = (await conformance('list', '--server')).match(/(?<=- )[\w-]+(?= \[)/g);
  expect(listed.filter((scenario) => !NOT_OFFERED.test(scenario)).toSorted()).toEqual(SCENARIOS.toSorted());
});
