// An administrator's files in /etc/codex: the sandbox and the gateway hold, or the turn is refused before any request.
import { execFile, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { expect, test } from 'vitest';

import { codexPath } from '../support/world.mjs';
import { wires } from './commands.mjs';

const hasNamespaces = spawnSync('unshare', ['-Urm', 'true']).status === 0;
const script = fileURLToPath(new URL('under-policy.mjs', import.meta.url));

const SANDBOXES = ['read-only', 'workspace-write', 'development'];
const all = (outcome) => SANDBOXES.map(() => outcome);

/** Each file with its text, and how each of the sandboxes fares. */
const POLICIES = [
  ['managed_config', 'sandbox_mode = "workspace-write"', all('held')],
  ['managed_config', 'sandbox_mode = "danger-full-access"', ['held', 'refused', 'refused']],
  ['managed_config', 'default_permissions = ":workspace"', all('refused')],
  ['managed_config', 'approvals_reviewer = "auto_review"', all('refused')],
  ['managed_config', 'shell_environment_policy.exclude = ["OTHER"]', all('held')],
  [
    'requirements',
    'default_permissions = ":workspace"\nallowed_permission_profiles.":workspace" = true',
    all('refused'),
  ],
  ['requirements', 'allowed_sandbox_modes = ["read-only"]', ['held', 'refused', 'refused']],
  ['requirements', 'allowed_approvals_reviewers = ["auto_review"]', all('refused')],
  ['requirements', 'model_provider = "openai"', all('refused')],
];

test.runIf(hasNamespaces).each(wires)('%s', async (transport) => {
  // Only a server can be told its provider above a managed setting.
  const gateway = ['managed_config', 'model_provider = "openai"', all(transport === 'exec' ? 'refused' : 'held')];
  const policies = [...POLICIES, gateway];
  const input = JSON.stringify({ codexPath, transport, policies, sandboxes: SANDBOXES });
  const { stdout } = await promisify(execFile)('unshare', ['-Urm', process.execPath, script, input]);
  expect(JSON.parse(stdout)).toEqual(policies);
});
