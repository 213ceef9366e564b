// Real Codex behind the relay, on a scripted model of any API.
import { startGateway } from 'codex-host/testing';
import { expect, onTestFinished } from 'vitest';

import { createWorld, providersOf } from '../support/world.mjs';

export const APIS = {
  responses: {},
  'plain responses': { vendor: 'lmstudio' },
  chat: { api: 'chat' },
  anthropic: { api: 'anthropic' },
};

/** A world whose turns go to the scripted model. Each starts a Codex of its own, so a second one resumes from disk. */
export async function createSetting(options, replies, { editConfig, ...common } = {}) {
  const gateway = await startGateway(replies, options);
  onTestFinished(() => gateway.close());
  const providers = providersOf(gateway, { wire_api: gateway.api });
  const world = await createWorld('exec', [], { editConfig });
  onTestFinished(() => expect(world.gateway.requests).toEqual([]));
  const complete = (turn) => ({ providers, transport: 'server', sandbox: 'workspace-write', ...common, ...turn });
  return {
    gateway,
    providers,
    cwd: world.home.cwd,
    run: (turn) => world.run(complete(turn)),
    fail: (turn) => world.fail(complete(turn)),
    /** The body of one request, as text. */
    sent: (index) => JSON.stringify(gateway.requests.at(index).body),
  };
}

export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

export const toolOf = (name, execute) => ({
  name,
  description: `Use ${name} on a ticket.`,
  inputSchema: { type: 'object', properties: { id: { type: 'number' } } },
  execute,
});
