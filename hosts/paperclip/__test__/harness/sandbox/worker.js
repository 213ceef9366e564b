// Each lease is a folder under `config.root`, with a home of its own. Its processes get none of the server's variables.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

import { definePlugin, runWorker } from '@paperclipai/plugin-sdk';

const variables = new Map();
const channels = new Map();
let context;

const plugin = definePlugin({
  setup: async (given) => void (context = given),
  onEnvironmentValidateConfig: async ({ config }) => ({ ok: true, normalizedConfig: config }),
  onEnvironmentProbe: async () => ({ ok: true }),

  async onEnvironmentAcquireLease({ config }) {
    mkdirSync(config.root, { recursive: true });
    const home = mkdtempSync(join(config.root, 'lease-'));
    const remoteCwd = join(home, 'workspace');
    mkdirSync(remoteCwd);
    mkdirSync(join(home, '.codex'));
    writeFileSync(join(home, '.codex/config.toml'), config.codexConfig);
    writeFileSync(join(home, '.profile'), `PATH='${config.path}'\n`);
    variables.set(home, { HOME: home, PATH: config.path, SANDBOX: home });
    return { providerLeaseId: home, metadata: { remoteCwd } };
  },
  onEnvironmentReleaseLease: async () => {},
  onEnvironmentDestroyLease: async () => {},
  onEnvironmentRealizeWorkspace: async ({ lease }) => ({ cwd: join(lease.providerLeaseId, 'workspace') }),

  async onEnvironmentExecute({ lease, command, args = [], cwd, env, stdin }) {
    const child = spawn(command, args, { cwd, env: { ...variables.get(lease.providerLeaseId), ...env } });
    child.stdin.on('error', () => {}).end(stdin);
    const [stdout, stderr, [exitCode]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'exit'),
    ]);
    return { exitCode, timedOut: false, stdout, stderr };
  },

  async onDuplexChannelOpen({ hostRouteId, providerLeaseId, command: [program, ...args] }) {
    const child = spawn(program, args, { cwd: providerLeaseId, env: variables.get(providerLeaseId) });
    channels.set(hostRouteId, child);
    child.stdin.on('error', () => {});
    child.stdout.on('data', (bytes) => context.duplexChannel.data(hostRouteId, hostRouteId, bytes));
    child.on('close', (code) => context.duplexChannel.exit(hostRouteId, hostRouteId, code));
    return { hostRouteId, workerSessionId: hostRouteId };
  },
  onDuplexChannelWrite: async ({ hostRouteId, data }) => void channels.get(hostRouteId).stdin.write(data, 'base64'),
  onDuplexChannelStop: async ({ hostRouteId }) => void channels.get(hostRouteId)?.kill(),
  async onDuplexChannelClose({ hostRouteId }) {
    channels.get(hostRouteId)?.stdin.end();
    return { hostRouteId, workerSessionId: hostRouteId };
  },
});

export default plugin;
runWorker(plugin, import.meta.url);
