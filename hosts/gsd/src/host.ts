// GSD and Pi behind one face. Only types are imported from them: a value would make them transpile this package.
import { homedir } from 'node:os';
import { join } from 'node:path';

import type { ExtensionAPI, ExtensionContext } from '@earendil-works/pi-coding-agent';

export const PROVIDER = 'codex-reaper';
export const MODEL_PREFIX = `${PROVIDER}:`;

export function slugOf(modelId: string): string {
  return modelId.startsWith(MODEL_PREFIX) ? modelId.slice(MODEL_PREFIX.length) : modelId;
}

/** What GSD adds to Pi's extension API. */
interface GsdApi {
  registerAfterInstall(hook: (context: Record<'log' | 'warn', (message: string) => void>) => Promise<void>): void;
}

/** GSD's own folder, which is not a project's `.gsd`. */
export function gsdHome(): string {
  return process.env.GSD_HOME || join(homedir(), '.gsd');
}

export class Host {
  /** Set when the host is GSD. */
  readonly gsd?: GsdApi;
  /** Where the host keeps its user's settings. */
  readonly agentDir: string;
  /** The latest context that the host gave to a handler. */
  context?: ExtensionContext;
  readonly #warned = new Set<string>();

  constructor(readonly api: ExtensionAPI) {
    if ('registerAfterInstall' in api) this.gsd = api as unknown as GsdApi;
    const agentDir = this.gsd
      ? process.env.GSD_CODING_AGENT_DIR || join(gsdHome(), 'agent')
      : process.env.PI_CODING_AGENT_DIR || '~/.pi/agent';
    this.agentDir = expandHome(agentDir);
  }

  get cwd(): string {
    return this.context?.cwd ?? process.cwd();
  }

  /** `gsd headless` has dialogs too, but a program answers them. */
  get hasPerson(): boolean {
    return this.context?.hasUI === true && process.env.GSD_HEADLESS !== '1';
  }

  /** Goes through the host's UI, which keeps stdout clean in JSON mode. */
  notify(message: string, level: 'info' | 'warning' = 'info'): void {
    this.context?.ui.notify(message, level);
  }

  warnOnce(message: string): void {
    if (!this.#warned.has(message)) this.notify(message, 'warning');
    this.#warned.add(message);
  }
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, () => homedir());
}
