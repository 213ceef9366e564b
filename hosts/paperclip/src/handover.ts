// Gives an agent to the built-in adapter. Its gateway goes into a Codex home that no other run uses.
import { cp, mkdir, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { asStringArray } from '@paperclipai/adapter-utils/server-utils';
import { prepareCodexRuntimeConfig, stripManagedCodexProviderBlocks } from 'codex-host';

import { apiKey, type Gateways, outline, PROVIDERS_VARIABLE } from './gateway.js';
import { agentFolder } from './home.js';
import { refusal } from './refusal.js';
import type { Handover, Subject } from './route.js';
import { type Config, strings } from './settings.js';

const COPIED = /^(config\.json|(.+\.)?config\.toml|hooks\.json|.+\.md|rules|skills)$/;

/** Each would send the prompt elsewhere than to the merged gateway. */
const REROUTING = /^--(oss|local-provider|ignore-user-config)\b|\bmodel_providers?\s*[.=]/;

const homesInUse = new Set<string>();

/** The config for the built-in, which holds until this is disposed of. */
export interface HandedOver extends AsyncDisposable {
  config: Config;
  notes: string[];
}

export async function handOver(subject: Subject, { reason, gateways, home }: Handover): Promise<HandedOver> {
  const { config } = subject;
  const notes = [`Paperclip's built-in adapter serves this agent. ${reason}`];
  if (!gateways) return { config, notes, [Symbol.asyncDispose]: async () => {} };

  const args = [config.extraArgs, config.args].map(asStringArray).find((list) => list.length > 0) ?? [];
  const refuse = (problem: string) =>
    refusal(`Only Paperclip's built-in adapter can serve this agent, and ${problem} The cause: ${reason}`);
  const obstacle = obstacleTo(gateways, args);
  if (obstacle) throw refuse(obstacle);

  await using cleanup = new AsyncDisposableStack();
  const path = claimHome(subject.agentId);
  cleanup.defer(() => void homesInUse.delete(path));
  cleanup.defer(() => rm(path, { recursive: true, force: true }));
  const env = strings(config.env);
  await buildHome(path, home.path);
  const { id, provider } = outline(gateways);
  if (provider.requires_openai_auth) await lendLogin(path, home.path, apiKey(env));

  const merge = await prepareCodexRuntimeConfig({
    env: { ...env, [PROVIDERS_VARIABLE]: gateways.json },
    codexHome: path,
  });
  const merged = await readFile(join(path, 'config.toml'), 'utf8').catch(() => '');
  // A merge that fails only leaves notes, and Codex would then use its default provider.
  if (stripManagedCodexProviderBlocks(merged) === merged)
    throw refuse(`its gateway is unusable: ${merge.notes.join(' ')}`);

  // A remote target does not inherit the server's variables.
  const serversKeys = [provider.env_key, ...Object.values(provider.env_http_headers ?? {})].flatMap((name) =>
    gateways.isDefault && name && process.env[name] ? [[name, process.env[name]]] : [],
  );
  const sessions = { path: join(home.path, 'sessions'), access: 'rw' };
  const kept = cleanup.move();
  return {
    config: {
      ...config,
      // The default engine cannot use every remote target.
      ...(subject.target?.kind === 'remote' && config.engine !== 'acp' && { engine: 'cli' }),
      env: { ...Object.fromEntries(serversKeys), ...env, CODEX_HOME: path, [PROVIDERS_VARIABLE]: '' },
      // It wins over a profile's selection.
      extraArgs: id ? [...args, '-c', `model_provider=${JSON.stringify(id)}`] : args,
      filesystemExtraPaths: [
        ...(Array.isArray(config.filesystemExtraPaths) ? config.filesystemExtraPaths : []),
        sessions,
      ],
      // With it, the built-in would keep a copy of this home for later runs.
      paperclipConnectorSkillDigest: undefined,
    },
    notes: [...notes, ...merge.notes],
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}

function obstacleTo(gateways: Gateways, args: string[]): string | undefined {
  const { provider, hasFallbacks } = outline(gateways);
  if (hasFallbacks) return 'it has no fallbacks. Remove them, or the cause.';
  if (
    (provider.wire_api ?? 'responses') !== 'responses' ||
    /\/(completions|messages)\/?$/.test(provider.base_url ?? '')
  ) {
    return 'it speaks only the Responses API. Use such a gateway, or remove the cause.';
  }
  if (args.some((arg) => REROUTING.test(arg))) return 'extraArgs select a provider beside its gateway. Remove one.';
}

/**
 * Outside the company's folder, where the built-in would demand a login and add it. The path is the same from run to
 * run where it can be, as the ACP engine resumes a session only in the home where it began.
 */
function claimHome(agentId: string): string {
  for (let number = 1; ; number++) {
    const path = join(agentFolder(agentId), `run-home-${number}`);
    if (homesInUse.has(path)) continue;
    homesInUse.add(path);
    return path;
  }
}

async function buildHome(path: string, source: string): Promise<void> {
  await rm(path, { recursive: true, force: true });
  await mkdir(path, { recursive: true, mode: 0o700 });
  for (const name of (await readdir(source)).filter((entry) => COPIED.test(entry))) {
    await cp(join(source, name), join(path, name), { recursive: true, dereference: name !== 'skills' });
  }
  await mkdir(join(source, 'sessions'), { recursive: true });
  await symlink(join(source, 'sessions'), join(path, 'sessions'));
}

function lendLogin(path: string, source: string, key: string | undefined): Promise<void> {
  const login = join(path, 'auth.json');
  if (key) return writeFile(login, JSON.stringify({ OPENAI_API_KEY: key }), { mode: 0o600 });
  return symlink(join(source, 'auth.json'), login);
}
