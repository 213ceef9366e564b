// An agent's own Codex home: seeded from the user's settings, and linked to their login.
import { randomUUID } from 'node:crypto';
import { lstat, mkdir, readFile, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve, sep } from 'node:path';

import {
  parseJson,
  parseObject,
  resolvePaperclipInstanceRootForAdapter,
} from '@paperclipai/adapter-utils/server-utils';
import { stripManagedCodexProviderBlocks } from 'codex-host';

import { refusal } from './refusal.js';

/** Where Codex keeps an agent's settings, skills and sessions. */
export interface Home {
  path: string;
  /** True for an agent's own. Elsewhere, the login and other agents' skills are left alone. */
  managed: boolean;
  /** The company's home, in which codex_local would have run this agent. */
  formerPath?: string;
}

type Login = Record<string, unknown>;

const SEEDED_FILES = ['config.toml', 'config.json', 'instructions.md'];

// codex_local leaves this in a home that it has used, with a token that has since expired.
const STALE_MCP_BLOCK = /^# BEGIN PAPERCLIP MANAGED MCP$[^]*?^# END PAPERCLIP MANAGED MCP$\n?/m;

/**
 * Prepares the home that `configured` (the agent's `CODEX_HOME`) names, or else the agent's own.
 * The default is never the company's home, into which codex_local writes other agents' gateways.
 */
export async function prepareHome(companyId: string, agentId: string, configured?: string): Promise<Home> {
  const company = join(resolvePaperclipInstanceRootForAdapter(), 'companies', companyId);
  const path = resolve(configured?.trim() || join(company, 'agents', agentId, 'codex-home'));
  const user = resolve(process.env.CODEX_HOME?.trim() || join(homedir(), '.codex'));
  const shared = join(company, 'codex-home');
  const managed = path.startsWith(join(company, 'agents') + sep) && path !== user;
  // Paperclip keeps other homes in the company's folder too, such as one for each account that has signed in.
  const seeded = path.startsWith(company + sep) && path !== shared && path !== user;
  await mkdir(path, { recursive: true, mode: 0o700 });
  if (seeded) await Promise.all(SEEDED_FILES.map((name) => seed(name, user, path)));
  if (managed) await shareLogin(path, shared, user);
  return { path, managed, formerPath: configured?.trim() ? undefined : shared };
}

/** Refuses to send a moved agent's prompts elsewhere than the company's home has been sending them. */
export async function expectSameProvider({ path, formerPath }: Home): Promise<void> {
  const former = formerPath && (await selectedProvider(formerPath));
  if (!former || former === (await selectedProvider(path))) return;
  throw refusal(
    `${join(formerPath, 'config.toml')} selects the provider "${former}" for codex_local, but this agent's home does ` +
      `not. Set PAPERCLIP_CODEX_PROVIDERS, copy that file to ${path}, or remove its model_provider.`,
  );
}

async function selectedProvider(home: string): Promise<string | undefined> {
  const config = stripManagedCodexProviderBlocks((await readIfPresent(join(home, 'config.toml'))) ?? '');
  const [root = ''] = config.split(/^[ \t]*\[/m, 1);
  return /^\uFEFF?[ \t]*["']?model_provider["']?\s*=\s*["']+([^"']+)/m.exec(root)?.[1];
}

/** Keeps a copy in step with the user's file, until somebody edits the copy. */
async function seed(name: string, from: string, to: string): Promise<void> {
  const copyPath = join(to, name);
  const seedPath = join(to, `.${name}.seed`);
  const [source, copy, lastSeed] = await Promise.all([join(from, name), copyPath, seedPath].map(readIfPresent));
  const own = copy?.replace(STALE_MCP_BLOCK, '');
  const unedited = own === undefined || [lastSeed, source].some((original) => original?.trim() === own.trim());
  const wanted = unedited ? source : own;
  if (wanted !== copy) await store(copyPath, wanted);
  if (unedited && source !== lastSeed) await store(seedPath, source);
}

/** A refresh token works once, so a login is linked, never copied: Codex then refreshes the one real file. */
async function shareLogin(home: string, company: string, user: string): Promise<void> {
  const path = join(home, 'auth.json');
  const users = await readLogin(user);
  if (await isRegularFile(path)) {
    const own = await readLogin(home);
    // codex_local writes the agent's key in just this form before each run.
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

/** Points `path` at `target`. */
export async function link(target: string, path: string): Promise<void> {
  if ((await readlink(path).catch(() => undefined)) !== target) await replace(path, (draft) => symlink(target, draft));
}

function store(path: string, content: string | undefined): Promise<void> {
  if (content === undefined) return rm(path, { force: true });
  return replace(path, (draft) => writeFile(draft, content, { mode: 0o600 }));
}

/** Swaps a file in whole, because another run of the same agent may be reading it. */
async function replace(path: string, create: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  try {
    await create(draft);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

function isRegularFile(path: string): Promise<boolean | undefined> {
  return lstat(path).then((stats) => stats.isFile(), ignoreMissing);
}

function readIfPresent(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch(ignoreMissing);
}

function ignoreMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}
