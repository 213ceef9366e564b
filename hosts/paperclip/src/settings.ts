// Reads an agent's adapter config, with the meaning that each key has in the built-in adapter.
import { parseObject } from '@paperclipai/adapter-utils/server-utils';
import type { ThreadOptions, Timeouts } from 'codex-host';

import { type Arguments, readArguments } from './arguments.js';
import { refusal } from './refusal.js';

export const ADAPTER_TYPE = 'codex_local';
const DEFAULT_IDLE_MS = 30 * 60_000;
const DEFAULT_GRACE_SEC = 20;

export type Config = Record<string, unknown>;

/** An agent's settings, in codex-host's terms. */
export interface Settings {
  command?: string;
  cwd?: string;
  /** The variables of the agent's config, with secrets resolved. */
  env: Record<string, string>;
  thread: Pick<ThreadOptions, 'model' | 'sandbox' | 'network' | 'ephemeral'> & { configOverrides: string[] };
  /** Possibly relative to the working directory, like `images`. */
  writableRoots: string[];
  images: string[];
  /** 0 leaves the limit to the target. */
  timeoutSec: number;
  timeouts: Timeouts;
}

/** Throws an error that names the first setting that codex-host cannot honour. */
export function readSettings(config: Config): Settings {
  refuseUnsupported(config);
  const args = readArguments(list(config, 'extraArgs') ?? list(config, 'args') ?? []);
  const env = strings(config.env);
  const model = args.model ?? text(config, 'model');
  return {
    command: text(config, 'command'),
    cwd: text(config, 'cwd'),
    env,
    thread: {
      // The built-in's former default, for which Codex has no metadata.
      model: model === 'gpt-5.6' ? 'gpt-5.6-sol' : model,
      ...readSandbox(config, args, env),
      ephemeral: args.ephemeral,
      configOverrides: [...readModelSettings(config, args), ...args.overrides],
    },
    writableRoots: args.writableRoots,
    images: args.images,
    timeoutSec: number(config, 'timeoutSec') ?? 0,
    timeouts: readTimeouts(config),
  };
}

function refuseUnsupported(config: Config): void {
  const acpOnly = {
    'engine: "acp"': config.engine === 'acp',
    agentCommand: config.agentCommand || config.acpAgentCommand,
    'mode: "oneshot"': (config.mode ?? config.acpMode) === 'oneshot',
    permissionMode: (config.permissionMode ?? config.acpPermissionMode ?? 'approve-all') !== 'approve-all',
  };
  const unsupported = {
    filesystemScope: config.filesystemScope,
    networkScope: config.networkScope,
    ...(config.engine === 'cli' ? {} : acpOnly),
  };
  const names = Object.entries(unsupported).flatMap(([name, isSet]) => (isSet ? [name] : []));
  if (names.length > 0) throw refusal(`codex-host does not support ${names.join(', ')}.`);
}

function readModelSettings(config: Config, args: Arguments): string[] {
  const effort = text(config, 'modelReasoningEffort') ?? text(config, 'reasoningEffort');
  return [
    ...(effort ? [`model_reasoning_effort=${JSON.stringify(effort)}`] : []),
    ...(args.search || toggle(config, 'search') ? ['web_search="live"'] : []),
    ...(toggle(config, 'fastMode') ? ['service_tier="fast"', 'features.fast_mode=true'] : []),
  ];
}

function readSandbox(
  config: Config,
  args: Arguments,
  env: Settings['env'],
): Pick<ThreadOptions, 'sandbox' | 'network'> {
  const bypass = toggle(config, 'dangerouslyBypassApprovalsAndSandbox') ?? toggle(config, 'dangerouslyBypassSandbox');
  if (bypass || args.bypass || args.sandbox === 'danger-full-access') return { sandbox: 'danger-full-access' };
  const last = (pattern: RegExp) => args.overrides.findLast((override) => pattern.test(override));
  const isOffline =
    env.PAPERCLIP_RUNNER_NETWORK_ACCESS === 'disabled' ||
    env.PAPERCLIP_CODEX_ACP_NETWORK_ACCESS === 'false' ||
    last(/^\s*sandbox_workspace_write\.network_access\s*=/)
      ?.trimEnd()
      .endsWith('false');
  const isChosen = args.sandbox ?? last(/^\s*(sandbox_mode|default_permissions)\s*=/);
  return { sandbox: isChosen ? args.sandbox : 'development', network: isOffline ? false : undefined };
}

function readTimeouts(config: Config): Timeouts {
  const positive = (value = 0) => (value > 0 ? Math.ceil(value) : undefined);
  const inactivityMs = positive(number(config, 'outputInactivityTimeoutMs')) ?? DEFAULT_IDLE_MS;
  return {
    graceMs: positive(Math.max(1, number(config, 'graceSec') ?? DEFAULT_GRACE_SEC) * 1000),
    ...(config.outputInactivityTimeoutMs !== null && { idleMs: inactivityMs, commandIdleMs: inactivityMs }),
  };
}

function read<T>(config: Config, key: string, expected: string, fits: (value: unknown) => value is T): T | undefined {
  const value = config[key];
  if (value === undefined || value === null || value === '') return undefined;
  if (!fits(value)) throw refusal(`The agent's \`${key}\` is not ${expected}.`);
  return value;
}

/** A setting that is text, trimmed; nothing if it is blank. */
export function text(config: Config, key: string): string | undefined {
  return read(config, key, 'text', (value) => typeof value === 'string')?.trim() || undefined;
}

function toggle(config: Config, key: string): boolean | undefined {
  return read(config, key, 'true or false', (value) => typeof value === 'boolean');
}

function number(config: Config, key: string): number | undefined {
  return read(config, key, 'a number', (value) => typeof value === 'number');
}

function list(config: Config, key: string): string[] | undefined {
  const fits = (value: unknown): value is string[] =>
    Array.isArray(value) && value.every((item) => typeof item === 'string');
  const items = read(config, key, 'a list of strings', fits);
  return items?.length ? items : undefined;
}

export function strings(record: unknown): Record<string, string> {
  const entries = Object.entries(parseObject(record));
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}
