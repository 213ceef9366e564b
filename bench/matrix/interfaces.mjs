// The ways to run a turn. Each takes a scope, whose `after` takes it down, and the options of a feature.
// It gives a function from a prompt to its answer, or nothing if it lacks that feature.
import { execFile, execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { generateText } from 'ai';
import { runCodexTurn, startCodexServer } from 'codex-host';
import { createCodex } from 'codex-host/ai-sdk';
import { createQuietHome } from 'codex-host/testing';

import { createWorld, GSD, PI } from '../../hosts/gsd/__test__/world.mjs';
import { startChat } from '../turns/chat.mjs';
import { codexPath, MODEL, wholeEnv } from '../turns/stage.mjs';

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));
const KEY = { GATEWAY_KEY: 'sk-the-gateways-key' };

async function homeIn(scope) {
  const home = await createQuietHome({ url: scope.url });
  scope.after(home.remove);
  Object.assign(home.env, KEY);
  execFileSync('git', ['init', '-q'], { cwd: home.cwd });
  return home;
}

async function oneOff(scope, options) {
  const home = await homeIn(scope);
  return async (prompt) => (await runCodexTurn({ ...home.options, codexPath, model: MODEL, ...options, prompt })).text;
}

async function warmServer(scope, { executor, ...options }) {
  const server = await startCodexServer({ ...(await homeIn(scope)).options, codexPath, model: MODEL, executor });
  scope.after(() => server.close());
  return async (prompt) => (await server.runTurn({ ...options, prompt })).text;
}

async function commandLine(scope, { providers, sandbox, budget, executor, onApproval }) {
  // It asks for approvals only on a terminal.
  if (onApproval) return undefined;
  const home = await homeIn(scope);
  const file = join(home.root, 'providers.json');
  writeFileSync(file, JSON.stringify(providers));
  const args = [CLI, 'run', '--codex-path', codexPath, '-m', MODEL, '-C', home.cwd, '-s', sandbox, '--providers', file];
  if (budget) args.push('--budget-usd', String(budget.usd));
  if (executor) args.push('--executor', [executor.command, ...executor.args].join(' '));
  const env = wholeEnv(home);
  return async (prompt) => (await promisify(execFile)(process.execPath, [...args, prompt], { env })).stdout;
}

async function aiSdk(scope, { budget, ...options }) {
  const codex = createCodex({ ...(await homeIn(scope)).options, codexPath, ...options });
  scope.after(() => codex.close());
  const call = { model: codex(MODEL), providerOptions: { codex: { budget } } };
  return async (prompt) => (await generateText({ ...call, prompt })).text;
}

/** The host's dialogs take approvals in every row, and a budget belongs to auto mode. */
const chatIn = (host) => async (scope, options) => {
  if (!host.bin || options.budget || options.onApproval) return undefined;
  const settings = { codexPath, ...options };
  const world = await createWorld(scope, host, [], { settings, hostSettings: { extensions: [] }, env: KEY });
  return startChat(scope, host, world);
};

/** Its budgets and executors come from Paperclip's server, which does not run here. */
async function paperclip(scope, { providers, sandbox, budget, executor, onApproval }) {
  if (budget || executor || onApproval) return undefined;
  if (!scope.paperclip) {
    const { startHost } = await import('../../hosts/paperclip/__test__/harness/adapter.mjs');
    scope.paperclip = await startHost();
    scope.after(() => scope.paperclip[Symbol.asyncDispose]());
    execFileSync('git', ['init', '-q'], { cwd: scope.paperclip.home.cwd });
  }
  const config = {
    dangerouslyBypassApprovalsAndSandbox: false,
    extraArgs: sandbox === 'development' ? [] : ['-s', sandbox],
    env: { ...KEY, PAPERCLIP_CODEX_PROVIDERS: JSON.stringify(providers) },
  };
  const context = { agent: { id: crypto.randomUUID(), companyId: 'acme', name: 'Ada' }, onLog: async () => {} };
  return async (promptTemplate) => {
    const run = await scope.paperclip.run({ ...config, promptTemplate }, context);
    return run.errorMessage ?? run.summary;
  };
}

export const INTERFACES = {
  runCodexTurn: oneOff,
  'Warm server': warmServer,
  CLI: commandLine,
  'AI SDK': aiSdk,
  Pi: chatIn(PI),
  GSD: chatIn(GSD),
  Paperclip: paperclip,
};
