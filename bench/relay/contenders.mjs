// Each translator in a process of its own, in front of the same gateway.
import { fork } from 'node:child_process';
import { once } from 'node:events';

import { startProgram } from '../../__test__/support/program.mjs';
import { installPython } from '../../__test__/support/python.mjs';

const SWITCHYARD = '0.3.0';
const FORMATS = { chat: 'openai_chat', anthropic: 'anthropic_messages' };
const KEY = 'sk-bench-3f9a1c7e5b2d4086';

/** Gives the first message of one of this folder's programs, and a way to ask it more. */
export async function boot(file, args = []) {
  const child = fork(new URL(file, import.meta.url), args, { execArgv: [] });
  const exited = once(child, 'exit');
  const ended = async () => Promise.reject(new Error(`${file} exited with ${(await exited)[0]}`));
  const answer = async () => (await Promise.race([once(child, 'message'), ended()]))[0];
  return {
    greeting: await answer(),
    pid: child.pid,
    ask: (message) => (child.send(message), answer()),
    close: () => (child.disconnect(), exited),
  };
}

export async function ours(origin, api) {
  const { greeting, pid, close } = await boot('host.mjs', [`${origin}/v1`, api]);
  return { ...greeting, pid, close };
}

export async function switchyard(origin, api) {
  const python = installPython(`switchyard-${SWITCHYARD}`, [`nemo-switchyard==${SWITCHYARD}`])('python');
  const routes = `schema_version = 1
llm_clients.gw = { format = "${FORMATS[api]}", base_url = "${origin}/v1", api_key_env = "GW_KEY" }
targets.m = { id = "m", llm_client = "gw" }
routes.coder = { id = "coder", type = "passthrough", target = "m" }
`;
  const serve = `import sys, threading
from switchyard_rust.server import Server
server = Server("routes.toml", int(sys.argv[1]))
threading.Event().wait()`;
  const server = await startProgram({
    command: python,
    argsFor: (port) => ['-c', serve, port],
    health: '/health',
    files: { 'routes.toml': routes },
    env: { GW_KEY: KEY },
  });
  return { ...server, token: KEY };
}
