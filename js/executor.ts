// Lends Rust the streams that a host's `executor` function gives. `src/binding/executor.rs` is the other end.
import type { Duplex } from 'node:stream';

import type { Handler } from './callback.js';

type Request = [operation: 'open' | 'read' | 'write' | 'close', id: number, text: string];

interface Opened {
  stream: Duplex;
  chunks: AsyncIterator<Uint8Array | string>;
  decoder: InstanceType<typeof TextDecoder>;
}

/** How long a stream has to pass on the end of its input, at which the far side exits. */
const CLOSING_MS = 1000;

export function executorHandler(connect: () => unknown): Handler<Request> {
  const streams = new Map<number, Promise<Opened>>();

  async function open(): Promise<Opened> {
    const stream = (await connect()) as Duplex | undefined;
    if (typeof stream?.write !== 'function' || typeof stream[Symbol.asyncIterator] !== 'function') {
      throw new TypeError('its function must give a Duplex stream');
    }
    // A read reports it. Unheard, it would end the host.
    stream.on('error', () => {});
    return { stream, chunks: stream[Symbol.asyncIterator](), decoder: new TextDecoder() };
  }

  return async ([operation, id, text]) => {
    if (operation === 'open') streams.set(id, open());
    const opened = streams.get(id);
    if (operation === 'close') streams.delete(id);
    if (!opened) return null;
    const { stream, chunks, decoder } = await opened;
    if (operation === 'read') {
      const { done, value } = await chunks.next();
      if (!done) return typeof value === 'string' ? value : decoder.decode(value, { stream: true });
    } else if (operation === 'write') {
      // Waiting for each write would hold every message back for the one before it.
      stream.write(text);
    } else if (operation === 'close') {
      stream.end(() => stream.destroy());
      setTimeout(() => stream.destroy(), CLOSING_MS).unref();
    }
    return null;
  };
}
