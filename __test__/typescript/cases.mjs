// Generates a JSON Schema together with a value of it: as the host should get it, and as a strict model writes it.
import fc from 'fast-check';

const same = (schema, value) => ({ schema, value, answer: value });
const pick = (cases, field) => cases.map((one) => one[field]);
const names = fc.constantFrom('a', 'format', 'value', 'entries', 'properties', '$ref', '0', 'naïve key', 'a/b');

const scalar = fc.oneof(
  fc.string().map((text) => same({ type: 'string', maxLength: 99, default: '' }, text)),
  fc.integer().map((number) => same({ type: 'integer', minimum: number, description: 'A count.' }, number)),
  fc.boolean().map((truth) => same({ const: truth }, truth)),
  fc.constantFrom('x', 1.5, null).map((value) => ({ ...same({ enum: ['x', 1.5, null] }, value), allowsNull: true })),
  fc.constantFrom('x', null).map((value) => ({ ...same({ type: ['string', 'null'] }, value), allowsNull: true })),
  fc.constant(same({ type: 'string', format: 'uri', pattern: '^(?!ftp)' }, 'https://a.example/')),
  fc.constant(same({ type: 'number', not: { const: 0 } }, 2)),
  fc.json({ maxDepth: 1 }).map((json) => ({ schema: {}, value: JSON.parse(json), answer: json })),
);

function objectOf(fields) {
  const entries = (of) => Object.fromEntries(fields.flatMap(of));
  // Where null is a value, nothing can stand for absence.
  const isAbsent = (field) => field.presence === 'absent' && !field.allowsNull;
  return {
    isObject: true,
    schema: {
      type: 'object',
      properties: entries(({ name, schema }) => [[name, schema]]),
      required: fields.filter(({ presence }) => presence === 'required').map(({ name }) => name),
    },
    value: entries((field) => (isAbsent(field) ? [] : [[field.name, field.value]])),
    answer: entries((field) => [[field.name, isAbsent(field) ? null : field.answer]]),
  };
}

let definitions = 0;

export const { generated } = fc.letrec((tie) => {
  const inner = tie('generated');
  const presence = fc.constantFrom('required', 'present', 'absent');
  const field = fc.tuple(names, presence, inner).map(([name, presence, one]) => ({ ...one, name, presence }));
  const fields = fc.uniqueArray(field, { selector: ({ name }) => name, minLength: 1, maxLength: 3 });
  const tagged = (tag, rest) =>
    objectOf([{ ...same({ const: tag }, tag), name: 'kind', presence: 'required' }, ...rest]);

  const list = inner.map(({ schema, value, answer }) => ({
    schema: { type: 'array', items: schema, uniqueItems: true },
    value: [value],
    answer: [answer],
  }));
  const tuple = fc.array(inner, { minLength: 1, maxLength: 2 }).map((items) => ({
    schema: { type: 'array', prefixItems: pick(items, 'schema'), items: false, minItems: items.length },
    isObject: true,
    value: pick(items, 'value'),
    answer: { ...pick(items, 'answer') },
  }));
  const record = fc.tuple(names, inner).map(([key, { schema, value, answer }]) => ({
    schema: { type: 'object', additionalProperties: schema },
    isObject: true,
    value: { [key]: value },
    answer: { entries: [{ key, value: answer }] },
  }));
  const union = fc.tuple(fields, fields, fc.boolean()).map(([first, second, takesFirst]) => {
    const choices = [tagged('first', first), tagged('second', second)];
    return { ...choices[takesFirst ? 0 : 1], isObject: false, schema: { oneOf: pick(choices, 'schema') } };
  });
  const intersection = fields.map((all) => ({
    ...objectOf(all),
    schema: { allOf: all.map((one) => objectOf([one]).schema) },
  }));
  const reference = inner.map((one) => {
    const name = `d${definitions++}`;
    return {
      ...one,
      schema: { $ref: `#${name}`, description: 'Shared.', $defs: { it: { $anchor: name, allOf: [one.schema] } } },
    };
  });
  const composite = [fields.map(objectOf), list, tuple, record, union, intersection, reference];
  return { generated: fc.oneof({ maxDepth: 3, depthSize: 'max' }, scalar, ...composite) };
});

/** Many cases as one, since each turn takes a while. */
export function together(cases) {
  return objectOf(cases.map((one, index) => ({ ...one, name: `case${index}`, presence: 'required' })));
}
