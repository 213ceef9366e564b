// A proxy in the Codex home's .env, which Codex lays over its variables, gets no call for this machine.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';

import { call } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { providersOf } from '../support/world.mjs';
import { createShell, write } from './commands.mjs';

const tools = [{ name: 'ping', description: 'Answers.', inputSchema: { type: 'object' }, execute: () => 'pong' }];

test.each(['exec', 'default'])('%s', async (transport) => {
  const tokens = [];
  const proxy = createServer(({ headers }, response) => {
    tokens.push(headers.authorization);
    response.writeHead(502).end();
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const { home, gateway, print, fail } = await createShell(transport);
  const exempt = (hosts) =>
    write(join(home.codexHome, '.env'), `HTTP_PROXY=http://127.0.0.1:${proxy.address().port}\nNO_PROXY=${hosts}\n`);
  const turn = { tools, providers: providersOf(gateway, { experimental_bearer_token: 'the-gateways-key' }) };

  exempt('localhost');
  expect(await print(call('ping', {}, { namespace: 'mcp__host_tools' }), turn)).toContain('pong');
  exempt('.corp.example');
  expect((await fail(turn)).message).toContain('Add 127.0.0.1');
  expect(tokens.filter(Boolean)).toEqual([]);
});
