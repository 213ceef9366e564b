// The `codex_host` type of 0.1.0, as far as it decides where an agent's home is and what is stored of its sessions.
import { mkdirSync, cpSync } from 'node:fs';
import { join } from 'node:path';

import { buildPaperclipEnv, resolvePaperclipInstanceRootForAdapter } from '@paperclipai/adapter-utils/server-utils';
import { runCodexTurn } from 'codex-host';

async function execute({ agent, config, context, runId, authToken }) {
  const company = join(resolvePaperclipInstanceRootForAdapter(), 'companies', agent.companyId);
  const codexHome = join(company, 'agents', agent.id, 'codex-home');
  mkdirSync(codexHome, { recursive: true });
  cpSync(join(process.env.CODEX_HOME, 'config.toml'), join(codexHome, 'config.toml'));
  const { cwd } = context.paperclipWorkspace;
  const ofRun = { PAPERCLIP_RUN_ID: runId, PAPERCLIP_API_KEY: authToken, PAPERCLIP_TASK_ID: context.issueId };
  const env = { ...config.env, ...buildPaperclipEnv(agent), ...ofRun };
  const options = { codexHome, cwd, env, model: config.model, sandbox: 'workspace-write', network: true };
  const { threadId: sessionId, text } = await runCodexTurn({ ...options, prompt: 'Go.', transport: 'exec' });
  return { exitCode: 0, signal: null, timedOut: false, summary: text, sessionId, sessionParams: { sessionId, cwd } };
}

export function createServerAdapter() {
  return { type: 'codex_host', execute, supportsLocalAgentJwt: true };
}
