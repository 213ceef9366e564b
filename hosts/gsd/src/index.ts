// The extension's entry: registers the provider `codex-reaper` and the `/codex` command in GSD or Pi.
import type { AssistantMessageEventStream } from '@earendil-works/pi-ai';
import type { ExtensionAPI, ExtensionContext, ProviderConfig } from '@earendil-works/pi-coding-agent';

import { Dialogs } from './dialogs.js';
import { Host, PROVIDER } from './host.js';
import { chosenSlugs, hostModels } from './models.js';
import { Provider } from './provider.js';
import { report } from './report.js';
import { Rows } from './rows.js';
import { loadSettings } from './settings.js';
import { describe, Status } from './status.js';
import { WarmServer } from './transport.js';

export default async function extension(api: ExtensionAPI): Promise<void> {
  const host = new Host(api);
  const settings = loadSettings(host.agentDir);
  const status = new Status(host, settings);
  const server = new WarmServer(settings);
  const services = { host, settings, status, server, rows: new Rows(host), dialogs: new Dialogs(host) };
  const provider = new Provider(services);
  const chosen = chosenSlugs(host);

  function register(): void {
    // GSD replaces a chosen model that is not ready with another provider's, for good. Failing with the cure is better.
    const isReady = (): boolean => status.ready !== false || chosen.length > 0;
    const config: ProviderConfig = {
      name: 'Codex',
      api: PROVIDER,
      // Never contacted. A `local://` address would switch GSD to another way of serving tools.
      baseUrl: 'codex://local',
      // Under "externalCli" GSD would not run tool calls. Pi wants a key, which GSD then refuses.
      ...(host.gsd ? { authMode: 'none', isReady } : { apiKey: 'unused' }),
      models: hostModels(status.models, settings.thread.models, chosen),
      streamSimple: (...call) => provider.stream(...call) as unknown as AssistantMessageEventStream,
    };
    api.registerProvider(PROVIDER, config);
  }

  async function refresh(): ReturnType<Status['check']> {
    const [checks] = await Promise.all([status.check(), status.listModels()]);
    return checks;
  }

  /** Gets ready for the first prompt while the user is typing it. */
  async function prepare(selected: boolean): Promise<void> {
    if (status.stale) {
      const failed = (await refresh()).filter((check) => check.status === 'fail');
      register();
      // Without models, this is the only sign of the provider.
      if (selected || status.models.length === 0)
        for (const check of failed) host.warnOnce(`Codex: ${describe(check)}`);
    }
    if (selected && status.ready && settings.transport === 'server') await server.get();
  }

  function onModel(context: ExtensionContext, model = context.model): void {
    host.context = context;
    // A prompt reports whatever fails here, and by then the session may be gone.
    if (context.hasUI) prepare(model?.provider === PROVIDER).catch(() => {});
  }

  // The hosts pick their model as soon as this returns, so the very first start waits for the catalog.
  if (status.models.length === 0) await status.listModels();
  register();

  api.on('session_start', (_, context) => onModel(context));
  api.on('model_select', ({ model }, context) => onModel(context, model));
  // The event that each host awaits before a request. GSD's `cwd` follows the worktree.
  if (host.gsd) api.on('context', (_, context) => void (host.context = context));
  else api.on('agent_start', (_, context) => void (host.context = context));
  if (host.gsd) {
    // Each of these comes once GSD has stored a reply.
    api.on('tool_execution_start', ({ toolCallId }) =>
      provider.showContext(({ content }) => content.some((block) => 'id' in block && block.id === toolCallId)),
    );
    api.on('turn_end', ({ message }) => provider.showContext((reply) => reply === message));
  } else {
    // Pi also compacts between two tool calls. Codex runs on meanwhile, and compacts its thread by itself.
    api.on('session_before_compact', () => (provider.isBusy ? { cancel: true } : undefined));
  }
  api.on('agent_end', ({ messages }) => provider.settle(messages));
  api.on('session_shutdown', () => provider.close());

  api.registerCommand('codex', {
    description: 'Show the gateway, the sandbox and the quota, and refresh the models',
    async handler(_, context) {
      host.context = context;
      const checks = await refresh();
      register();
      host.notify(await report(services, checks), status.ready ? 'info' : 'warning');
    },
  });

  host.gsd?.registerAfterInstall(async ({ log, warn }) => {
    for (const check of await refresh()) if (check.status !== 'pass') warn(describe(check));
    if (status.ready) log(`Codex is ready. Choose a ${PROVIDER} model with /model.`);
  });
}
