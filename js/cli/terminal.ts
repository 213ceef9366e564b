// Stdout and stderr: colour only where it is wanted, and no failure when the reader has gone.
import { stripVTControlCharacters } from 'node:util';

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Colour = keyof typeof COLOURS;

class Channel {
  readonly #stream: NodeJS.WriteStream;
  readonly #closing = new AbortController();
  /** Fires when nobody reads any more, as after `| head`. */
  readonly closed = this.#closing.signal;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream.on('error', (error) => this.#closing.abort(error));
  }

  get isTerminal(): boolean {
    return this.#stream.isTTY === true;
  }

  /** A pipe has no limit. */
  get width(): number {
    return this.#stream.columns || Infinity;
  }

  /** `hasColors` honours NO_COLOR and TERM=dumb. */
  paint(colour: Colour, text: string): string {
    return this.isTerminal && this.#stream.hasColors() ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;
  }

  write(text: string): void {
    this.#stream.write(text);
  }

  /** Resolves once the reader has taken the text, or has gone. */
  send(text: string): Promise<unknown> {
    return new Promise((resolve) => this.#stream.write(text, resolve));
  }
}

export const out = new Channel(process.stdout);
export const err = new Channel(process.stderr);

/** Text from a model, a command or a gateway must not drive the terminal. */
export function harmless(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}

/** Breaks at spaces alone, so that a path or an address can still be copied. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(/\s+/)) {
    const last = lines.at(-1);
    if (last === undefined || last.length + 1 + word.length > width) lines.push(word);
    else lines[lines.length - 1] = `${last} ${word}`;
  }
  return lines;
}
