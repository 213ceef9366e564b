// The `codex_host` adapter, as Paperclip loads it.
import type { ServerAdapterModule } from '@paperclipai/adapter-utils';

import { testEnvironment } from './check.js';
import { execute } from './execute.js';
import { CONFIGURATION_DOC, configSchema, listModels } from './form.js';
import { sessionCodec, sessionManagement } from './session.js';
import { ADAPTER_TYPE } from './settings.js';
import { listSkills } from './skills.js';

/** Called by Paperclip when the package is installed, and at every start. */
export function createServerAdapter(): ServerAdapterModule {
  return {
    type: ADAPTER_TYPE,
    execute,
    testEnvironment,
    sessionCodec,
    sessionManagement,
    listSkills,
    // Skills are linked when a run starts, so there is nothing to do ahead of it.
    syncSkills: listSkills,
    listModels,
    getConfigSchema: () => configSchema,
    agentConfigurationDoc: CONFIGURATION_DOC,
    supportsLocalAgentJwt: true,
    supportsInstructionsBundle: true,
    runtimeToolDelivery: 'native_mcp',
  };
}
