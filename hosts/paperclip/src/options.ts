// Puts settings, home and environment together as codex-host's options.
import { resolve } from 'node:path';

import type { AdapterRuntimeMcpServer } from '@paperclipai/adapter-utils';
import { resolveCommandForLogs, sanitizeInheritedPaperclipEnv } from '@paperclipai/adapter-utils/server-utils';
import type { CodexOptions, McpServer, ThreadOptions } from 'codex-host';

import type { RunEnvironment } from './environment.js';
import { expectSameProvider, type Home } from './home.js';
import { refusal } from './refusal.js';
import type { Settings } from './settings.js';

export const PROVIDERS_VARIABLE = 'PAPERCLIP_CODEX_PROVIDERS';

// Paperclip's own filter removes only names that start with PAPERCLIP_.
const SERVER_SECRETS = ['BETTER_AUTH_SECRET', 'DATABASE_URL', 'DATABASE_MIGRATION_URL'];

/** Whether the agent's variables, or else the server's, name gateways. */
export function hasGateways(env: Record<string, string>): boolean {
  return Boolean((env[PROVIDERS_VARIABLE] ?? process.env[PROVIDERS_VARIABLE])?.trim());
}

/** The options that a run and an environment test share. */
export async function codexOptions(
  settings: Settings,
  home: Home,
  { cwd, env: own }: RunEnvironment,
): Promise<CodexOptions & ThreadOptions> {
  if (!hasGateways(own)) await expectSameProvider(home);
  else if (settings.thread.configOverrides?.some((override) => /^\s*model_providers?\s*[.=]/.test(override))) {
    throw refusal(`extraArgs: -c model_provider(s) cannot be honoured beside ${PROVIDERS_VARIABLE}. Set it there.`);
  }

  const env = { ...withoutServerVariables(), ...own };
  // While the server's gateways stay in the environment, codex-host hides their keys from this agent too.
  const providers = (process.env[PROVIDERS_VARIABLE] && own[PROVIDERS_VARIABLE]?.trim()) || undefined;
  if (providers) delete env[PROVIDERS_VARIABLE];
  // As in codex_local, the agent's key stands in for the login, except in a home that is not the agent's.
  const apiKey = home.managed && settings.env.OPENAI_API_KEY?.trim();
  if (apiKey) env.CODEX_API_KEY ||= apiKey;

  const { command = 'codex', thread, writableRoots } = settings;
  return {
    ...thread,
    codexPath: command === 'codex' ? undefined : await resolveCommandForLogs(command, cwd, { ...process.env, ...env }),
    codexHome: home.path,
    cwd,
    env,
    providers,
    // Like a gateway's key, it is for Codex and not for the model's commands.
    config: apiKey ? { 'shell_environment_policy.set.OPENAI_API_KEY': '' } : {},
    writableRoots: writableRoots.map((root) => resolve(cwd, root)),
  };
}

/** Removes the server's own settings, such as its signing secret. Its gateways stay, as every agent's default. */
export function withoutServerVariables(): Record<string, string | undefined> {
  const inherited = sanitizeInheritedPaperclipEnv(process.env);
  const removed = Object.keys(process.env).filter((name) => !(name in inherited) && name !== PROVIDERS_VARIABLE);
  return Object.fromEntries([...removed, ...SERVER_SECRETS].map((name) => [name, undefined]));
}

/** Paperclip's tool servers, under distinct names that Codex accepts. */
export function mcpServers(servers: AdapterRuntimeMcpServer[]): Record<string, McpServer> {
  const named = new Map<string, McpServer>();
  for (const { name, url, token } of servers) {
    const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ['paperclip'];
    const stem = words.join('_').slice(0, 40);
    let unique = stem;
    for (let copy = 2; named.has(unique); copy++) unique = `${stem}_${copy}`;
    // Paperclip also names servers that turn this run away, as its connections do a run without a task.
    named.set(unique, { url, bearerToken: token, required: false });
  }
  return Object.fromEntries(named);
}
