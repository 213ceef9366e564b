// The rules of OpenAI's strict mode for structured output.
import { demand } from './model.js';

/** How a request asks for structured output. */
export interface Format {
  name?: string;
  strict?: boolean;
  schema?: Schema;
}

interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  enum?: unknown[];
  format?: string;
  pattern?: string;
  $ref?: string;
  $defs?: Record<string, Schema>;
  definitions?: Record<string, Schema>;
  [keyword: string]: unknown;
}

const KEYWORDS = [
  'type enum const anyOf $ref $defs definitions $schema title description',
  'properties required additionalProperties items minItems maxItems',
  'pattern format minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf',
].flatMap((line) => line.split(' '));
const FORMATS = ['date-time', 'time', 'date', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid'];
const MOST_PROPERTIES = 5000;
const MOST_LEVELS = 10;
const MOST_ENUM_VALUES = 1000;
const MOST_CHARACTERS = 120_000;
const LARGE_ENUM = { values: 250, characters: 15_000 };

export function checkFormat(format: Format | undefined): void {
  if (!format?.strict) return;
  const { name, schema: root = {} } = format;
  const definitions = (['$defs', 'definitions'] as const).flatMap((table) =>
    Object.entries(root[table] ?? {}).map(([key, schema]) => [`#/${table}/${key}`, schema] as const),
  );
  const references = new Set(['#', ...definitions.map(([place]) => place)]);
  let properties = 0;
  let enumValues = 0;
  let characters = Object.keys({ ...root.$defs, ...root.definitions }).join('').length;

  function rule(condition: unknown, place: string, problem: string): void {
    demand(condition, `Invalid schema for response_format '${name}': at ${place}, ${problem}.`);
  }

  function check(schema: Schema, place: string, level: number): void {
    const keywords = Object.keys(schema);
    const unknown = keywords.find((keyword) => !KEYWORDS.includes(keyword));
    rule(unknown === undefined, place, `'${unknown}' is not permitted`);
    if (schema.$ref !== undefined) {
      rule(keywords.length === 1, place, '$ref cannot have keywords beside it');
      return rule(references.has(schema.$ref), place, 'a reference can only name a definition at the top level');
    }
    rule(schema.type ?? schema.anyOf?.length, place, "a schema must have a 'type' key");
    rule(schema.format === undefined || FORMATS.includes(schema.format), place, `'${schema.format}' is not a format`);
    rule(!/\(\?<?[=!]/.test(schema.pattern ?? ''), place, 'regex lookaround is not supported');
    const values = schema.enum ?? [];
    const literals = [...values, schema.const].filter((value) => typeof value === 'string').join('');
    rule(!/["\n]/.test(literals), place, 'a quote or a line break is not allowed in string literals');
    const isTooLong = values.length > LARGE_ENUM.values && literals.length > LARGE_ENUM.characters;
    rule(!isTooLong, place, `a large enum has more than ${LARGE_ENUM.characters} characters`);
    enumValues += values.length;
    characters += literals.length + Object.keys(schema.properties ?? {}).join('').length;
    for (const [index, choice] of (schema.anyOf ?? []).entries()) check(choice, `${place}/anyOf/${index}`, level);

    const types = [schema.type].flat();
    if (types.includes('array')) {
      rule(schema.items, place, "an array must have 'items'");
      check(schema.items ?? {}, `${place}/items`, level);
    }
    if (!types.includes('object')) return;
    rule(level <= MOST_LEVELS, place, `objects are nested more than ${MOST_LEVELS} levels deep`);
    rule(schema.additionalProperties === false, place, "'additionalProperties' must be supplied and be false");
    const fields = Object.entries(schema.properties ?? {});
    properties += fields.length;
    for (const [key, field] of fields) {
      rule(schema.required?.includes(key), place, `'required' must include every property, and lacks '${key}'`);
      check(field, `${place}/properties/${key}`, level + 1);
    }
    rule((schema.required?.length ?? 0) === fields.length, place, "'required' names a key that is no property");
  }

  rule(root.type === 'object' && !root.anyOf, '#', "the root must have the type 'object', and no 'anyOf'");
  for (const [place, schema] of [['#', root] as const, ...definitions]) check(schema, place, 1);
  rule(properties <= MOST_PROPERTIES, '#', `there are more than ${MOST_PROPERTIES} properties`);
  rule(enumValues <= MOST_ENUM_VALUES, '#', `there are more than ${MOST_ENUM_VALUES} enum values`);
  rule(characters <= MOST_CHARACTERS, '#', `names and values have more than ${MOST_CHARACTERS} characters`);
}
