// Whether Codex is ready to run, and which models it knows.
import { rethrow, toJson, unwrap } from './json.js';
import { native } from './native.js';
import { checked, codexFields, threadFields } from './options.js';
import type { CodexOptions, ThreadOptions } from './types.js';

/** The options of the turn to check for. */
export interface CheckOptions extends CodexOptions, ThreadOptions {
  /** Also send one small model request to the selected gateway. It uses a few tokens. */
  probe?: boolean;
}

/** What a check is about, in the order in which they are listed. */
export type CheckId = 'installed' | 'version' | 'config' | 'providers' | 'key' | 'login' | 'sandbox' | 'gateway';

/** What the probe found wrong with a gateway. */
export type GatewayDiagnosis =
  | 'unreachable'
  | 'certificate'
  | 'proxy'
  | 'key_rejected'
  | 'missing_v1'
  | 'chat_only'
  | 'unknown_model'
  | 'html_page'
  | 'not_streaming'
  | 'redirect'
  | 'rate_limit'
  | 'slow'
  | 'error';

/** One finding. It holds no secret, so it can be shown or logged. */
export interface Check {
  id: CheckId;
  /** With `'warn'`, a turn may still work. */
  status: 'pass' | 'warn' | 'fail';
  message: string;
  /** What to do about it. Every warning and failure has one. */
  instruction?: string;
  /** On the `gateway` check alone. */
  diagnosis?: GatewayDiagnosis;
}

/** What `checkCodex` found. */
export interface CheckReport {
  /** True when no check failed. */
  ok: boolean;
  /** Codex's version, such as `'0.177.4'`. */
  version?: string;
  /** A check is left out when it does not apply, or when another's failure hides its answer. */
  checks: Check[];
}

/** A model in Codex's catalog. */
export interface Model {
  /** The value for the `model` option. */
  id: string;
  displayName: string;
  description: string;
  /** In tokens. */
  contextWindow?: number;
  /** The values for the `reasoningEffort` option. */
  efforts: string[];
  defaultEffort?: string;
  /** Such as `'text'` and `'image'`. */
  inputModalities: string[];
  /** Whether Codex uses it when neither the options nor config.toml name a model. */
  isDefault: boolean;
  /** Whether Codex leaves it out of its own picker. */
  hidden: boolean;
}

/** Of `config` and `configOverrides`, only `model_catalog_json` bears on the list. */
export type ListModelsOptions = CodexOptions & Pick<ThreadOptions, 'config' | 'configOverrides'>;

type Addon = Record<'checkCodex' | 'listModels', (options: string) => Promise<string>>;

/** Tells whether a turn with these options can run. A bad setup is a failed check, never a rejection. */
export async function checkCodex(options: CheckOptions = {}): Promise<CheckReport> {
  const [thread] = threadFields(checked(options));
  return ask('checkCodex', { ...thread, ...codexFields(options), probe: options.probe });
}

/** Codex's own catalog, in the order of its picker. Rejects with a `CodexError` if Codex cannot give it. */
export async function listCodexModels(options: ListModelsOptions = {}): Promise<Model[]> {
  const { config, configOverrides } = checked(options);
  return ask('listModels', { config, configOverrides, ...codexFields(options) });
}

async function ask<Answer>(name: keyof Addon, fields: object): Promise<Answer> {
  try {
    return unwrap(await native<Addon>()[name](toJson(fields)));
  } catch (error) {
    rethrow(error);
  }
}
