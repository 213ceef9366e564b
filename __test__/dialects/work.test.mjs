// Everything that a turn does, on each API and with each of Codex's ways to offer tools.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { startToolBridge } from 'codex-host';
import { call, code, patch, say, search, shell, streamReply, think } from 'codex-host/testing';
import { describe, expect, onTestFinished, test } from 'vitest';

import { APIS, createSetting, PNG, toolOf } from './setting.mjs';

const COMMAND = 'echo $((600 + 66)) >> ran.txt; cat ran.txt';
const PATCH = '*** Add File: new.txt\n+"héllo"\\n';
const FULL = { input_tokens: 900_000, output_tokens: 7, total_tokens: 900_007 };
const outputSchema = {
  type: 'object',
  properties: { fixed: { type: 'boolean' } },
  required: ['fixed'],
  additionalProperties: false,
};

const functions = () => [
  shell(COMMAND),
  patch(PATCH),
  call('close', { id: 7 }, { namespace: 'mcp__host_tools' }),
  call('view_image', { path: 'dot.png' }),
];
const lookup = () => [call('lookup', { id: 8 }, { namespace: 'mcp__tracker' })];

/** `work` does all but call the user's MCP tool, which `lookup` does. */
const MODELS = {
  'the default model': {
    model: undefined,
    work: () => [
      code(`text(await tools.exec_command(${JSON.stringify({ cmd: COMMAND })}));
        await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n${PATCH}\n*** End Patch`)});
        notify('Half way.');
        text(await tools.mcp__host_tools__close({ id: 7 }));
        image((await tools.view_image({ path: 'dot.png' })).image_url);`),
    ],
    lookup: () => [code('text(await tools.mcp__tracker__lookup({ id: 8 }))')],
  },
  'gpt-5.5': { model: 'gpt-5.5', work: () => [...functions(), search('lookup a ticket')], lookup },
  'an unknown model': { model: 'coder', work: functions, lookup },
};

async function startTracker() {
  const tracker = await startToolBridge({ tools: [toolOf('lookup', ({ id }) => `Ticket ${id} is open.`)] });
  onTestFinished(() => tracker.close());
  return (config) => `${config}
[mcp_servers.tracker]
url = "${tracker.url}"
http_headers = { Authorization = "Bearer ${tracker.token}" }
required = true
default_tools_approval_mode = "approve"
`;
}

const count = (text, part) => text.split(part).length - 1;

describe.each(Object.keys(APIS))('%s', (api) => {
  test.each(Object.keys(MODELS))('%s works, resumes and compacts', async (name) => {
    const { model, work, lookup } = MODELS[name];
    const replies = [
      [think('First the "tools".'), say('On it.', 'commentary'), ...work()],
      lookup(),
      [think('All done.'), say('{"fixed":true}')],
      lookup(),
      [say('THE SUMMARY')],
      [say('Still fixed.')],
    ];
    const script = (_, index, response) => streamReply(response, replies[index], index === 3 ? FULL : undefined);
    const tools = [toolOf('close', ({ id }) => `Ticket ${id} is closed.`)];
    const editConfig = await startTracker();
    const { gateway, cwd, run, sent } = await createSetting(APIS[api], script, { editConfig, model, tools });
    writeFileSync(join(cwd, 'dot.png'), PNG, 'base64');

    const first = await run({ prompt: 'Fix it.', images: [join(cwd, 'dot.png')], outputSchema });
    expect(first.output).toEqual({ fixed: true });
    expect(first.usage).toMatchObject({ inputTokens: 300, cacheReadTokens: 120, outputTokens: 21, reasoningTokens: 6 });
    const said = (type, field) => first.events.flatMap((event) => (event.type === type ? event[field] : [])).join('');
    expect(said('thinking_delta', 'thinking')).toBe('First the "tools".All done.');
    expect(said('text_delta', 'text')).toBe('On it.{"fixed":true}');
    expect(first.events.filter((event) => event.abandoned)).toEqual([]);
    expect(readFileSync(join(cwd, 'ran.txt'), 'utf8')).toBe('666\n');
    expect(readFileSync(join(cwd, 'new.txt'), 'utf8')).toBe('"héllo"\\n\n');

    expect(sent(0)).toMatch(/"json_schema".*"fixed"/);
    expect(sent(0)).toContain('apply_patch');
    expect([count(sent(0), PNG), count(sent(1), PNG)]).toEqual([1, 2]);
    expect(sent(1)).toContain('Ticket 7 is closed.');
    expect(sent(2)).toContain('Ticket 8 is open.');
    if (model === 'gpt-5.5') {
      const offered = (index) => /"(mcp__tracker__)?lookup"/.test(sent(index));
      expect([offered(0), offered(1)]).toEqual([false, true]);
    }

    const second = await run({ prompt: 'And now?', threadId: first.threadId });
    expect(second.text).toBe('Still fixed.');
    expect([count(sent(3), 'First the \\"tools\\".'), count(sent(3), 'All done.')]).toEqual([1, 1]);
    expect(sent(5)).toContain('THE SUMMARY');
    expect(sent(5)).not.toContain('On it.');
    // Only a server that has no native tools refuses anything: once, to show that.
    expect(gateway.refusals).toHaveLength(api === 'plain responses' && model !== 'coder' ? 1 : 0);
  });
});
