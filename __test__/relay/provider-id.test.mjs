// Threads that pass between codex-host and a Codex that has their provider in its config.toml.
import { say } from 'codex-host/testing';
import { expect, test } from 'vitest';

import { createWorld, gatewayFor, providersOf } from '../support/world.mjs';

test("with keepProviderId, a thread resumes on a config's provider of that id", async () => {
  const { run, gateway } = await createWorld('server', [[say('Done.')]]);
  const providers = providersOf(gateway, {}, 'team');
  const config = { model_provider: 'team', 'model_providers.team': { name: 'team', base_url: gateway.baseUrl } };

  const { threadId } = await run({ providers, keepProviderId: true });

  expect(await run({ threadId, config })).toMatchObject({ threadId, text: 'Done.' });
});

test.each(['gw', 'openai'])('the id %s is not kept, as Codex would merge into it or refuse it', async (id) => {
  const editConfig = (config) => `${config}http_headers = { X-Old = "old-secret" }\n`;
  const { run } = await createWorld('server', [[say('Wrong.')]], { editConfig });
  const gateway = await gatewayFor([[say('Done.')]]);

  expect((await run({ providers: providersOf(gateway, {}, id), keepProviderId: true })).text).toBe('Done.');
  expect(gateway.requests[0].headers).not.toHaveProperty('x-old');
});
