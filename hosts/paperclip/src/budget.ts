// What a run may still spend. Paperclip looks at its budgets only between runs.
import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';

import { callCompanyApi } from './api.js';

interface Policy {
  scopeId: string;
  metric: string;
  isActive: boolean;
  hardStopEnabled: boolean;
  amount: number;
  remainingAmount: number;
}

export interface Allowance {
  usd?: number;
  notes: string[];
}

/** The least that is left of the budgets that would pause the agent, its project or its company. */
export async function readAllowance(run: AdapterExecutionContext): Promise<Allowance> {
  const { agent, authToken, context } = run;
  if (!authToken) return { notes: [] };
  try {
    const { policies } = await callCompanyApi<{ policies: Policy[] }>(run, '/budgets/overview');
    const scopes = [agent.id, agent.companyId, context.projectId];
    const left = policies.filter((policy) => stops(policy) && scopes.includes(policy.scopeId));
    if (left.length === 0) return { notes: [] };
    // With nothing left Paperclip starts no run, unless another has just spent the rest.
    return { usd: Math.max(1, Math.min(...left.map((policy) => policy.remainingAmount))) / 100, notes: [] };
  } catch (error) {
    return { notes: [`Paperclip did not tell this run its budgets (${error}), so they apply only after it.`] };
  }
}

function stops({ isActive, hardStopEnabled, metric, amount }: Policy): boolean {
  return isActive && hardStopEnabled && metric === 'billed_cents' && amount > 0;
}
