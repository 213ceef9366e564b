// What is known about the installed Codex: its models, and whether it can take a prompt. Kept on disk between starts.
import { createHash, randomUUID } from 'node:crypto';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

import type { Check, Model } from 'codex-host';

import { core } from './core.js';
import { readHint } from './files.js';
import { type Host, PROVIDER } from './host.js';
import { type Settings, threadSettings } from './settings.js';

const MAX_AGE_MS = 60 * 60_000;

interface Cache {
  /** A digest of the settings that the check ran with. */
  key: string;
  checkedAt: number;
  ready: boolean;
  models: Model[];
}

export class Status {
  models: Model[];
  /** `undefined` until a check has run with these settings. */
  ready?: boolean;
  #checkedAt = 0;
  #checking?: Promise<Check[]>;
  readonly #path: string;
  readonly #key: string;

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
  ) {
    this.#path = join(host.agentDir, `${PROVIDER}.cache.json`);
    const inputs = [settings, process.env.CODEX_HOME, process.env.PAPERCLIP_CODEX_PROVIDERS];
    this.#key = createHash('sha256').update(JSON.stringify(inputs)).digest('hex');
    const cache = readHint<Cache>(this.#path);
    this.models = Array.isArray(cache.models) ? cache.models : [];
    if (cache.key !== this.#key) return;
    this.ready = cache.ready;
    this.#checkedAt = cache.checkedAt ?? 0;
  }

  get stale(): boolean {
    return !this.ready || Date.now() - this.#checkedAt > MAX_AGE_MS;
  }

  /** Keeps the models that were known if Codex cannot list them; `check` says why. */
  async listModels(): Promise<void> {
    try {
      const { codexPath, codexHome } = this.settings.codex;
      this.models = await core().listCodexModels({ codexPath, codexHome, config: this.settings.thread.config });
    } catch {
      return;
    }
    await this.#save();
  }

  /** Asks Codex afresh. */
  check(): Promise<Check[]> {
    return (this.#checking ??= this.#check().finally(() => (this.#checking = undefined)));
  }

  /** What stops a prompt, with its cure. Only a pass is taken from the cache, so that a fix counts at once. */
  async problem(): Promise<string | undefined> {
    if (this.ready) return undefined;
    const failed = (await this.check()).filter((check) => check.status === 'fail');
    return failed.map(describe).join('\n') || undefined;
  }

  /** A turn showed that the last pass no longer holds. */
  doubt(): void {
    this.ready = undefined;
  }

  async #check(): Promise<Check[]> {
    const checks = await this.#runChecks().catch((error: Error): Check[] => [
      { id: 'config', status: 'fail', message: error.message },
    ]);
    this.ready = checks.every((check) => check.status !== 'fail');
    this.#checkedAt = Date.now();
    await this.#save();
    return checks;
  }

  async #runChecks(): Promise<Check[]> {
    if (this.settings.problem) throw new Error(this.settings.problem);
    const options = { ...this.settings.codex, ...threadSettings(this.settings, this.host.cwd), sharedFolders: ['.'] };
    return (await core().checkCodex(options)).checks;
  }

  async #save(): Promise<void> {
    const cache = { key: this.#key, checkedAt: this.#checkedAt, ready: this.ready, models: this.models };
    const draft = `${this.#path}.${randomUUID()}`;
    try {
      await mkdir(dirname(draft), { recursive: true });
      await writeFile(draft, JSON.stringify(cache));
      await rename(draft, this.#path);
    } catch {
      // A read-only folder only costs a check at each start.
    }
  }
}

export function describe({ message, instruction }: Check): string {
  return instruction ? `${message} ${instruction}` : message;
}
