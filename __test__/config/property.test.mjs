// Generated documents and providers, judged by an independent TOML parser.
import { writeFileSync } from 'node:fs';

import fc from 'fast-check';
import { expect, test } from 'vitest';

import { createHome, mergedValues, values } from './home.mjs';

const SETTINGS = { seed: 20_260_824, numRuns: Number(process.env.CODEX_HOST_PROPERTY_RUNS ?? 150) };
const IDS = ['gw', 'eu', 'a.b', 'with space', 'zoë'];

const quoted = (key) => [
  `"${key}"`,
  `'${key}'`,
  `"\\u${key.charCodeAt(0).toString(16).padStart(4, '0')}${key.slice(1)}"`,
];
const spelled = (key) => fc.constantFrom(...(/^\w+$/.test(key) ? [key] : []), ...quoted(key));
const filler = fc.constantFrom('', '', '\n', '# same\n', '\n  # [model_providers.gw]\n', '# it\'s "open\n');
const value = fc.constantFrom(
  '1',
  '"#" # note',
  "'\\'",
  '1979-05-27 07:32:00Z',
  '[\n  ["a"], # ]\n  [{ b = "}" }],\n]',
  '"""\n[model_providers.gw]\nmodel_provider = "x"\\"""\n"""',
  "'''\n# >>> paperclip codex providers (root) -- managed, do not edit >>>\n''''",
);

/** Fills a template with what each of its arbitraries gives. */
const text = (parts, ...holes) =>
  fc
    .tuple(...holes.map((hole) => (typeof hole === 'string' ? fc.constant(hole) : hole)))
    .map((filled) => parts.map((part, index) => part + (filled[index] ?? '')).join(''));
const some = (items, separator = '') =>
  fc.shuffledSubarray(items).chain((chosen) => fc.tuple(...chosen).map((parts) => parts.join(separator)));
const pairs = (keys) => keys.map((key) => text`${filler}${spelled(key)} = ${value}\n`);
const perId = (make) => IDS.map((id) => make(spelled(id)));

const root = spelled('model_providers');
const rootPairs = [...pairs(['model', 'notes']), text`${filler}${spelled('model_provider')} = "old"\n`];
const tables = [
  text`${filler}[tui]\n${some(pairs(['model_provider', 'gw']))}`,
  text`[[skills.config]]\n${some(pairs(['path']))}[[skills.config]]\n`,
  text`[profiles.model_providers.gw] # not ours\n${some(pairs(['name']))}`,
];
const headed = perId((id) => text`${filler}[ ${root}.${id} ]\n${some(pairs(['name', 'url']))}`);
const subtables = perId((id) => text`[${root} . ${id}.http_headers]\n${some(pairs(['key']))}`);
const dotted = (prefix) => ['name', 'url'].flatMap((key) => perId((id) => text`${prefix}${id}.${key} = ${value}\n`));
const inline = perId((id) => text`${id} = { name = "a, b", list = [1, 2] }`);

const document = fc
  .tuple(
    fc.oneof(
      text`${some(rootPairs)}${some([...tables, ...headed, ...subtables])}`,
      text`${some([...rootPairs, ...dotted(text`${root}.`)])}${some(tables)}`,
      text`${some([...rootPairs, text`${root} = { ${some(inline, ', ')} }\n`])}${some(tables)}`,
      text`${some(rootPairs)}${some([...tables, text`[${root}]\n${some(dotted(filler))}`])}`,
    ),
    fc.record({ bom: fc.boolean(), crlf: fc.boolean(), trimmed: fc.boolean() }),
  )
  .map(([body, { bom, crlf, trimmed }]) =>
    ((bom ? '\uFEFF' : '') + (trimmed ? body.trimEnd() : body)).replaceAll('\n', crlf ? '\r\n' : '\n'),
  );

const anyText = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'binary-ascii' }));
const anyKey = anyText.filter((key) => key !== '__proto__');
const plain = { maxKeys: 3, minKeys: 1, noNullPrototype: true };
const setting = fc.oneof(anyText, fc.integer(), fc.boolean(), fc.array(anyText), fc.dictionary(anyKey, anyText, plain));
const provider = fc.tuple(fc.dictionary(anyKey, setting, plain), anyText).map(([rest, name]) => ({ ...rest, name }));
const anyId = fc.oneof(
  fc.constantFrom(...IDS),
  anyText.map((id) => `p${id}`),
);
const providers = fc
  .tuple(fc.dictionary(anyId, provider, plain), fc.boolean())
  .map(([all, select]) => ({ providers: all, model_provider: select ? Object.keys(all)[0] : undefined }));

test('any providers merge into any document, and the restore is exact', async () => {
  const home = createHome();
  const property = fc.asyncProperty(document, providers, async (original, ours) => {
    writeFileSync(home.config, original);
    const { cleanup } = await home.prepare(ours);
    const merged = home.read();
    await cleanup();
    expect(values(merged)).toEqual(mergedValues(original, ours));
    expect([home.read(), home.files()]).toEqual([original, ['config.toml']]);
  });
  await fc.assert(property, SETTINGS);
});

test('edits between overlapping runs all survive, beside every original value and comment', async () => {
  const home = createHome();
  const edit = fc.constantFrom(
    (before, key) => `${before}\n[${key}]\nset = true\n`,
    (before, key) => before.replace(/^\uFEFF?/, `$&${key}.set = true\n`),
    (before, key) => before.replace(/^# <<<.*tables/m, `[${key}]\nset = true\n$&`),
  );
  const runs = fc.array(fc.tuple(providers, edit), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(document, runs, async (original, steps) => {
    writeFileSync(home.config, original);
    const expected = values(original);
    const cleanups = [];
    for (const [index, [ours, change]] of steps.entries()) {
      cleanups.push((await home.prepare(ours)).cleanup);
      home.edit((before) => change(before, `edit${index}`));
      expected[`edit${index}`] = { set: true };
    }
    await Promise.all(cleanups.map((cleanup) => cleanup()));
    expect({ model_providers: {}, ...values(home.read()) }).toEqual({ model_providers: {}, ...expected });
    expect(home.read().split('#').length).toBe(original.split('#').length);
    expect(home.files()).toEqual(['config.toml']);
  });
  await fc.assert(property, SETTINGS);
});
