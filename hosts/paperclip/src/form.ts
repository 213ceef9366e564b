// What Paperclip's agent form shows for this adapter, beside the fields that every local adapter has.
import type { AdapterConfigSchema, AdapterModel } from '@paperclipai/adapter-utils';
import { listCodexModels } from 'codex-host';

import { withoutServerVariables } from './options.js';
import { DEFAULT_IDLE_MS } from './settings.js';

const EFFORTS = ['minimal', 'low', 'medium', 'high', 'xhigh', 'max', 'ultra'];

export const configSchema: AdapterConfigSchema = {
  fields: [
    {
      key: 'modelReasoningEffort',
      label: 'Codex reasoning effort',
      type: 'select',
      options: [{ value: '', label: 'Same as thinking effort' }, ...EFFORTS.map((value) => ({ value, label: value }))],
      hint: "Codex's full range of efforts. Not every model takes every one.",
    },
    { key: 'search', label: 'Enable search', type: 'toggle', hint: 'Lets the model search the live web.' },
    { key: 'fastMode', label: 'Fast mode', type: 'toggle', hint: 'Uses the fast service tier, which costs more.' },
    {
      key: 'dangerouslyBypassApprovalsAndSandbox',
      label: 'Bypass sandbox',
      type: 'toggle',
      hint: 'Lets commands write anywhere. Otherwise they write only to the workspace and temporary folders.',
    },
    {
      key: 'outputInactivityTimeoutMs',
      label: 'Inactivity timeout (ms)',
      type: 'number',
      default: DEFAULT_IDLE_MS,
      hint: 'Fails a run in which Codex has reported nothing, and its commands have done no work, for this long.',
    },
  ],
};

/** The installed Codex's catalog. Without Codex it is empty: the form takes any name, and its test says what is wrong. */
export async function listModels(): Promise<AdapterModel[]> {
  const models = await listCodexModels({ env: withoutServerVariables() }).catch(() => []);
  return models.filter(({ hidden }) => !hidden).map(({ id, displayName }) => ({ id, label: displayName }));
}

/** Read by agents that hire or configure other agents. */
export const CONFIGURATION_DOC = `# codex_host agent configuration

Runs the Codex CLI on the Paperclip host. Each agent can have its own gateway. Every field is optional.

- model, modelReasoningEffort (strings): default to the user's Codex settings
- search, fastMode, dangerouslyBypassApprovalsAndSandbox (booleans): off by default
- cwd, instructionsFilePath (absolute paths); promptTemplate, bootstrapPromptTemplate (strings)
- command (string): the Codex program
- extraArgs (string[]): such as ["-c", "key=value"]; a flag that cannot be honoured fails the run
- timeoutSec, graceSec (numbers); outputInactivityTimeoutMs (a number, or null for none)
- env (object): variables for the run. For a gateway, set PAPERCLIP_CODEX_PROVIDERS to
  {"providers":{"gw":{"base_url":"https://gateway.example/v1","env_key":"GW_KEY"}},"model_provider":"gw"}
  and GW_KEY to its key. No OpenAI login is needed then.

SSH and sandbox environments, filesystemScope, networkScope and the ACP engine need codex_local.
`;
