// Puts an agent's settings, home and variables together as codex-host's options.
import { join, resolve } from 'node:path';

import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';
import { buildPaperclipEnv, parseObject, sanitizeInheritedPaperclipEnv } from '@paperclipai/adapter-utils/server-utils';
import type { McpServer, ServerOptions, ThreadOptions } from 'codex-host';

import { readIfPresent, revisionOf } from './files.js';
import { apiKey, NO_KEY, outline, PROVIDERS_VARIABLE, readModels, takesKeyFrom } from './gateway.js';
import type { Ours } from './route.js';
import type { Workplace } from './workplace.js';

// Paperclip's own filter removes only names that start with PAPERCLIP_.
const SERVER_SECRETS = ['BETTER_AUTH_SECRET', 'DATABASE_URL', 'DATABASE_MIGRATION_URL'];

/** Beside a remote target, these are the target's and must not reach the Codex here. */
const PLACES = ['HOME', 'PATH', 'TMPDIR', 'SSH_AUTH_SOCK'];

type Env = Record<string, string | undefined>;

/** The options that a run and an environment test share. */
export function codexOptions(
  route: Ours,
  place: Pick<Workplace, 'cwd' | 'env' | 'executor'>,
  othersSkills: string[] = [],
): ServerOptions {
  const { settings, home, gateways, codexPath } = route;
  const env: Env = { ...withoutServerVariables(), ...place.env, CODEX_HOME: home.path };
  // An address may hold a key.
  env.CODEX_GATEWAY_URL = env.CODEX_FALLBACK_URL = undefined;
  if (env.OPENAI_API_KEY === NO_KEY) env.OPENAI_API_KEY = undefined;
  // While the server's gateways stay in the environment, codex-host hides their keys from this agent too.
  if (gateways) env[PROVIDERS_VARIABLE] = process.env[PROVIDERS_VARIABLE];
  const key = apiKey(settings.env);
  if (key && standsInForLogin(route)) env.CODEX_API_KEY ||= key;

  const { thread, writableRoots } = settings;
  const agentHome = place.env.AGENT_HOME;
  return {
    ...thread,
    codexPath,
    codexHome: home.path,
    cwd: place.cwd,
    env,
    executor: place.executor,
    providers: gateways?.json,
    // The built-in can then resume the thread.
    keepProviderId: true,
    models: readModels(settings.env, thread.model),
    config: {
      // Like a gateway's key, it is for Codex and not for the model's commands.
      ...(key && { 'shell_environment_policy.set.OPENAI_API_KEY': '' }),
      ...(othersSkills.length > 0 && { 'skills.config': othersSkills.map((path) => ({ path, enabled: false })) }),
    },
    writableRoots: [...writableRoots, ...(agentHome ? [agentHome] : [])].map((root) => resolve(place.cwd, root)),
  };
}

/** Whether Codex is to log in with the agent's key. A gateway's must not become a login, which is for OpenAI. */
function standsInForLogin({ home, gateways }: Ours): boolean {
  if (gateways && takesKeyFrom(gateways, 'OPENAI_API_KEY')) return false;
  const selected = gateways && outline(gateways);
  if (selected?.id && !selected.provider.requires_openai_auth) return false;
  // As in the built-in, any other home keeps its own login.
  return home.owner === 'agent' || home.owner === 'company';
}

/** The options of a Codex, and those of one run's thread on it. `ofRun` are texts that only that run's values hold. */
export function splitOptions(
  { cwd, env: all = {}, writableRoots, ...rest }: ServerOptions,
  ofRun?: string[],
): { server: ServerOptions; thread: ThreadOptions } {
  function isThreads([name, value]: [string, string | undefined]): boolean {
    if (value === undefined || name === PROVIDERS_VARIABLE) return false;
    if (rest.executor) return PLACES.includes(name);
    return ofRun !== undefined && (name.startsWith('PAPERCLIP_') || ofRun.some((text) => value.includes(text)));
  }
  // Only a thread's own variables reach an executor, while hooks and MCP servers here have the server's.
  const isShared = ([name, value]: [string, string | undefined]): boolean =>
    Boolean(rest.executor) && value !== undefined && name !== PROVIDERS_VARIABLE && name !== 'CODEX_HOME';
  const threads = Object.entries(all).filter((entry) => isThreads(entry) || isShared(entry));
  const servers = Object.entries(all).filter((entry) => !isThreads(entry));
  // An agent's variable may have the value that the server's has.
  const sendEnv = rest.executor && threads.map(([name]) => name).filter((name) => !PLACES.includes(name));
  return {
    server: { ...rest, env: { ...withoutServerVariables(), ...Object.fromEntries(servers) } },
    thread: { cwd, env: Object.fromEntries(threads), sendEnv, writableRoots },
  };
}

/**
 * What Codex reads of its home only as it starts. Nothing if a hook, `notify` or an MCP server there may need a run's
 * variables, which only the commands of a kept Codex get.
 */
export async function startingState({ home, settings }: Ours): Promise<unknown> {
  const [config = '', hooks, ...revisions] = await Promise.all([
    readIfPresent(join(home.path, 'config.toml')),
    ...['hooks.json', 'auth.json', '.env'].map((name) => revisionOf(join(home.path, name))),
  ]);
  const needsRun = /PAPERCLIP_|\bhooks\b|\bnotify\b/.test([config, ...settings.thread.configOverrides].join('\n'));
  return hooks || needsRun ? undefined : revisions;
}

/** Removes the server's own settings, such as its signing secret. Its gateways stay, as every agent's default. */
export function withoutServerVariables(): Env {
  const inherited = sanitizeInheritedPaperclipEnv(process.env);
  const removed = Object.keys(process.env).filter((name) => !(name in inherited) && name !== PROVIDERS_VARIABLE);
  return Object.fromEntries([...removed, ...SERVER_SECRETS].map((name) => [name, undefined]));
}

/** Paperclip's tool servers and the agent's MCP gateways, under distinct names that Codex accepts. */
export function mcpServers({ agent, context, runtimeMcp }: AdapterExecutionContext): Record<string, McpServer> {
  const own = runtimeMcp?.getServers() ?? [];
  const { managedMcpOnly, gateways } = parseObject(context.paperclipManagedMcp);
  const managed = (managedMcpOnly === true && Array.isArray(gateways) ? gateways : [])
    .filter(({ name }) => !own.some((server) => server.name === name))
    .map(({ name, endpointPath, bearerToken }) => ({ name: String(name), url: endpointPath, token: bearerToken }));

  const named = new Map<string, McpServer>();
  for (const { name, url, token } of [...own, ...managed]) {
    const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ['paperclip'];
    const stem = words.join('_').slice(0, 40);
    let unique = stem;
    for (let copy = 2; named.has(unique); copy++) unique = `${stem}_${copy}`;
    const { href } = new URL(url, buildPaperclipEnv(agent).PAPERCLIP_API_URL);
    // Paperclip also names servers that turn this run away, as its connections do a run without a task.
    named.set(unique, { url: href, bearerToken: token, required: false });
  }
  return Object.fromEntries(named);
}
