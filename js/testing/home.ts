// A throwaway Codex home with which Codex talks to one gateway and to nothing else.
import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** A private `HOME`, Codex home and empty workspace. */
export interface QuietHome extends AsyncDisposable {
  /** The folder that holds all of it. */
  root: string;
  codexHome: string;
  cwd: string;
  env: Record<string, string | undefined>;
  /** Spread this into the options of a turn or a server. */
  options: Pick<QuietHome, 'codexHome' | 'cwd' | 'env'>;
  remove(): Promise<void>;
}

/** A config.toml that sends everything to `url`, and selects it as the provider `gw`, without retries. */
export function quietConfig(url: string): string {
  return `check_for_update_on_startup = false
chatgpt_base_url = "${url}"
openai_base_url = "${url}/v1"
approval_policy = "never"
model_provider = "gw"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
remote_plugin = false
apps = false

[model_providers.gw]
name = "gw"
base_url = "${url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`;
}

/** Creates a home for `gateway`. `editConfig` may change its config.toml. */
export async function createQuietHome(
  gateway: { url: string },
  editConfig: (config: string) => string = (config) => config,
): Promise<QuietHome> {
  // In the system's temp folder Codex skips its helper programs, and every sandbox may write.
  const parent = join(homedir(), '.cache', 'codex-host');
  await mkdir(parent, { recursive: true });
  const root = await realpath(await mkdtemp(join(parent, 'quiet-')));
  const home = join(root, 'home');
  const codexHome = join(home, '.codex');
  const cwd = join(root, 'workspace');
  await Promise.all([mkdir(codexHome, { recursive: true }), mkdir(cwd)]);
  await writeFile(join(codexHome, 'config.toml'), editConfig(quietConfig(gateway.url)));

  const env = {
    HOME: home,
    USERPROFILE: home,
    CODEX_HOME: codexHome,
    CODEX_API_KEY: undefined,
    OPENAI_API_KEY: undefined,
    NO_PROXY: '127.0.0.1',
  };
  const remove = (): Promise<void> => rm(root, { recursive: true, force: true, maxRetries: 5 });
  return { root, codexHome, cwd, env, options: { codexHome, cwd, env }, remove, [Symbol.asyncDispose]: remove };
}
