// Writes a call's options as JSON for `src/options`, which knows their names and checks them.
// Only what JSON cannot carry is handled here: functions, schemas, signals, bytes, `undefined` and NaN.
import { type Callbacks, type Handler, toCallback } from './callback.js';
import { executorHandler } from './executor.js';
import { toJson } from './json.js';
import { moduleFolder } from './native.js';
import { isStandard, outputHandler, toJsonSchema } from './schema.js';
import { toolHandler } from './tools.js';
import { spanHandler } from './tracing.js';
import type { Tool, Tracer } from './types.js';

type Fields = Record<string, unknown>;

/** Hears of a value that cannot cross. Rust reports it, unless it finds the option unknown. */
type Complain = (complaint: string) => null;

export interface Encoded {
  json: string;
  /** It may be large, so it crosses beside the JSON. */
  prompt: string | undefined;
  /** Lends the options' functions. */
  callbacks(): Callbacks;
}

/** What a call needs in order to find and start Codex. */
export function processFacts(): object {
  return { processEnv: { ...process.env }, moduleDirs: [moduleFolder(), process.cwd()] };
}

export function encode(given: unknown, facts?: object): Encoded {
  if (!isObject(given)) throw new TypeError('The options must be an object');
  let complaint: string | undefined;
  const complain: Complain = (text) => {
    complaint ??= text;
    return null;
  };

  const options: Fields = Object.create(null);
  const handlers: [string, () => Handler<never>][] = [];
  for (const name of namesOf(given)) {
    const value = given[name];
    if (value === undefined) continue;
    options[name] = encodeOption(name, value, complain);
    const handler = handlerOf(name, value);
    if (handler) handlers.push([name, handler]);
  }
  // A thread's `env` is compared with the host's variables as they are now.
  if (given.env !== undefined) facts ??= processFacts();
  return {
    json: toJson({ ...facts, options, complaint }),
    prompt: typeof given.prompt === 'string' ? given.prompt : undefined,
    callbacks: () => Object.fromEntries(handlers.map(([name, handler]) => [name, toCallback(handler())])),
  };
}

/** How to make the function that Rust calls for an option. */
function handlerOf(name: string, value: unknown): (() => Handler<never>) | undefined {
  switch (name) {
    case 'tools':
      return Array.isArray(value) && value.length > 0 ? () => toolHandler(value) : undefined;
    case 'outputSchema':
      return isStandard(value) ? () => outputHandler(value) : undefined;
    case 'executor':
      return typeof value === 'function' ? () => executorHandler(value as () => unknown) : undefined;
    case 'tracer':
      return () => spanHandler(value as Tracer);
    default:
      return typeof value === 'function' ? () => value as Handler : undefined;
  }
}

function encodeOption(name: string, value: unknown, complain: Complain): unknown {
  switch (name) {
    case 'prompt':
      return typeof value === 'string' ? '' : null;
    case 'signal':
      if (typeof (value as AbortSignal | null)?.addEventListener === 'function')
        return Boolean((value as AbortSignal).aborted);
      throw new TypeError('The option `signal` must be an AbortSignal');
    case 'outputSchema':
      return toJsonSchema(value, name);
    case 'tracer':
      if (typeof (value as Tracer | null)?.startActiveSpan === 'function') return encodeFunction(value as Tracer);
      throw new TypeError('The option `tracer` must be an OpenTelemetry tracer, as `trace.getTracer(name)` gives');
    case 'tools':
      if (!Array.isArray(value)) throw new TypeError('The option `tools` must be an array');
      return Array.from(value, (tool, index) => encodeTool(tool, `tools[${index}]`, complain));
    case 'images':
      if (!Array.isArray(value)) return encodeData(value, name, complain);
      return value.map((image, index) =>
        ArrayBuffer.isView(image)
          ? ['bytes', Buffer.from(image.buffer, image.byteOffset, image.byteLength).toString('base64')]
          : encodeData(image, `${name}[${index}]`, complain),
      );
    case 'env':
      return encodeData(isObject(value) && !isCollection(value) ? withNulls(value) : value, name, complain);
    default:
      return typeof value === 'function' ? encodeFunction(value) : encodeData(value, name, complain);
  }
}

function encodeTool(tool: Tool, path: string, complain: Complain): Fields {
  if (typeof tool?.execute !== 'function') throw new TypeError(`The option \`${path}.execute\` must be a function`);
  const { name, description, inputSchema, endsTurn, execute } = tool;
  const encoded: Fields = {
    name,
    description,
    inputSchema: toJsonSchema(inputSchema, `${path}.inputSchema`),
    endsTurn,
    execute: encodeFunction(execute),
  };
  // The other fields of a class's instance are its state, not options.
  if (!isPlain(tool)) return encoded;
  for (const key in tool) {
    if (!Object.hasOwn(encoded, key)) encoded[key] = encodeData(tool[key as keyof Tool], `${path}.${key}`, complain);
  }
  return encoded;
}

const functionIds = new WeakMap<object, number>();
let nextFunctionId = 0;

/** The number lets Rust tell whether a turn repeats its thread's function. */
function encodeFunction(given: object): unknown {
  if (!functionIds.has(given)) functionIds.set(given, nextFunctionId++);
  return ['function', functionIds.get(given)];
}

/** Deeper than any option goes, and so a sign of a cycle. */
const DEEPEST = 64;

/** A copy of which JSON loses nothing. */
function encodeData(root: unknown, rootPath: string, complain: Complain): unknown {
  let hasFailed = false;
  const refuse = (path: string, what: string): null => {
    hasFailed = true;
    return complain(`The option \`${path}\` cannot be ${what}`);
  };

  function copy(value: unknown, path: string, depth: number): unknown {
    if (typeof value === 'function' || typeof value === 'symbol' || typeof value === 'bigint') {
      return refuse(path, `a ${typeof value}`);
    }
    if (Number.isNaN(value)) return refuse(path, 'NaN');
    if (value === Infinity || value === -Infinity) return Math.sign(value as number) * Number.MAX_VALUE;
    if (typeof value !== 'object' || value === null || typeof (value as Fields).toJSON === 'function') return value;
    if (isCollection(value)) return refuse(path, `a ${value.constructor?.name ?? 'collection'}`);
    if (depth > DEEPEST) return refuse(rootPath, 'circular');
    // One complaint is enough, and a cycle may branch.
    if (hasFailed && depth > 2) return null;
    if (Array.isArray(value)) return value.map((item, index) => copy(item, `${path}[${index}]`, depth + 1));
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, copy(item, `${path}.${key}`, depth + 1)]),
    );
  }

  return copy(root, rootPath, 0);
}

/** JSON leaves `undefined` out, and in `env` it means "remove". */
function withNulls(env: Fields): Fields {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value ?? null]));
}

/** With those that a class or a prototype gives, so that an inherited `guard` is not lost. */
function namesOf(options: object): Iterable<string> {
  const names = Object.keys(options);
  for (let heir = options; !isPlain(heir); heir = Object.getPrototypeOf(heir)) {
    names.push(...Object.getOwnPropertyNames(Object.getPrototypeOf(heir)).filter((name) => name !== 'constructor'));
  }
  return new Set(names);
}

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Also for an object of another realm, as under Jest. */
function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return (
    prototype === null || (Object.getPrototypeOf(prototype) === null && Object.hasOwn(prototype, 'hasOwnProperty'))
  );
}

/** A `Map`, `Set` or `Headers`, which JSON writes as `{}`. */
function isCollection(value: object): boolean {
  return !Array.isArray(value) && Symbol.iterator in value;
}
