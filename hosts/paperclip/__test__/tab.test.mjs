// The costs of a run whose server has crashed.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';

import { say, shell } from 'codex-host/testing';

import { agentFolder } from '../dist/home.js';
import { startHost } from './harness/adapter.mjs';
import { formEnv, until } from './harness/world.mjs';

test('what a run had spent at a crash is booked once, by the first later run that reaches Paperclip', async (t) => {
  const booked = [];
  let status = 503;
  const api = createServer(async (request, response) => {
    if (request.method === 'GET') return response.end('{"policies":[]}');
    if (status !== 503) booked.push(await json(request));
    response.writeHead(status).end('{}');
  });
  await once(api.listen(0, '127.0.0.1'), 'listening');
  t.after(() => api.close());

  const tabs = () => readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
  let atCrash;
  await using host = await startHost(async (_, index) => {
    if (index < 2) return [shell('true')];
    // Each reply reports 100 input tokens, which makes 30 cents.
    atCrash ??= await until('both replies', () => tabs().find((tab) => tab.includes('"costCents":60')));
    return [say('Done.')];
  });
  process.env.PAPERCLIP_API_URL = `http://127.0.0.1:${api.address().port}`;
  const folder = join(agentFolder('ada'), 'unbooked');
  const env = { ...formEnv(host.gateway), CODEX_GATEWAY_PRICE: '3000,0' };
  const run = (runId) => host.run({ env }, { runId, authToken: 'the-runs-token', context: { issueId: 'issue' } });

  await run('crashed');
  assert.deepEqual(tabs(), [], 'Paperclip books a run that ends');
  writeFileSync(join(folder, 'an-earlier-server_crashed.json'), atCrash);
  assert.match((await run('second')).log, /is not booked yet/);
  status = 201;
  await Promise.all([run('third'), run('fourth')]);

  assert.deepEqual([booked.length, tabs()], [1, []]);
  const biller = new URL(host.gateway.url).host;
  assert.partialDeepStrictEqual(booked[0], { heartbeatRunId: 'crashed', issueId: 'issue', biller, outputTokens: 14 });

  // Paperclip stores a cost before it does the rest, which may fail.
  status = 500;
  writeFileSync(join(folder, 'an-earlier-server_another.json'), atCrash);
  assert.match((await run('fifth')).log, /is not sent again/);
  await run('sixth');
  assert.equal(booked.length, 2);
});
