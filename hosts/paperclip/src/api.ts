// Paperclip's API, as a run's agent may call it.
import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';
import { buildPaperclipEnv } from '@paperclipai/adapter-utils/server-utils';

/** `path` is below the run's company. With a body, it is a POST. */
export async function callCompanyApi<T>(run: AdapterExecutionContext, path: string, body?: object): Promise<T> {
  const { agent, authToken, runId } = run;
  const response = await fetch(
    `${buildPaperclipEnv(agent).PAPERCLIP_API_URL}/api/companies/${agent.companyId}${path}`,
    {
      headers: {
        authorization: `Bearer ${authToken}`,
        'x-paperclip-run-id': runId,
        'content-type': 'application/json',
      },
      signal: AbortSignal.timeout(30_000),
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    },
  );
  if (!response.ok) throw new Error(`HTTP ${response.status}`, { cause: { status: response.status } });
  return (await response.json()) as T;
}

/** Whether a call that failed has surely changed nothing. */
export function wasRefused(error: unknown): boolean {
  const { code, status } = ((error as Error).cause ?? {}) as { code?: string; status?: number };
  return code === 'ECONNREFUSED' || (status !== undefined && (status < 500 || status === 503));
}
