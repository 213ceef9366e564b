/** `process.env` with `overlay` on top. `undefined` removes a variable, since JSON leaves it out. */
export function environment(overlay: Record<string, string | undefined> = {}): Record<string, string | undefined> {
  if (typeof overlay !== 'object' || Array.isArray(overlay)) throw new TypeError('The option `env` must be an object');
  return process.platform === 'win32'
    ? { ...upperCased(process.env), ...upperCased(overlay) }
    : { ...process.env, ...overlay };
}

/** On Windows `Path` and `PATH` are one variable. */
function upperCased(variables: Record<string, string | undefined>): Record<string, string | undefined> {
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name.toUpperCase(), value]));
}
