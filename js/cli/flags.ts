// Turns the command line into the library's options.
import { readFileSync } from 'node:fs';
import { parseArgs, type ParseArgsConfig } from 'node:util';

import type { CodexOptions, Sandbox, ThreadOptions, Transport } from 'codex-host';

/** The command line is wrong, and nothing was started. */
export class UsageError extends Error {}

export const SHARED_FLAGS = {
  model: { type: 'string', short: 'm' },
  gateway: { type: 'string' },
  'key-env': { type: 'string' },
  api: { type: 'string' },
  providers: { type: 'string' },
  sandbox: { type: 'string', short: 's' },
  cwd: { type: 'string', short: 'C' },
  config: { type: 'string', short: 'c', multiple: true },
  'codex-path': { type: 'string' },
  'codex-home': { type: 'string' },
  transport: { type: 'string' },
  executor: { type: 'string' },
  'executor-token-env': { type: 'string' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

type SharedValues = ReturnType<typeof parseArgs<{ options: typeof SHARED_FLAGS }>>['values'];

const SANDBOXES: Sandbox[] = ['read-only', 'workspace-write', 'development', 'danger-full-access'];
const TRANSPORTS: Transport[] = ['server', 'exec'];
const APIS = ['responses', 'chat', 'anthropic'];
const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

const FLAG_OF_OPTION = {
  codexPath: '--codex-path',
  codexHome: '--codex-home',
  'executor.token': '--executor-token-env',
  'budget.usd': '--budget-usd',
  'budget.tokens': '--budget-tokens',
  'budget.requests': '--budget-requests',
  'timeouts.hardMs': '--timeout',
  'timeouts.idleMs': '--idle-timeout',
};

/** The library's advice names options, which here are flags. */
export function inTermsOfFlags(advice: string): string {
  return Object.entries(FLAG_OF_OPTION).reduce(
    (text, [option, flag]) => text.replace(` ${option}`, ` ${flag}`),
    advice,
  );
}

export function parse<Config extends ParseArgsConfig>(config: Config): ReturnType<typeof parseArgs<Config>> {
  try {
    return parseArgs(config);
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}

export function sharedOptions(values: SharedValues): CodexOptions & ThreadOptions {
  return {
    codexPath: values['codex-path'],
    codexHome: values['codex-home'],
    cwd: values.cwd,
    model: values.model,
    configOverrides: values.config,
    providers: providersOf(values),
    sandbox: oneOf('--sandbox', SANDBOXES, values.sandbox),
    transport: oneOf('--transport', TRANSPORTS, values.transport),
    executor: executorOf(values),
  };
}

function executorOf({ executor, 'executor-token-env': variable }: SharedValues): CodexOptions['executor'] {
  if (executor !== undefined && /^\w+:\/\//.test(executor)) {
    if (variable === undefined) return { url: executor };
    if (!process.env[variable]) throw new UsageError('--executor-token-env names a variable that is not set.');
    return { url: executor, token: process.env[variable] };
  }
  if (variable !== undefined) throw new UsageError('--executor-token-env needs an address in --executor.');
  if (executor?.trim() === '') throw new UsageError('--executor needs a command or an address.');
  return executor === undefined ? undefined : { command: '/bin/sh', args: ['-c', executor] };
}

function oneOf<Choice extends string>(flag: string, choices: Choice[], given: string | undefined): Choice | undefined {
  const choice = choices.find((candidate) => candidate === given);
  if (choice !== given) throw new UsageError(`${flag} must be one of ${choices.join(', ')}.`);
  return choice;
}

export function providersOf({
  gateway,
  'key-env': variable,
  api,
  providers,
}: SharedValues): ThreadOptions['providers'] {
  if (gateway !== undefined) {
    if (providers !== undefined) throw new UsageError('Give --gateway or --providers, not both.');
    if (api !== undefined && !APIS.includes(api)) throw new UsageError(`--api must be one of ${APIS.join(', ')}.`);
    return {
      providers: { gateway: { base_url: gateway, env_key: variable, wire_api: api } },
      model_provider: 'gateway',
    };
  }
  if (variable !== undefined) throw new UsageError('--key-env needs --gateway.');
  if (api !== undefined) throw new UsageError('--api needs --gateway.');
  return providers === undefined ? undefined : readProviders(providers);
}

function readProviders(path: string): string {
  let json: string;
  try {
    json = readFileSync(path, 'utf8');
  } catch (error) {
    // Node's message has the path, which may be the JSON itself, with a key in it.
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(`--providers must name a JSON file that can be read (${code}).`);
  }
  if (!json.trim()) throw new UsageError(`--providers names ${path}, which is empty.`);
  return json;
}

/** An amount above zero, which is whole unless it is dollars. */
export function amount(flag: string, text: string | undefined, { isWhole = true } = {}): number | undefined {
  if (text === undefined) return undefined;
  const value = Number(text);
  if (value > 0 && (isWhole ? Number.isSafeInteger(value) : Number.isFinite(value))) return value;
  throw new UsageError(`${flag} must be a ${isWhole ? 'whole ' : ''}number above zero.`);
}

/** A bare number is seconds. */
export function milliseconds(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const [, count, unit = 's'] = /^([\d.]+)([a-z]+)?$/.exec(text) ?? [];
  const time = Number(count) * Number(UNITS[unit]);
  if (!(time > 0)) throw new UsageError(`${flag} must be a time above zero, such as 500ms, 90s, 10m or 1h.`);
  return time;
}
