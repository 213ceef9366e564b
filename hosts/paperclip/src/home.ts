// A run's Codex home. It is the one that the built-in adapter uses, so that both find the same sessions and logins.
import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve, sep } from 'node:path';

import {
  asString,
  parseJson,
  parseObject,
  resolvePaperclipInstanceRootForAdapter,
} from '@paperclipai/adapter-utils/server-utils';
import { prepareCodexRuntimeConfig, stripManagedCodexProviderBlocks } from 'codex-host';

import { isRegularFile, link, linkTarget, readIfPresent, store } from './files.js';
import { NO_HOME, PROVIDERS_VARIABLE } from './gateway.js';
import type { Subject } from './route.js';

/** Where Codex keeps an agent's settings, skills and sessions. */
export interface Home {
  path: string;
  /** `account` is a home that Paperclip keeps for someone who has signed in. `operator` is one outside Paperclip. */
  owner: 'agent' | 'company' | 'account' | 'operator';
}

type Login = Record<string, unknown>;

const SEEDED_FILES = ['config.toml', 'config.json', 'instructions.md'];

// The built-in leaves this in a home that it has used, with a token of that run.
const STALE_MCP_BLOCK = /^# BEGIN PAPERCLIP MANAGED MCP$[^]*?^# END PAPERCLIP MANAGED MCP$\n?/m;

/** What this package stores for an agent. */
export function agentFolder(agentId: string): string {
  return join(resolvePaperclipInstanceRootForAdapter(), 'codex-host', agentId);
}

export function companyFolder(companyId: string): string {
  return join(resolvePaperclipInstanceRootForAdapter(), 'companies', companyId);
}

export function usersHome(): string {
  return resolve(process.env.CODEX_HOME?.trim() || join(homedir(), '.codex'));
}

/** Prepares the home that the agent's `CODEX_HOME` names, or else its company's. */
export async function prepareHome({ companyId, agentId, config }: Subject): Promise<Home> {
  const company = companyFolder(companyId);
  const shared = join(company, 'codex-home');
  const named = asString(parseObject(config.env).CODEX_HOME, '').trim();
  const path = named === NO_HOME ? formerHome(company, agentId) : resolve(named || shared);
  const home: Home = { path, owner: ownerOf(path, company) };
  await mkdir(path, { recursive: true, mode: 0o700 });
  if (home.owner !== 'operator') await seed(home, usersHome());
  if (home.owner === 'agent' || home.owner === 'company') await shareLogin(path, shared, usersHome());

  // Skills of a connector must reach no other agent, so each set of them has a home.
  const digest = asString(config.paperclipConnectorSkillDigest, '');
  if (!/^[a-f0-9]{64}$/.test(digest)) return home;
  const connectors: Home = { path: join(shared, 'connector-runtimes', agentId, digest), owner: 'agent' };
  await mkdir(connectors.path, { recursive: true, mode: 0o700 });
  await seed(connectors, path);
  await link(join(path, 'auth.json'), join(connectors.path, 'auth.json'));
  return connectors;
}

/** Where Paperclip has kept an agent's sessions: one that had an OpenAI key was given a home of its own. */
function formerHome(company: string, agentId: string): string {
  const own = join(company, 'agents', agentId, 'codex-home');
  return existsSync(own) ? own : join(company, 'codex-home');
}

function ownerOf(path: string, company: string): Home['owner'] {
  if (path === usersHome() || !path.startsWith(company + sep)) return 'operator';
  if (path === join(company, 'codex-home')) return 'company';
  return path.startsWith(join(company, 'agents') + sep) ? 'agent' : 'account';
}

async function seed(home: Home, source: string): Promise<void> {
  // A run of the built-in that was cut short has left its agent's gateway here, where every other agent would use it.
  const config = (await readIfPresent(join(home.path, 'config.toml'))) ?? '';
  if (stripManagedCodexProviderBlocks(config) !== config) {
    const healing = await prepareCodexRuntimeConfig({ env: { [PROVIDERS_VARIABLE]: '' }, codexHome: home.path });
    await healing.cleanup();
  }
  await Promise.all(SEEDED_FILES.map((name) => seedFile(name, source, home)));
}

/** An agent's copy follows the source until somebody edits the copy. Any other is made once. */
async function seedFile(name: string, from: string, to: Home): Promise<void> {
  const copyPath = join(to.path, name);
  const seedPath = join(to.path, `.${name}.seed`);
  const [source, copy, lastSeed] = await Promise.all([join(from, name), copyPath, seedPath].map(readIfPresent));
  const own = copy?.replace(STALE_MCP_BLOCK, '');
  const isUnedited = own === undefined || [lastSeed, source].some((original) => original?.trim() === own.trim());
  const follows = to.owner === 'agent' && isUnedited;
  const wanted = follows ? source : (own ?? source);
  if (wanted !== copy) await store(copyPath, wanted);
  if (follows && source !== lastSeed) await store(seedPath, source);
}

/** A refresh token works once, so a login is linked, never copied: Codex then refreshes the one real file. */
async function shareLogin(home: string, company: string, user: string): Promise<void> {
  const path = join(home, 'auth.json');
  const users = await readLogin(user);
  if (users && (await linkTarget(path)) === join(user, 'auth.json')) return;
  if (await isRegularFile(path)) {
    const own = await readLogin(home);
    // The built-in writes an agent's key in just this form before each run.
    const isLeftoverKey = Object.keys(own ?? {}).join() === 'OPENAI_API_KEY';
    if (!isLeftoverKey && !isOutdatedCopy(own, users)) return;
  }
  const companys = (await isRegularFile(join(company, 'auth.json'))) ? await readLogin(company) : undefined;
  if (companys?.tokens && !isOutdatedCopy(companys, users)) await link(join(company, 'auth.json'), path);
  else if (users) await link(join(user, 'auth.json'), path);
  else await rm(path, { force: true });
}

/** Whether `login` is the user's own account, from before their last refresh. */
function isOutdatedCopy(login: Login | undefined, users: Login | undefined): boolean {
  const sameAccount = parseObject(login?.tokens).account_id === parseObject(users?.tokens).account_id;
  return sameAccount && Date.parse(String(users?.last_refresh)) > Date.parse(String(login?.last_refresh));
}

/** The contents of a home's auth.json. */
async function readLogin(home: string): Promise<Login | undefined> {
  const content = await readIfPresent(join(home, 'auth.json'));
  return content === undefined ? undefined : parseObject(parseJson(content));
}
