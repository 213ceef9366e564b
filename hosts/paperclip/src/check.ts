// The "Test environment" button: `checkCodex` on the options that a run would use.
import type {
  AdapterEnvironmentCheck,
  AdapterEnvironmentTestContext,
  AdapterEnvironmentTestResult,
} from '@paperclipai/adapter-utils';
import { ensureAbsoluteDirectory } from '@paperclipai/adapter-utils/server-utils';
import { checkCodex } from 'codex-host';

import { prepareHome } from './home.js';
import { codexOptions } from './options.js';
import { asCodexError } from './refusal.js';
import { ADAPTER_TYPE, readSettings, text } from './settings.js';

const LEVELS = { pass: 'info', warn: 'warn', fail: 'error' } as const;

// The agent may not exist yet, so the test has a home of its own, seeded like an agent's.
const STAND_IN_AGENT = 'environment-test';

export async function testEnvironment(context: AdapterEnvironmentTestContext): Promise<AdapterEnvironmentTestResult> {
  const checks = await runChecks(context).catch((error: unknown): AdapterEnvironmentCheck[] => [
    { code: 'codex_settings', level: 'error', message: asCodexError(error).message },
  ]);
  const has = (level: string) => checks.some((check) => check.level === level);
  const status = has('error') ? 'fail' : has('warn') ? 'warn' : 'pass';
  return { adapterType: ADAPTER_TYPE, status, checks, testedAt: new Date().toISOString() };
}

async function runChecks(context: AdapterEnvironmentTestContext): Promise<AdapterEnvironmentCheck[]> {
  const settings = readSettings(context);
  const home = await prepareHome(context.companyId, STAND_IN_AGENT, settings.env.CODEX_HOME);
  const cwd = text(context.config, 'cwd') ?? process.cwd();
  await ensureAbsoluteDirectory(cwd, { createIfMissing: true });
  const options = await codexOptions(settings, home, { cwd, env: settings.env });
  const { checks } = await checkCodex({ ...options, probe: true });
  return checks.map(({ id, status, message, instruction }) => ({
    code: `codex_${id}`,
    level: LEVELS[status],
    message,
    hint: instruction,
  }));
}
