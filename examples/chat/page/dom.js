// Builds the page's elements. Strings become text nodes, so nothing that a model writes is ever markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** One file of a patch, from a tool's result or from an approval. */
export function diff({ kind, path, moveTo, diff: text = '' }) {
  const sign = { add: '+', delete: '-' }[kind] ?? '';
  const lines = text
    .trimEnd()
    .split('\n')
    .map((line) => sign + line);
  const classOf = (line) => ({ '+': 'added', '-': 'removed' })[line[0]] ?? '';
  return element(
    'figure',
    { className: 'diff' },
    element('figcaption', {}, `${kind} ${path}`, moveTo && ` → ${moveTo}`),
    element('pre', {}, ...lines.map((line) => element('div', { className: classOf(line) }, line))),
  );
}
