// The real LiteLLM proxy, offline and on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { startGateway } from 'codex-host/testing';

export const VERSION = '1.108.22';
export const venv = fileURLToPath(new URL(`../../.cache/litellm-${VERSION}`, import.meta.url));
export const program = (name) => join(venv, process.platform === 'win32' ? 'Scripts' : 'bin', name);

const OFFLINE = {
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
  LITELLM_LOCAL_BLOG_POSTS: 'True',
  LITELLM_TELEMETRY: 'False',
};
const START_PATIENCE_MS = 300_000;

async function freePort() {
  const placeholder = await startGateway([]);
  await placeholder.close();
  return new URL(placeholder.url).port;
}

/** Resolves once it answers. */
export async function startLiteLlm(models, masterKey) {
  const folder = mkdtempSync(join(tmpdir(), 'litellm-'));
  // JSON is YAML.
  const config = { model_list: models, general_settings: { master_key: masterKey } };
  writeFileSync(join(folder, 'config.yaml'), JSON.stringify(config));
  const port = await freePort();
  const child = spawn(program('litellm'), ['--config', 'config.yaml', '--host', '127.0.0.1', '--port', port], {
    cwd: folder,
    env: { PATH: process.env.PATH, HOME: folder, ...OFFLINE },
  });
  const exited = once(child, 'exit');
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (log += chunk));

  async function close() {
    child.kill('SIGKILL');
    await exited;
    rmSync(folder, { recursive: true });
  }

  const url = `http://127.0.0.1:${port}`;
  const deadline = Date.now() + START_PATIENCE_MS;
  while (child.exitCode === null && Date.now() < deadline) {
    const reply = await fetch(`${url}/health/liveliness`).catch(() => undefined);
    if (reply?.ok) return { url, baseUrl: `${url}/v1`, close };
    await sleep(250);
  }
  await close();
  throw new Error(`LiteLLM did not start:\n${log}`);
}
