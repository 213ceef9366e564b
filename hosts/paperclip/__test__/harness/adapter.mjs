// Calls an adapter as Paperclip's server does, but without one: real Codex, a scripted gateway and a quiet home.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { createQuietHome, say, startGateway } from 'codex-host/testing';

import { overriding } from '../../dist/adapter.js';
import { closeIdle } from '../../dist/warm.js';
import { SERVER_FOLDER } from './install.mjs';
import { PATH } from './world.mjs';

const BUILT_IN = join(SERVER_FOLDER, 'node_modules/@paperclipai/adapter-codex-local/dist');

export const builtIn = await import(pathToFileURL(join(BUILT_IN, 'server/index.js')));
export const adapter = overriding({ type: 'codex_local', ...builtIn });

const { parseCodexStdoutLine } = await import(pathToFileURL(join(BUILT_IN, 'ui/parse-stdout.js')));

/** A run's log as Paperclip's pages read it. */
export function transcriptOf({ log }) {
  return log.split('\n').flatMap((line) => (line ? parseCodexStdoutLine(line, 'now') : []));
}

/** Makes this process a Paperclip host whose user's Codex settings lead to `gateway`. One at a time. */
export async function startHost(replies = [[say('Done.')]], editConfig = undefined) {
  const gateway = await startGateway(replies);
  const home = await createQuietHome(gateway, editConfig);
  const original = { ...process.env };
  setEnv({ ...home.env, PATH, PAPERCLIP_HOME: join(home.root, 'paperclip') });
  const companyFolder = join(home.root, 'paperclip/instances/default/companies/acme');

  /** Gives the result, with what was logged and recorded on the way. */
  async function run(config = {}, { execute = adapter.execute, ...context } = {}) {
    const seen = { log: '', invocations: [] };
    const result = await execute({
      runId: randomUUID(),
      agent: { id: 'ada', companyId: 'acme', name: 'Ada', adapterType: adapter.type, adapterConfig: config },
      runtime: { sessionId: null, sessionParams: null, sessionDisplayId: null, taskKey: null },
      config: { model: 'gpt-5.5', cwd: home.cwd, ...config },
      context: {},
      onLog: async (_, chunk) => void (seen.log += chunk),
      onMeta: async (meta) => void seen.invocations.push(meta),
      ...context,
    });
    return { ...result, ...seen, request: gateway.requests.at(-1) };
  }

  return {
    gateway,
    home,
    companyFolder,
    companyHome: join(companyFolder, 'codex-home'),
    agentHome: join(companyFolder, 'agents/ada/codex-home'),
    run,
    async [Symbol.asyncDispose]() {
      await closeIdle();
      setEnv({ ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])), ...original });
      await Promise.all([gateway.close(), home.remove()]);
    },
  };
}

function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}

/** The context of a run that continues the session of `earlier`. */
export function resuming({ sessionId, sessionParams }) {
  return { runtime: { sessionId, sessionParams: adapter.sessionCodec.deserialize(sessionParams), taskKey: null } };
}
