// Standard Schemas, such as those of Zod, Valibot and ArkType: their JSON Schema, and their own checks.
import type { Handler } from './callback.js';
import type { Awaitable } from './types.js';

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

export interface StandardSchema {
  '~standard': {
    vendor: string;
    validate(value: unknown): Awaitable<{ value?: unknown; issues?: readonly Issue[] }>;
    jsonSchema?: { input(options: { target: string; libraryOptions?: object }): object };
  };
}

interface Problem {
  /** A JSON pointer. */
  path: string;
  message: string;
}

const MOST_PROBLEMS = 8;
const LONGEST_MESSAGE = 300;

/** Valibot would refuse a custom check, which JSON Schema has no words for. The check still runs on the value. */
const LIBRARY_OPTIONS: Record<string, object> = { valibot: { errorMode: 'ignore' } };

export function isStandard(schema: unknown): schema is StandardSchema {
  return typeof (schema as Partial<StandardSchema> | null | undefined)?.['~standard']?.validate === 'function';
}

/** What the model must write: a Standard Schema's input, which it may transform. */
export function toJsonSchema(schema: unknown, option: string): object {
  // A library's conversion to JSON Schema may be a Standard Schema too.
  if (!isStandard(schema) || '$schema' in schema) {
    if (typeof schema === 'object' && schema !== null) return schema;
    throw new TypeError(`The option \`${option}\` must be an object`);
  }
  const { vendor, jsonSchema } = schema['~standard'];
  if (!jsonSchema) {
    const cure =
      vendor === 'valibot'
        ? 'Wrap it in toStandardJsonSchema() from @valibot/to-json-schema'
        : 'Pass a JSON Schema, or use a library with Standard JSON Schema, such as Zod 4.2 or later';
    throw new TypeError(`The option \`${option}\` cannot convert itself. ${cure}`);
  }
  try {
    return jsonSchema.input({ target: 'draft-2020-12', libraryOptions: LIBRARY_OPTIONS[vendor] });
  } catch (cause) {
    const cure = 'Describe the JSON that the model writes, such as a string for a date, and transform that';
    throw new TypeError(`The option \`${option}\` has no JSON Schema: ${(cause as Error).message}. ${cure}`, { cause });
  }
}

export async function parse(
  schema: StandardSchema,
  given: unknown,
): Promise<{ value?: unknown; problems?: Problem[] }> {
  const result = await schema['~standard'].validate(given);
  if (!result.issues) return { value: result.value };
  return { problems: Array.from(result.issues).slice(0, MOST_PROBLEMS).map(problemOf) };
}

function problemOf({ path = [], message }: Issue): Problem {
  const keys = Array.from(path, (part) => `/${String(typeof part === 'object' ? part.key : part)}`);
  return { path: keys.join(''), message: message.slice(0, LONGEST_MESSAGE) };
}

/** What it throws is the rest of a sentence that starts with "The final message does not match outputSchema". */
export function outputHandler(schema: StandardSchema): Handler {
  return async (given, { caller }) => {
    const { value, problems } = await parse(schema, given).catch((error: unknown) => {
      throw new Error(`as its check threw: ${String(error)}`);
    });
    if (problems) throw new Error(problems.map(({ path, message }) => `at "${path}": ${message}`).join(', and '));
    if (caller) caller.parsed = { output: value };
  };
}
