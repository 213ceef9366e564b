// Looking at the machine: conditions, ports, processes and the real Codex.
import { once } from 'node:events';
import { globSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { PACKAGE_FOLDER } from './install.mjs';

const ROOT_MODULES = join(PACKAGE_FOLDER, '..', '..', 'node_modules');

/** Has this Node, and the repository's `codex` as npm installs it. */
export const PATH = [join(ROOT_MODULES, '.bin'), dirname(process.execPath), process.env.PATH].join(delimiter);

export const CODEX_BINARY = join(ROOT_MODULES, globSync('@openai/codex-*/vendor/*/*/codex', { cwd: ROOT_MODULES })[0]);

/** Polls until `probe` gives something, and returns that. */
export async function until(what, probe, timeoutMs = 120_000) {
  const deadline = Date.now() + timeoutMs;
  while (Date.now() < deadline) {
    const value = await probe();
    if (value) return value;
    await sleep(100);
  }
  throw new Error(`Gave up waiting for ${what}`);
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** The command lines of the live processes that a run has started, known by the id in their environment. */
export function processesOfRun(runId) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const isOurs = readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`PAPERCLIP_RUN_ID=${runId}`);
      return isOurs && /^\d+$/.test(pid) ? [readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ')] : [];
    } catch {
      return [];
    }
  });
}

/** The pids of the app-servers that run in `codexHome`. */
export function codexProcesses(codexHome) {
  return readdirSync('/proc').filter((pid) => {
    try {
      const [environment, command] = ['environ', 'cmdline'].map((name) => readFileSync(`/proc/${pid}/${name}`, 'utf8'));
      return environment.includes(`CODEX_HOME=${codexHome}\0`) && /^[^\0]*codex\0.*app-server/.test(command);
    } catch {
      return false;
    }
  });
}

/** The variables that send an agent to `gateway` with `key`, as JSON that the built-in reads too. */
export function gatewayEnv(gateway, key, id = 'team', keyName = 'GW_PASS') {
  const noRetries = { request_max_retries: 0, stream_max_retries: 0 };
  const provider = { name: id, base_url: gateway.baseUrl, env_key: keyName, ...noRetries };
  return {
    PAPERCLIP_CODEX_PROVIDERS: JSON.stringify({ providers: { [id]: provider }, model_provider: id }),
    [keyName]: key,
  };
}

/** The same, as an operator writes it in the form. */
export function formEnv(gateway, key = 'the-gateways-key') {
  return {
    CODEX_GATEWAY_URL: gateway.baseUrl,
    CODEX_GATEWAY_API: gateway.api,
    CODEX_GATEWAY_KEY: key,
    CODEX_HOME: '/dev/null',
  };
}

/** Everything that the model was sent in a request, as one string. */
export function sent(request) {
  return JSON.stringify(request.body.input);
}

/** A script that makes `calls` when a turn starts, and gives `answer` once it has their results. */
export function callThenAnswer(calls, answer) {
  return ({ input }) => (input.at(-1).type.endsWith('_output') ? answer() : calls());
}

/** The command with which an agent closes the issue that it was woken for. */
export const CLOSE_ISSUE = String.raw`curl -fsS -o /dev/null -X PATCH "$PAPERCLIP_API_URL/api/issues/$PAPERCLIP_TASK_ID" \
  -H "Authorization: Bearer $PAPERCLIP_API_KEY" -H "X-Paperclip-Run-Id: $PAPERCLIP_RUN_ID" \
  --json '{"status":"done","comment":"Finished."}'`;

/** What the model has said earlier in the session of a request. Paperclip's prompts quote that too. */
export function remembered(request) {
  return request.body.input.filter(({ role }) => role === 'assistant').map(({ content }) => content[0].text);
}
