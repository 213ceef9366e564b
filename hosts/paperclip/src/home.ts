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

/** Where Codex keeps an agent's settings, skills and sessions. */
export interface Home {
  path: string;
  /** False for the operator's own folder, whose settings and login are left alone. */
  managed: boolean;
}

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
  const managed = path.startsWith(company + sep) && path !== shared && path !== user;
  await mkdir(path, { recursive: true, mode: 0o700 });
  if (managed) {
    await Promise.all([...SEEDED_FILES.map((name) => seed(name, user, path)), shareLogin(path, shared, user)]);
  }
  return { path, managed };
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
  if (await isRegularFile(path)) {
    // codex_local writes the agent's key in just this form before each run. Anything else is a login of its own.
    if (Object.keys((await readLogin(home)) ?? {}).join() !== 'OPENAI_API_KEY') return;
    await rm(path, { force: true });
  }
  const source = (await hasOwnLogin(company, user)) ? company : user;
  if (await readLogin(source)) await link(join(source, 'auth.json'), path);
}

/** Whether the company signed in through Paperclip, rather than holding an outdated copy of the user's login. */
async function hasOwnLogin(company: string, user: string): Promise<boolean> {
  if (!(await isRegularFile(join(company, 'auth.json')))) return false;
  const [own, users] = await Promise.all([readLogin(company), readLogin(user)]);
  if (!own?.tokens) return false;
  const sameAccount = parseObject(own.tokens).account_id === parseObject(users?.tokens).account_id;
  return !(sameAccount && Date.parse(String(users?.last_refresh)) > Date.parse(String(own.last_refresh)));
}

/** The contents of a home's auth.json. */
export async function readLogin(home: string): Promise<Record<string, unknown> | undefined> {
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
