// Replaces the `codex_host` adapter with the override, and makes its agents `codex_local` ones. It is safe to repeat.
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { asString, parseObject } from '@paperclipai/adapter-utils/server-utils';

import { type Agent, agentsOfType, type Api, canRun, clientOf, hasVariable, type Server } from './admin.js';
import { NO_KEY } from './gateway.js';
import { agentFolder, companyFolder, usersHome } from './home.js';
import { holdSession } from './session.js';
import { ADAPTER_TYPE, type Config } from './settings.js';

const FORMER_TYPE = 'codex_host';

export interface UpgradeOptions extends Server {
  packageName: string;
}

export async function upgrade(options: UpgradeOptions): Promise<void> {
  const api = clientOf(options);
  const agents = await agentsOfType(api, FORMER_TYPE);
  agents.forEach(expectFiles);
  // Until it has moved, an agent has no adapter.
  for (const agent of agents) await pause(api, agent);
  await replaceAdapter(api, options.packageName);
  for (const agent of agents) await move(api, agent);
  console.log(`${ADAPTER_TYPE} now runs on codex-host. Agents moved: ${agents.length}.`);
}

function expectFiles({ companyId, lastHeartbeatAt }: Agent): void {
  if (!lastHeartbeatAt || existsSync(companyFolder(companyId))) return;
  throw new Error(
    `${companyFolder(companyId)} does not exist. Run this on the Paperclip host, as the server's user and with its ` +
      'PAPERCLIP_HOME and PAPERCLIP_INSTANCE_ID.',
  );
}

/** Tells the agents that this has paused from those that a person has, also after an interruption. */
function pauseMark({ id }: Agent): string {
  return join(agentFolder(id), 'paused-for-upgrade');
}

async function pause(api: Api, agent: Agent): Promise<void> {
  if (!canRun(agent)) return;
  await mkdir(agentFolder(agent.id), { recursive: true, mode: 0o700 });
  await writeFile(pauseMark(agent), '');
  await api('POST', `/agents/${agent.id}/pause`, {});
}

async function replaceAdapter(api: Api, packageName: string): Promise<void> {
  for (const hasRestarted of [false, true]) {
    // Removing it also uninstalls its package, so that comes first.
    const adapters = await api<{ type: string }[]>('GET', '/adapters');
    if (adapters.some(({ type }) => type === FORMER_TYPE)) await api('DELETE', `/adapters/${FORMER_TYPE}`);
    const request = { packageName, isLocalPath: isAbsolute(packageName) };
    const { type } = await api<{ type: string }>('POST', '/adapters/install', request);
    if (type === ADAPTER_TYPE) return;
    // Node keeps the modules that it has loaded, so the server has been given the old adapter again.
    await api('DELETE', `/adapters/${type}`);
    if (!hasRestarted) await waitForRestart(api);
  }
  throw new Error(`${packageName} is still the old release. Run this again with a newer one as --package.`);
}

async function waitForRestart(api: Api): Promise<void> {
  type Health = { status: string; serverInfo?: { processStartedAt: string } };
  const before = (await api<Health>('GET', '/health')).serverInfo?.processStartedAt;
  console.log('Restart Paperclip now, without --import codex-host-paperclip/register. This goes on when it is back.');
  for (;;) {
    await sleep(500);
    const health = await api<Health>('GET', '/health').catch(() => undefined);
    if (health?.status === 'ok' && health.serverInfo?.processStartedAt !== before) return;
  }
}

async function move(api: Api, { id }: Agent): Promise<void> {
  const agent = await api<Agent>('GET', `/agents/${id}`);
  // Paperclip forgets an agent's sessions when its type changes.
  type TaskSession = { taskKey: string; sessionDisplayId: string | null; sessionParamsJson: unknown };
  for (const task of await api<TaskSession[]>('GET', `/agents/${id}/task-sessions`)) {
    const cwd = asString(parseObject(task.sessionParamsJson).cwd, '') || undefined;
    if (task.sessionDisplayId) holdSession(id, task.taskKey, { sessionId: task.sessionDisplayId, cwd });
  }
  const state = await api<{ sessionId: string | null } | null>('GET', `/agents/${id}/runtime-state`);
  if (state?.sessionId) holdSession(id, null, { sessionId: state.sessionId });

  await api('PATCH', `/agents/${id}`, { adapterType: ADAPTER_TYPE, adapterConfig: movedConfig(agent) });
  if (existsSync(pauseMark(agent))) await api('POST', `/agents/${id}/resume`, {});
  await rm(pauseMark(agent), { force: true });
  console.log(`Moved ${agent.name}.`);
}

/** States what `codex_host` assumed, where `codex_local` assumes otherwise. */
function movedConfig(agent: Agent): Config {
  const { id, companyId, adapterConfig } = agent;
  const { effort, thinkingEffort, ...config } = adapterConfig;
  const env = { ...parseObject(config.env) };
  const company = companyFolder(companyId);
  const ownHome = join(company, 'agents', id, 'codex-home');
  if (!hasVariable(agent, 'CODEX_HOME')) env.CODEX_HOME = ownHome;
  const hasLogin = [ownHome, usersHome()].some((home) => existsSync(join(home, 'auth.json')));
  if (!hasVariable(agent, 'OPENAI_API_KEY') && !hasLogin) env.OPENAI_API_KEY = NO_KEY;
  return {
    ...config,
    env,
    modelReasoningEffort:
      config.modelReasoningEffort || config.reasoningEffort || effort || thinkingEffort || undefined,
    dangerouslyBypassApprovalsAndSandbox:
      config.dangerouslyBypassApprovalsAndSandbox ?? config.dangerouslyBypassSandbox ?? false,
  };
}
