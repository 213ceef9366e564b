// One short proof for each feature that depends on Codex's version. `npm run test:codex` runs it on other releases.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { call, say, shell } from 'codex-host/testing';
import { describe, expect, test } from 'vitest';

import { callsOf, createWorld, filesHolding, gatewayFor, providersOf, transports } from '../support/world.mjs';

const KEY = 'key-that-stays-hidden';
const unconfined = { sandbox: 'danger-full-access' };

describe.each(transports)('%s', (transport) => {
  test('resume', async () => {
    const { run, gateway } = await createWorld(transport, [[say('One.')], [say('Two.')]]);
    const { threadId } = await run();
    const second = await run({ threadId, model: 'other-model' });
    expect(second).toMatchObject({ threadId, text: 'Two.', usage: { inputTokens: 100 } });
    expect(gateway.requests[1].body.model).toBe('other-model');
  });

  test('fork', async () => {
    const { run, gateway } = await createWorld(transport, [[say('One.')], [say('Two.')]]);
    const { threadId } = await run();
    expect((await run({ threadId, ephemeral: true })).threadId).not.toBe(threadId);
    expect(JSON.stringify(gateway.requests[1].body.input)).toContain('One.');
  });

  test('providers', async () => {
    const { run, gateway, home } = await createWorld(transport, [], { env: { OWN_KEY: KEY } });
    const own = await gatewayFor([[shell('env')], [say('Done.')]]);
    const { events } = await run({ ...unconfined, providers: providersOf(own, { env_key: 'OWN_KEY' }) });
    expect(gateway.requests).toEqual([]);
    expect(own.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
    expect(callsOf(events)[0].text).toContain('PATH=');
    expect(JSON.stringify(own.requests[1].body)).not.toContain(KEY);
    expect(filesHolding(home.root, KEY)).toEqual([]);
  });

  test('private settings', async () => {
    const { run } = await createWorld(transport, [[shell('echo "<$GIVEN>"')], [say('Done.')]]);
    const { events } = await run({ ...unconfined, config: { shell_environment_policy: { set: { GIVEN: 'yes' } } } });
    expect(callsOf(events)[0].text).toContain('<yes>');
  });

  test('tools', async () => {
    const replies = [[call('add', { a: 2, b: 3 }, { namespace: 'mcp__host_tools' })], [say('Done.')]];
    const { run, gateway } = await createWorld(transport, replies);
    const execute = ({ a, b }) => `${a + b}`;
    const { events } = await run({
      tools: [{ name: 'add', description: 'Sums two.', inputSchema: { type: 'object' }, execute }],
    });
    expect(callsOf(events)[0].text).toBe('5');
    expect(JSON.stringify(gateway.requests[0].body.tools)).toContain('Sums two.');
  });

  test('guard', async () => {
    const replies = [[shell('touch blocked')], [shell('touch allowed')], [say('Done.')]];
    const { run, gateway, home } = await createWorld(transport, replies);
    await run({ ...unconfined, guard: ({ input }) => ({ block: JSON.stringify(input).includes('blocked') }) });
    expect(['blocked', 'allowed'].filter((name) => existsSync(join(home.cwd, name)))).toEqual(['allowed']);
    // What is typed into a terminal passes no hook.
    const { parameters } = gateway.requests[0].body.tools.find((tool) => tool.name === 'exec_command');
    expect(parameters.properties).not.toHaveProperty('tty');
  });

  test('protectedPaths', async () => {
    const command = 'echo new > kept; echo new > absent; mv kept moved; touch free';
    const { run, home } = await createWorld(transport, [[shell(command)], [say('Done.')]]);
    writeFileSync(join(home.cwd, 'kept'), 'old');
    await run({ sandbox: 'workspace-write', protectedPaths: ['kept', 'absent'] });
    expect(readFileSync(join(home.cwd, 'kept'), 'utf8')).toBe('old');
    expect(['absent', 'moved', 'free'].filter((name) => existsSync(join(home.cwd, name)))).toEqual(['free']);
  });
});
