// The real LiteLLM proxy, offline and on loopback.
import { startProgram } from '../support/program.mjs';
import { installPython } from '../support/python.mjs';

const VERSION = '1.108.22';

const OFFLINE = {
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
  LITELLM_LOCAL_BLOG_POSTS: 'True',
  LITELLM_TELEMETRY: 'False',
};

export const installLiteLlm = () => installPython(`litellm-${VERSION}`, [`litellm[proxy]==${VERSION}`]);

/** Resolves once it answers. */
export function startLiteLlm(models, masterKey) {
  return startProgram({
    command: installLiteLlm()('litellm'),
    argsFor: (port) => ['--config', 'config.yaml', '--host', '127.0.0.1', '--port', port],
    health: '/health/liveliness',
    // JSON is YAML.
    files: { 'config.yaml': JSON.stringify({ model_list: models, general_settings: { master_key: masterKey } }) },
    env: OFFLINE,
  });
}
