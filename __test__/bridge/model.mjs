// A scripted model's actions in each of Codex's two ways of using tools, and what it was told in return.
import { call, code, patch, shell } from 'codex-host/testing';

import { transports } from '../support/world.mjs';

const invoke = (name, input) => `tools.${name}(${JSON.stringify(input)})`;
const printing = (...calls) => code(`for (const result of await Promise.all([${calls}])) text(result)`);

/** `tools` takes `[server, tool, arguments]` triples, and makes the calls at once. */
const styles = [
  {
    style: 'function calls',
    model: 'gpt-5.5',
    shell: (cmd, options) => [shell(cmd, options)],
    patch: (body) => [patch(body)],
    tools: (...calls) => calls.map(([server, tool, args = {}]) => call(tool, args, { namespace: `mcp__${server}` })),
  },
  {
    style: 'code mode',
    model: undefined,
    shell: (cmd, options) => [printing(invoke('exec_command', { cmd, ...options }))],
    patch: (body) => [printing(invoke('apply_patch', `*** Begin Patch\n${body}\n*** End Patch`))],
    tools: (...calls) => [
      printing(...calls.map(([server, tool, args = {}]) => invoke(`mcp__${server}__${tool}`, args))),
    ],
  },
];

/** Every transport with every style. */
export const setups = transports.flatMap((transport) => styles.map((style) => ({ transport, ...style })));

/** All tool output in the gateway's last request, as one text. */
export function toldToModel(gateway) {
  return JSON.stringify(gateway.requests.at(-1).body.input.filter((item) => item.type?.endsWith('_output')));
}

/** An `editConfig` that makes a bridge one of the user's own MCP servers. */
export function usersServer(name, { url, token }) {
  return (config) => `${config}
[mcp_servers.${name}]
url = "${url}"
http_headers = { Authorization = "Bearer ${token}" }
required = true
default_tools_approval_mode = "approve"
omit_tools_from = ["deferred"]
`;
}
