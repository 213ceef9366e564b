// Paperclip's API, as an administrator calls it from the command line.
import { parseObject } from '@paperclipai/adapter-utils/server-utils';

import type { Config } from './settings.js';

export interface Server {
  apiBase: string;
  apiKey?: string;
}

export interface Agent {
  id: string;
  companyId: string;
  name: string;
  status: string;
  adapterType: string;
  adapterConfig: Config;
  lastHeartbeatAt: string | null;
}

export type Api = <T>(method: string, path: string, body?: unknown) => Promise<T>;

export function clientOf({ apiBase, apiKey }: Server): Api {
  const headers = { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
  return async <T>(method: string, path: string, body?: unknown) => {
    const url = new URL(`/api${path}`, apiBase);
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
      throw new Error(`Paperclip does not answer at ${url.origin}. Start it, or pass --api-base.`);
    });
    if (!response.ok) throw new Error(`${method} ${path} failed with ${response.status}: ${await response.text()}`);
    return (await (path.endsWith('.txt') ? response.text() : response.json())) as T;
  };
}

/** Of all companies. */
export async function agentsOfType(api: Api, type: string): Promise<Agent[]> {
  const companies = await api<{ id: string }[]>('GET', '/companies');
  const agents = await Promise.all(companies.map(({ id }) => api<Agent[]>('GET', `/companies/${id}/agents`)));
  return agents.flat().filter(({ adapterType }) => adapterType === type);
}

export function canRun({ status }: Agent): boolean {
  return !['paused', 'pending_approval', 'terminated'].includes(status);
}

/** The API gives a variable as a text, or as an object with its value or its secret. */
export function hasVariable({ adapterConfig }: Agent, name: string): boolean {
  const variable = parseObject(adapterConfig.env)[name];
  return Boolean(variable) && parseObject(variable).value !== '';
}
