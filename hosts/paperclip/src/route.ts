// Decides whether codex-host or the built-in adapter serves an agent.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import type { AdapterExecutionTarget } from '@paperclipai/adapter-utils/execution-target';
import { resolveCommandForLogs } from '@paperclipai/adapter-utils/server-utils';
import { CodexError, startCodexServer } from 'codex-host';

import { apiKey, type Gateways, readGateways } from './gateway.js';
import { type Home, prepareHome } from './home.js';
import { withoutServerVariables } from './options.js';
import { asCodexError } from './refusal.js';
import { type Config, readSettings, type Settings, strings } from './settings.js';

/** What a run and an environment test have in common. */
export interface Subject {
  companyId: string;
  agentId: string;
  config: Config;
  target?: AdapterExecutionTarget | null;
}

interface Basis {
  home: Home;
  gateways?: Gateways;
}

export interface Ours extends Basis {
  settings: Settings;
  /** The Codex on this machine. */
  codexPath?: string;
}

export interface Handover extends Basis {
  /** Why codex-host cannot serve the agent. */
  reason: string;
}

/** By its path, why a Codex cannot be used. Only those that can are remembered, as one may be installed later. */
const verdicts = new Map<string | undefined, Promise<string | undefined>>();

export async function chooseRoute(subject: Subject): Promise<Ours | Handover> {
  const { config, target } = subject;
  const env = strings(config.env);
  const basis = { gateways: readGateways(env), home: await prepareHome(subject) };
  let settings: Settings;
  try {
    settings = readSettings(config);
  } catch (error) {
    return { ...basis, reason: asCodexError(error).message };
  }

  if (target?.kind === 'remote' && target.transport === 'sandbox') {
    if (!target.runner?.openDuplexChannel) return { ...basis, reason: 'This sandbox offers no live channel.' };
    if (!basis.gateways && !apiKey(env) && !existsSync(join(basis.home.path, 'auth.json'))) {
      return { ...basis, reason: 'The Paperclip host has no Codex login, and the sandbox may have one.' };
    }
  }

  // On a remote target, `command` and PATH are the target's.
  const codexPath = target?.kind === 'remote' ? undefined : await findCodex(settings);
  const reason = await whyUnusable(codexPath, basis.home);
  return reason ? { ...basis, reason } : { ...basis, settings, codexPath };
}

async function findCodex({ command = 'codex', cwd = process.cwd(), env }: Settings): Promise<string | undefined> {
  const path = await resolveCommandForLogs(command, cwd, { ...process.env, ...env });
  return path === 'codex' ? undefined : path;
}

/** The built-in's default engine brings a Codex of its own, so a host may have none that is new enough. */
async function whyUnusable(codexPath: string | undefined, home: Home): Promise<string | undefined> {
  if (!verdicts.has(codexPath)) verdicts.set(codexPath, tryStarting(codexPath, home));
  const reason = await verdicts.get(codexPath);
  if (reason) verdicts.delete(codexPath);
  return reason;
}

async function tryStarting(codexPath: string | undefined, home: Home): Promise<string | undefined> {
  try {
    const server = await startCodexServer({ codexPath, codexHome: home.path, env: withoutServerVariables() });
    await server.close();
  } catch (error) {
    // Any other fault is the run's to report.
    if (error instanceof CodexError && ['not_installed', 'codex_too_old'].includes(error.code)) return error.message;
  }
}
