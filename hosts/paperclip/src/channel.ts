// The live channel to `codex exec-server` on a remote target.
import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

import type { CommandManagedDuplexChannel } from '@paperclipai/adapter-utils/command-managed-runtime';
import type { AdapterExecutionTarget } from '@paperclipai/adapter-utils/execution-target';
import { buildSshSpawnTarget } from '@paperclipai/adapter-utils/ssh';
import type { CodexOptions } from 'codex-host';

export type RemoteTarget = AdapterExecutionTarget & { kind: 'remote' };

const ARGS = ['exec-server', '--listen', 'stdio'];

// Paperclip ends a sandbox's channel that has 384 KiB of writes pending, and does not say when one is through.
const PIECE_BYTES = 64 << 10;
const PIECE_PAUSE_MS = 50;

export interface OpenExecutor extends AsyncDisposable {
  executor: CodexOptions['executor'];
}

/** `command` is the target's Codex. */
export async function openExecutor(target: RemoteTarget, command = 'codex'): Promise<OpenExecutor> {
  if (target.transport === 'ssh') {
    const { cleanup, ...executor } = await buildSshSpawnTarget({ spec: target.spec, command, args: ARGS, env: {} });
    return { executor, [Symbol.asyncDispose]: cleanup };
  }
  // A login shell finds what was installed there. A channel may be a terminal, on which stderr would mix in.
  const line = [target.shellCommand ?? 'sh', '-lc', 'exec "$0" "$@" 2>/dev/null', command, ...ARGS];
  const executor = async () => streamOf(await target.runner!.openDuplexChannel!({ command: line }));
  return { executor, [Symbol.asyncDispose]: async () => {} };
}

function streamOf(channel: CommandManagedDuplexChannel): Duplex {
  async function send(bytes: Buffer): Promise<void> {
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      if (start > 0) await sleep(PIECE_PAUSE_MS);
      channel.write(bytes.subarray(start, start + PIECE_BYTES));
    }
  }
  const stream = new Duplex({
    read() {},
    write: (bytes: Buffer, _, done) => void send(bytes).then(() => done(), done),
    destroy: (error, done) => void channel.close().then(() => done(error), done),
  });
  channel.onData((bytes) => stream.push(bytes));
  channel.onExit(() => stream.push(null));
  return stream;
}
