// The user's `codex-reaper.json`. A project has no such file, so a repository cannot widen its own sandbox.
import { homedir } from 'node:os';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';

import type { CodexOptions, ModelSettings, ThreadOptions } from 'codex-host';

import { readText } from './files.js';
import { expandHome, PROVIDER, slugOf } from './host.js';

type Models = Record<string, ModelSettings>;
type ThreadSetting =
  'sandbox' | 'network' | 'writableRoots' | 'protectedPaths' | 'hiddenPaths' | 'inheritEnv' | 'providers' | 'config';

export interface Settings {
  transport: 'server' | 'exec';
  activityLog: boolean;
  codex: CodexOptions;
  thread: Pick<ThreadOptions, ThreadSetting> & { models: Models };
  /** Why the file is unusable. Prompts fail with it; were loading to fail, the host would pick another provider. */
  problem?: string;
}

interface SettingsFile extends Omit<CodexOptions, 'env'>, Pick<ThreadOptions, ThreadSetting> {
  activityLog?: boolean;
  models?: Models | (string | ({ id: string } & ModelSettings))[];
}

type Rule = [expected: string, holds: (value: unknown) => boolean];

const isName = (value: unknown): boolean => typeof value === 'string' && value !== '';
const isTable = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isCount = (value: unknown): boolean => Number.isInteger(value) && Number(value) > 0;
const isDescription = (value: unknown): value is Record<string, unknown> =>
  isTable(value) && isCount(value.contextWindow ?? 1) && isCount(value.maxOutputTokens ?? 1);
const isModel = (value: unknown): boolean => isName(value) || (isDescription(value) && isName(value.id));
const areModels = (value: unknown): boolean =>
  Array.isArray(value) ? value.every(isModel) : isTable(value) && Object.values(value).every(isDescription);
const oneOf = (...choices: unknown[]): Rule => [
  choices.map((choice) => JSON.stringify(choice)).join(' or '),
  (value) => choices.includes(value),
];
const listOf = (items: string, holds: Rule[1]): Rule => [
  `a list of ${items}`,
  (value) => Array.isArray(value) && value.every(holds),
];

const RULES = new Map<string, Rule>([
  ['transport', oneOf('server', 'exec')],
  ['sandbox', oneOf('read-only', 'workspace-write', 'development', 'danger-full-access')],
  ['network', oneOf(true, false)],
  ['writableRoots', listOf('paths', isName)],
  ['protectedPaths', listOf('paths', isName)],
  ['hiddenPaths', listOf('paths', isName)],
  ['inheritEnv', oneOf('all', 'no-secrets', 'core')],
  ['providers', ['an object', isTable]],
  [
    'models',
    [
      'an object such as { "NAME": { "contextWindow": 128000 } }, or a list of names; a size is a number, without quotes',
      areModels,
    ],
  ],
  ['executor', ['{ "command", "args" } or { "url", "token" }', isTable]],
  ['config', ['an object', isTable]],
  ['codexPath', ['a path', isName]],
  ['codexHome', ['a path', isName]],
  ['activityLog', oneOf(true, false)],
]);

export function loadSettings(agentDir: string): Settings {
  const path = join(agentDir, `${PROVIDER}.json`);
  try {
    return withDefaults(parse(readText(path)?.trim() || '{}'));
  } catch (error) {
    return { ...withDefaults({}), problem: `${path}: ${(error as Error).message}. Fix the file, then run /reload.` };
  }
}

function parse(text: string): SettingsFile {
  let file: unknown;
  try {
    file = JSON.parse(text);
  } catch (error) {
    // The parser's message may quote the file, and so a key.
    const place = / \(line \d+ column \d+\)$/.exec((error as Error).message)?.[0] ?? '';
    throw new Error(`not valid JSON${place}, which allows no comments, trailing commas or unquoted words`);
  }
  if (!isTable(file)) throw new Error('must hold a JSON object');
  for (const [key, value] of Object.entries(file)) {
    const rule = RULES.get(key);
    if (!rule) throw new Error(`"${key}" is not a setting (they are ${[...RULES.keys()].join(', ')})`);
    if (!rule[1](value)) throw new Error(`"${key}" must be ${rule[0]}`);
  }
  return file;
}

function withDefaults(file: SettingsFile): Settings {
  const { transport = 'server', activityLog = true, models = [], codexPath, codexHome, executor, ...thread } = file;
  return {
    transport,
    activityLog,
    codex: { codexPath: codexPath && expandHome(codexPath), codexHome: codexHome && expandHome(codexHome), executor },
    thread: { inheritEnv: 'all', ...thread, models: byName(models) },
  };
}

function byName(models: NonNullable<SettingsFile['models']>): Models {
  const entries = Array.isArray(models)
    ? models.map((model): [string, ModelSettings] => {
        if (typeof model === 'string') return [model, {}];
        const { id, contextWindow, maxOutputTokens, price } = model;
        return [id, { contextWindow, maxOutputTokens, price }];
      })
    : Object.entries(models);
  return Object.fromEntries(entries.map(([name, model]) => [slugOf(name), model]));
}

/** The thread settings for a project. */
export function threadSettings({ thread }: Settings, cwd: string): Settings['thread'] & { cwd: string } {
  // The development sandbox refuses to open the home folder.
  const opensHome = opens({ cwd, writableRoots: thread.writableRoots }, homedir());
  return {
    ...thread,
    cwd,
    sandbox: thread.sandbox ?? (opensHome ? 'workspace-write' : 'development'),
    network: thread.network ?? (thread.sandbox === undefined && deniesNetwork(thread.config) ? false : undefined),
  };
}

/** Whether `path` is in the project, or in another folder that may be written. */
export function opens({ cwd, writableRoots = [] }: { cwd: string; writableRoots?: string[] }, path: string): boolean {
  return [cwd, ...writableRoots].some((folder) => holds(resolve(cwd, expandHome(folder)), path));
}

function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

/** Codex's own switch for the network, which the development sandbox would overrule. */
function deniesNetwork(config: Record<string, unknown> = {}): boolean {
  const table = config.sandbox_workspace_write;
  return (isTable(table) ? table.network_access : config['sandbox_workspace_write.network_access']) === false;
}
