// Gives `codex_local` back to the built-in adapter, without letting it send an agent's prompts or key astray.
import { DEFAULT_GATEWAYS_DOC } from './adapter.js';
import { agentsOfType, canRun, clientOf, hasVariable, type Server } from './admin.js';
import { PROVIDERS_VARIABLE } from './gateway.js';
import { ADAPTER_TYPE } from './settings.js';

export async function uninstall(server: Server): Promise<void> {
  const api = clientOf(server);
  const doc = await api<string>('GET', `/llms/agent-configuration/${ADAPTER_TYPE}.txt`);
  const hasDefault = doc.includes(DEFAULT_GATEWAYS_DOC);
  for (const agent of (await agentsOfType(api, ADAPTER_TYPE)).filter(canRun)) {
    const hasGateway = hasDefault || [PROVIDERS_VARIABLE, 'CODEX_GATEWAY_URL'].some((name) => hasVariable(agent, name));
    if (!hasGateway) continue;
    await api('POST', `/agents/${agent.id}/pause`, {});
    console.log(`Paused ${agent.name}, as the built-in adapter may not keep it on its gateway.`);
  }
  await api('DELETE', `/adapters/${ADAPTER_TYPE}`);
  console.log(`${ADAPTER_TYPE} is Paperclip's built-in adapter again.`);
}
