// The user's `codex-reaper.json`. A project has no such file, so a repository cannot widen its own sandbox.
import { join, resolve } from 'node:path';

import type { CodexOptions, ThreadOptions } from 'codex-host';

import { readText } from './files.js';
import { expandHome, PROVIDER } from './host.js';

/** A model that Codex's catalog does not list. */
export interface NamedModel {
  id: string;
  contextWindow?: number;
}

export interface Settings {
  transport: 'server' | 'exec';
  activityLog: boolean;
  models: NamedModel[];
  codex: CodexOptions;
  thread: Pick<ThreadOptions, 'sandbox' | 'writableRoots' | 'protectedPaths' | 'providers' | 'config'>;
  /** Why the file is unusable. Prompts fail with it; were loading to fail, the host would pick another provider. */
  problem?: string;
}

interface SettingsFile extends Omit<CodexOptions, 'env'>, Partial<Pick<Settings, 'activityLog'>> {
  models?: (string | NamedModel)[];
}

type Rule = [expected: string, holds: (value: unknown) => boolean];

const isName = (value: unknown): boolean => typeof value === 'string' && value !== '';
const isTable = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isCount = (value: unknown): boolean => Number.isInteger(value) && Number(value) > 0;
const isModel = (value: unknown): boolean =>
  isName(value) || (isTable(value) && isName(value.id) && isCount(value.contextWindow ?? 1));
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
  ['writableRoots', listOf('paths', isName)],
  ['protectedPaths', listOf('paths', isName)],
  ['providers', ['an object', isTable]],
  ['models', listOf('names or { "id", "contextWindow" } objects', isModel)],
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
    throw new Error(`not valid JSON${/ \(line \d+ column \d+\)$/.exec((error as Error).message)?.[0] ?? ''}`);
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
  const { transport = 'server', activityLog = true, models = [], codexPath, codexHome, ...thread } = file;
  return {
    transport,
    activityLog,
    models: models.map((model) => (typeof model === 'string' ? { id: model } : model)),
    codex: { codexPath: codexPath && expandHome(codexPath), codexHome: codexHome && expandHome(codexHome) },
    thread: { sandbox: 'workspace-write', ...thread },
  };
}

/** The thread settings for a project: relative paths start at `cwd`. */
export function threadSettings({ thread }: Settings, cwd: string): Settings['thread'] & { cwd: string } {
  const absolute = (paths?: string[]): string[] | undefined => paths?.map((path) => resolve(cwd, expandHome(path)));
  return {
    ...thread,
    cwd,
    writableRoots: absolute(thread.writableRoots),
    protectedPaths: absolute(thread.protectedPaths),
  };
}
