// What `/codex` shows.
import type { Check, QuotaWindow } from 'codex-host';

import { threadSettings } from './settings.js';
import { describe } from './status.js';
import type { Services } from './turn.js';

const HOUR_MS = 3_600_000;

export async function report({ host, settings, server }: Services, checks: Check[]): Promise<string> {
  const said = (id: Check['id']): string | undefined =>
    checks.find((check) => check.id === id && check.status === 'pass')?.message;
  const lines = checks
    .filter(({ id, status }) => status !== 'pass' || (id !== 'providers' && id !== 'sandbox'))
    .map((check) => `${check.status}: ${describe(check)}`);
  if (said('providers')) lines.push(`Gateway: ${said('providers')}`);
  if (said('sandbox')) lines.push(`Sandbox: ${threadSettings(settings, host.cwd).sandbox}. ${said('sandbox')}`);
  if (checks.every(({ status }) => status !== 'fail')) {
    const quota = await server
      .get()
      .then((codex) => codex.quota())
      .then(
        (left) => left?.windows.map(describeWindow).join('; ') || 'none is known. Only a ChatGPT login reports one.',
        (error: Error) => error.message,
      );
    lines.push(`Quota: ${quota}`);
  }
  return lines.join('\n');
}

function describeWindow({ remainingPercent, durationMs, resetsAt }: QuotaWindow): string {
  const hours = durationMs && Math.round(durationMs / HOUR_MS);
  const span = !hours ? '' : hours % 24 === 0 ? ` of the ${hours / 24}-day limit` : ` of the ${hours}-hour limit`;
  const reset = resetsAt ? `, until ${new Date(resetsAt).toLocaleString()}` : '';
  return `${Math.round(remainingPercent)}% left${span}${reset}`;
}
