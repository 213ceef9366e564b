// Reads an agent's adapter config, with the meaning that each key has in `codex_local`.
import type { AdapterEnvironmentTestContext } from '@paperclipai/adapter-utils';
import { parseObject } from '@paperclipai/adapter-utils/server-utils';
import type { ThreadOptions, Timeouts } from 'codex-host';

import { type Arguments, readArguments } from './arguments.js';
import { refusal } from './refusal.js';

export const ADAPTER_TYPE = 'codex_host';
export const DEFAULT_IDLE_MS = 30 * 60_000;
const DEFAULT_GRACE_SEC = 20;

type Config = Record<string, unknown>;

/** An agent's settings, in codex-host's terms. */
export interface Settings {
  command?: string;
  /** The variables of the agent's config, with secrets resolved. */
  env: Record<string, string>;
  thread: Pick<ThreadOptions, 'model' | 'sandbox' | 'ephemeral' | 'configOverrides'>;
  /** Possibly relative to the working directory, like `images`. */
  writableRoots: string[];
  images: string[];
  timeouts: Timeouts;
}

/** Throws a `config` error that names the first setting that cannot be honoured. */
export function readSettings(context: Pick<AdapterEnvironmentTestContext, 'config' | 'executionTarget'>): Settings {
  const { config, executionTarget } = context;
  if (executionTarget?.kind === 'remote') {
    throw refusal(
      `${ADAPTER_TYPE} runs only on the Paperclip host. For an SSH or sandbox environment, use codex_local and ` +
        'start Paperclip with `--import codex-host-paperclip/register`.',
    );
  }
  refuseUnsupported(config);

  const args = readArguments(list(config, 'extraArgs') ?? list(config, 'args') ?? []);
  const env = strings(config.env);
  const model = args.model ?? text(config, 'model');
  const { sandbox, before, after } = readSandbox(config, args, env);
  return {
    command: text(config, 'command'),
    env,
    thread: {
      // codex_local's former default, for which Codex has no metadata.
      model: model === 'gpt-5.6' ? 'gpt-5.6-sol' : model,
      sandbox,
      ephemeral: args.ephemeral,
      configOverrides: [...before, ...readModelSettings(config, args), ...args.overrides, ...after],
    },
    writableRoots: args.writableRoots,
    images: args.images,
    timeouts: readTimeouts(config),
  };
}

function refuseUnsupported(config: Config): void {
  const acpOnly = {
    engine: config.engine === 'acp',
    agentCommand: config.agentCommand,
    stateDir: config.stateDir,
    warmHandleIdleMs: config.warmHandleIdleMs,
    mode: config.mode === 'oneshot',
    nonInteractivePermissions: config.nonInteractivePermissions === 'fail',
  };
  const unsupported = {
    filesystemScope: config.filesystemScope,
    networkScope: config.networkScope,
    ...(config.engine === 'cli' ? {} : acpOnly),
  };
  const names = Object.entries(unsupported).flatMap(([name, isSet]) => (isSet ? [name] : []));
  if (names.length > 0) {
    throw refusal(
      `${ADAPTER_TYPE} cannot honour ${names.join(', ')}: it has no ACP engine and no Bubblewrap confinement. ` +
        "Remove that from the agent's adapter config, or keep the agent on codex_local.",
    );
  }
}

function readModelSettings(config: Config, args: Arguments): string[] {
  // Paperclip's generic form saves its "Thinking effort" under the last two keys.
  const effortKeys = ['modelReasoningEffort', 'reasoningEffort', 'effort', 'thinkingEffort'];
  const effort = effortKeys.map((key) => text(config, key)).find(Boolean);
  return [
    ...(effort ? [`model_reasoning_effort=${JSON.stringify(effort)}`] : []),
    ...(args.search || toggle(config, 'search') ? ['web_search="live"'] : []),
    ...(toggle(config, 'fastMode') ? ['service_tier="fast"', 'features.fast_mode=true'] : []),
  ];
}

/** The sandbox, with the overrides that go before the operator's own and those that must win over them. */
function readSandbox(config: Config, args: Arguments, env: Record<string, string>) {
  const bypass = toggle(config, 'dangerouslyBypassApprovalsAndSandbox') ?? toggle(config, 'dangerouslyBypassSandbox');
  if (bypass || args.bypass) {
    return { sandbox: 'danger-full-access' as const, before: [], after: ['approval_policy="never"'] };
  }
  const network = 'sandbox_workspace_write.network_access';
  const offline =
    env.PAPERCLIP_RUNNER_NETWORK_ACCESS === 'disabled' || env.PAPERCLIP_CODEX_ACP_NETWORK_ACCESS === 'false';
  const after = offline ? [`${network}=false`] : [];
  if (args.sandbox || args.overrides.some((override) => /^\s*(sandbox_mode|default_permissions)\s*=/.test(override))) {
    return { sandbox: args.sandbox, before: [], after };
  }
  // An agent works in its folder and calls Paperclip's API.
  return { sandbox: 'workspace-write' as const, before: [`${network}=true`], after };
}

function readTimeouts(config: Config): Timeouts {
  const positive = (value = 0) => (value > 0 ? Math.ceil(value) : undefined);
  const inactivityMs = positive(number(config, 'outputInactivityTimeoutMs')) ?? DEFAULT_IDLE_MS;
  return {
    hardMs: positive((number(config, 'timeoutSec') ?? 0) * 1000),
    graceMs: positive(Math.max(1, number(config, 'graceSec') ?? DEFAULT_GRACE_SEC) * 1000),
    ...(config.outputInactivityTimeoutMs !== null && { idleMs: inactivityMs, commandIdleMs: inactivityMs }),
  };
}

function read<T>(config: Config, key: string, expected: string, fits: (value: unknown) => value is T): T | undefined {
  const value = config[key];
  if (value === undefined || value === null || value === '') return undefined;
  if (!fits(value)) throw refusal(`The agent's \`${key}\` must be ${expected}. Correct it in the adapter config.`);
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

function strings(record: unknown): Record<string, string> {
  const entries = Object.entries(parseObject(record));
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}
