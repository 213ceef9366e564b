// Fits any text into one line of the run log.

// Paperclip breaks a chunk above 64 Ki characters into several lines.
const MAX_TEXT = 60_000;
const HALF = MAX_TEXT / 2;

const [CR, LF, SPACE, ARROW] = [0x0d, 0x0a, 0x20, 0x21b5];

const units = new Uint16Array(3 * MAX_TEXT);
const bytes = Buffer.from(units.buffer);

/** `text` with ` ↵ ` for each line break, and without its middle if it is too long. */
export function oneLine(text: string): string {
  const trimmed = text.trimEnd();
  const whole = trimmed.length <= MAX_TEXT ? markBreaks(trimmed) : undefined;
  if (whole !== undefined && whole.length <= MAX_TEXT) return whole;
  const head = markBreaks(trimmed.slice(0, HALF)).slice(0, HALF);
  return `${head} […] ${markBreaks(trimmed.slice(-HALF)).slice(-HALF)}`;
}

/** On output of short lines, `replace` would cost more than all the rest of a run. At most `MAX_TEXT` characters. */
function markBreaks(text: string): string {
  if (!text.includes('\n')) return text;
  // The text goes at the buffer's end, where what is written from the start cannot overtake it.
  const start = units.length - text.length;
  bytes.write(text, 2 * start, 'utf16le');
  let length = 0;
  for (let index = start; index < units.length; index++) {
    const unit = units[index]!;
    if (unit === LF) {
      units[length++] = SPACE;
      units[length++] = ARROW;
      units[length++] = SPACE;
    } else if (unit !== CR || units[index + 1] !== LF) {
      units[length++] = unit;
    }
  }
  return bytes.toString('utf16le', 0, 2 * length);
}
