// Values cross into Rust as JSON text, which is cheaper for the main thread than napi objects.

const ESCAPED_BACKSLASH_OR_LONE_SURROGATE = /(\\\\)|\\ud[89a-f][0-9a-f]{2}/g;

/** JSON that Rust accepts: half an emoji, as `slice` leaves it, becomes U+FFFD. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value) ?? 'null';
  if (!json.includes('\\ud')) return json;
  return json.replace(ESCAPED_BACKSLASH_OR_LONE_SURROGATE, (_, backslash?: string) => backslash ?? '\uFFFD');
}
