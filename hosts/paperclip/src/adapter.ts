// The built-in adapter with its runs and its environment test replaced. Its form, logins, quota and sessions stay.
import type { ServerAdapterModule } from '@paperclipai/adapter-utils';

import { testEnvironment } from './check.js';
import { execute } from './execute.js';
import { NO_HOME, PROVIDERS_VARIABLE } from './gateway.js';

// After a reinstall, the registered adapter is an earlier override, perhaps from another copy of this package.
const BUILT_IN = Symbol.for('codex-host-paperclip.built-in');

type Override = ServerAdapterModule & { [BUILT_IN]?: ServerAdapterModule };

/** Read by agents that hire or configure other agents. */
const GATEWAY_DOC = `
Gateways (codex-host): each agent can have its own, through env. No OpenAI login is needed then.
- CODEX_GATEWAY_URL: the root of its API, such as https://gateway.example/v1
- CODEX_GATEWAY_KEY: its key
- CODEX_HOME: must be ${NO_HOME} beside CODEX_GATEWAY_URL
- CODEX_GATEWAY_API: responses (default), chat or anthropic
- CODEX_GATEWAY_PRICE: dollars for a million input and output tokens, such as 3,15
- CODEX_FALLBACK_URL, CODEX_FALLBACK_KEY, CODEX_FALLBACK_API, CODEX_FALLBACK_MODEL: a second gateway, for outages
`;

/** `uninstall` reads this too, as it cannot see the server's variables. */
export const DEFAULT_GATEWAYS_DOC = `An agent without one uses the server's ${PROVIDERS_VARIABLE}.\n`;

export function overriding(registered: Override): Override {
  const builtIn = registered[BUILT_IN] ?? registered;
  const defaultDoc = process.env[PROVIDERS_VARIABLE]?.trim() ? DEFAULT_GATEWAYS_DOC : '';
  return {
    ...builtIn,
    [BUILT_IN]: builtIn,
    execute: (run) => execute(run, builtIn),
    testEnvironment: (context) => testEnvironment(context, builtIn),
    agentConfigurationDoc: (builtIn.agentConfigurationDoc ?? '') + GATEWAY_DOC + defaultDoc,
  };
}
