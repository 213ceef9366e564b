// Puts options into the form that Rust reads. Rust checks their types, except where JSON would hide them.
import { environment } from './environment.js';
import { type HostCallback, lend, toJsonSchema } from './tools.js';
import type { CodexOptions, ThreadOptions, TurnInput } from './types.js';

const PLAIN_THREAD_OPTIONS = [
  'cwd',
  'model',
  'reasoningEffort',
  'instructions',
  'threadId',
  'ephemeral',
  'sandbox',
  'writableRoots',
  'protectedPaths',
  'providers',
  'mcpServers',
  'toolNamespace',
  'config',
  'configOverrides',
] as const;

export function checked<Options>(options: Options): Options {
  if (typeof options !== 'object' || options === null) throw new TypeError('The options must be an object');
  return options;
}

export function codexFields({ codexPath, codexHome, env }: CodexOptions): object {
  return { codexPath, codexHome, wholeEnv: environment(env), moduleDirs: [__dirname, process.cwd()] };
}

export function threadFields(options: ThreadOptions): [fields: object, host?: HostCallback] {
  const { tools, guard, env = {} } = options;
  if (!['undefined', 'object', 'string'].includes(typeof options.providers)) {
    throw new TypeError('The option `providers` must be an object or its JSON');
  }
  const lent = lend(tools, guard);
  const plain = Object.fromEntries(PLAIN_THREAD_OPTIONS.map((name) => [name, options[name]]));
  const fields = { ...plain, ...lent.described, env: withNulls(env) };
  return [fields, tools?.length || guard ? lent.callback : undefined];
}

export function inputFields(input: TurnInput): object {
  const { prompt, images, outputSchema, timeouts, signal, activityLog, usageEvents } = input;
  if (typeof prompt !== 'string') throw new TypeError('The option `prompt` must be a string');
  if (signal !== undefined && typeof signal?.addEventListener !== 'function') {
    throw new TypeError('The option `signal` must be an AbortSignal');
  }
  // JSON would turn it into "no limit".
  if (Object.values(timeouts ?? {}).some(Number.isNaN)) throw new TypeError('The option `timeouts` holds NaN');
  const schema = outputSchema === undefined ? undefined : toJsonSchema(outputSchema, 'output', 'outputSchema');
  return { images, outputSchema: schema, timeouts, activityLog, usageEvents, isAborted: signal?.aborted };
}

/** JSON leaves `undefined` out, and here it means "remove". */
function withNulls(env: Record<string, string | undefined>): object {
  if (typeof env !== 'object' || env === null || Array.isArray(env)) return env;
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value ?? null]));
}
