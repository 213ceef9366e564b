// Where a run's commands work: on this machine, or on a copy of the workspace on a remote target.
import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';
import { ensureAbsoluteDirectory } from '@paperclipai/adapter-utils/server-utils';
import type { CodexOptions } from 'codex-host';

import { runEnvironment } from './environment.js';

export interface Workplace {
  cwd: string;
  env: Record<string, string>;
  executor?: CodexOptions['executor'];
  /** What the model must know of this place. */
  briefing?: string;
  /** Brings the run's work back. It rejects if any may be lost. */
  leave(): Promise<void>;
}

export async function enterLocal(run: AdapterExecutionContext, cwd: string): Promise<Workplace> {
  await ensureAbsoluteDirectory(cwd, { createIfMissing: true });
  return { cwd, env: runEnvironment(run), leave: async () => {} };
}
