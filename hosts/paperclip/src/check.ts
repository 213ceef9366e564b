// The "Test environment" button: `checkCodex` and one short turn, on the options that a run would use.
import { randomUUID } from 'node:crypto';

import type {
  AdapterEnvironmentCheck,
  AdapterEnvironmentTestContext,
  AdapterEnvironmentTestResult,
  ServerAdapterModule,
} from '@paperclipai/adapter-utils';
import {
  ensureAdapterExecutionTargetDirectory,
  ensureAdapterExecutionTargetRuntimeCommandInstalled,
} from '@paperclipai/adapter-utils/execution-target';
import { ensureAbsoluteDirectory } from '@paperclipai/adapter-utils/server-utils';
import { checkCodex, runCodexTurn, type ServerOptions } from 'codex-host';

import { openExecutor } from './channel.js';
import { handOver } from './handover.js';
import { codexOptions, splitOptions } from './options.js';
import { asCodexError } from './refusal.js';
import { chooseRoute } from './route.js';
import { ADAPTER_TYPE } from './settings.js';

const LEVELS = { pass: 'info', warn: 'warn', fail: 'error' } as const;

// The agent may not exist yet.
const STAND_IN_AGENT = 'environment-test';

type Checks = AdapterEnvironmentCheck[];

export async function testEnvironment(
  context: AdapterEnvironmentTestContext,
  builtIn: ServerAdapterModule,
): Promise<AdapterEnvironmentTestResult> {
  const checks = await runChecks(context, builtIn).catch((error: unknown): Checks => [
    { code: 'codex_settings', level: 'error', message: asCodexError(error).message },
  ]);
  const has = (level: string) => checks.some((check) => check.level === level);
  const status = has('error') ? 'fail' : has('warn') ? 'warn' : 'pass';
  return { adapterType: ADAPTER_TYPE, status, checks, testedAt: new Date().toISOString() };
}

async function runChecks(context: AdapterEnvironmentTestContext, builtIn: ServerAdapterModule): Promise<Checks> {
  const { companyId, config, executionTarget: target } = context;
  const subject = { companyId, agentId: STAND_IN_AGENT, config, target };
  const route = await chooseRoute(subject);
  if ('reason' in route) {
    await using handed = await handOver(subject, route);
    const { checks } = await builtIn.testEnvironment({ ...context, config: handed.config });
    return [{ code: 'codex_built_in', level: 'info', message: handed.notes.join(' ') }, ...checks];
  }

  const { cwd = process.cwd(), env, command } = route.settings;
  if (target?.kind !== 'remote') {
    await ensureAbsoluteDirectory(cwd, { createIfMissing: true });
    return checkOptions(codexOptions(route, { cwd, env }));
  }

  const there = { runId: randomUUID(), target, cwd: target.remoteCwd, env: {} };
  await ensureAdapterExecutionTargetDirectory(there.runId, target, there.cwd, { ...there, createIfMissing: true });
  await ensureAdapterExecutionTargetRuntimeCommandInstalled({ ...builtIn.getRuntimeCommandSpec?.(config), ...there });
  await using channel = await openExecutor(target, command);
  const { server } = splitOptions(codexOptions(route, { cwd: there.cwd, env, executor: channel.executor }));
  return await checkOptions({ ...server, cwd: there.cwd });
}

async function checkOptions(options: ServerOptions): Promise<Checks> {
  const report = await checkCodex({ ...options, probe: true });
  const checks = report.checks.map(({ id, status, message, instruction }) => ({
    code: `codex_${id}`,
    level: LEVELS[status],
    message,
    hint: instruction,
  }));
  return report.ok ? [...checks, await sayHello(options)] : checks;
}

/** Paperclip adopts a login only after a check with this code. */
async function sayHello(options: ServerOptions): Promise<AdapterEnvironmentCheck> {
  try {
    await runCodexTurn({ ...options, prompt: 'Respond with hello.', ephemeral: true, timeouts: { hardMs: 90_000 } });
    return { code: 'codex_hello_probe_passed', level: 'info', message: 'The model answered.' };
  } catch (error) {
    return { code: 'codex_hello_probe_failed', level: 'error', message: asCodexError(error).message };
  }
}
