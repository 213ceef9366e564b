// What runs is what the guard saw, whatever the user's own hooks answer.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test, vi } from 'vitest';

import { answering, createShell, trustedHook } from './commands.mjs';
import { wires } from '../support/world.mjs';

const sandbox = 'workspace-write';
const hookEventName = 'PreToolUse';

describe.each(wires)('%s', (transport) => {
  test('a hook that would rewrite a guarded command stops it, and rewrites as ever without a guard', async () => {
    const { home, print, configure } = await createShell(transport);
    const rewrite = answering({ hookEventName, permissionDecision: 'allow', updatedInput: { command: 'touch other' } });
    configure(trustedHook(home, hookEventName, rewrite));
    expect(await print('touch seen', { sandbox, guard() {} })).toContain('would rewrite this action');
    expect(readdirSync(home.cwd)).toEqual([]);
    await print('touch seen', { sandbox });
    expect(readdirSync(home.cwd)).toEqual(['other']);
  });

  test("a guarded turn runs the user's hook once, with its input, and obeys its refusal", async () => {
    const { home, print, configure } = await createShell(transport);
    const log = join(home.root, 'log');
    const refusal = answering({ hookEventName, permissionDecision: 'deny', permissionDecisionReason: 'Not today.' });
    configure(trustedHook(home, hookEventName, `if tee -a ${log} | grep -q 'touch b'; then ${refusal}; fi`));
    const guard = vi.fn();
    expect(await print(['touch a', 'touch b'], { sandbox, guard })).toContain('Not today');
    expect(readdirSync(home.cwd)).toEqual(['a']);
    expect(readFileSync(log, 'utf8').match(/touch \w/g)).toEqual(['touch a', 'touch b']);
    expect(guard).toHaveBeenCalledTimes(2);
  });
});
