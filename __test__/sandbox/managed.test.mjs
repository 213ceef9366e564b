// An administrator's files in /etc/codex: the sandbox and the gateway hold, or the turn is refused before any request.
import { execFile, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { runCodexTurn } from 'codex-host';
import { expect, onTestFinished, test } from 'vitest';

import { createStandIn } from '../support/stand-in.mjs';
import { codexPath, wires } from '../support/world.mjs';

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
  ['requirements', 'mcp_servers.other.identity.command = "other"', all('refused')],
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

test.runIf(hasNamespaces)('a reviewer gets no tool of an MCP server that a policy keeps on', async () => {
  const review = fileURLToPath(new URL('review-under-policy.mjs', import.meta.url));
  const { stdout } = await promisify(execFile)('unshare', ['-Urm', process.execPath, review, codexPath]);
  expect(JSON.parse(stdout)).toEqual({ server: 'held', ordinaryTurn: 'erased', tools: 'refused', apps: 'refused' });
});

test('on exec, a policy that is in no file ends the turn as soon as Codex tells of it', async () => {
  const { options, remove } = createStandIn(async ({ begin, item, sleep }) => {
    await begin();
    const message = 'Configured value for `permission_profile` is disallowed by requirements; falling back from `a`.';
    await item({ type: 'error', message });
    await item({ type: 'command_execution', command: 'true', aggregated_output: '', status: 'in_progress' }, 'started');
    await sleep(600_000);
  });
  onTestFinished(remove);
  await expect(runCodexTurn({ ...options, transport: 'exec', sandbox: 'read-only' })).rejects.toThrow('managed');
});
