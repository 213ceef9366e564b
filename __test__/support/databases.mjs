// vitest's global set-up: has Codex make its empty databases once, for every test's home to copy.
// Migrating them in each new home would take a third of a turn's work, and half of its time.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

import { startCodexServer } from 'codex-host';
import { createQuietHome, say, startGateway } from 'codex-host/testing';

import { codexPath } from './codex.mjs';

export default async function makeDatabases(project) {
  const gateway = await startGateway([[say('Done.')]]);
  const home = await createQuietHome(gateway);
  const server = await startCodexServer({ ...home.options, codexPath });
  // Some are made only for a stored thread.
  const { threadId } = await server.runTurn({ prompt: 'Go.', model: 'gpt-5.5' });
  await server.deleteThread(threadId);
  await server.close();
  await gateway.close();

  const names = readdirSync(home.codexHome).filter((name) => /\.sqlite(-wal)?$/.test(name));
  project.provide(
    'databases',
    names.map((name) => join(home.codexHome, name)),
  );
  return () => home.remove();
}
