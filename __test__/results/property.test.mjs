// Scripted turns that mix every kind of action. What the gateway sent is the oracle.
import { say, sendEvent, streamReply } from 'codex-host/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';

import { setups } from '../bridge/model.mjs';
import { callsOf, createWorld, providersOf } from '../support/world.mjs';
import { isCompaction, isFromSubagent, spawn, wait } from './agents.mjs';

/** Each gives the items of one action that is marked by `id`, and the call that must show for it. */
const ACTIONS = {
  command: (act, id) => [act.shell(`echo ${id}`), { name: 'Bash', text: `${id}\n`, isError: false }],
  failure: (act, id) => [act.shell(`echo ${id}; exit 3`), { name: 'Bash', text: `${id}\n`, isError: true }],
  denial: (act, id) => [act.shell(`echo > /etc/${id}`), { name: 'Bash', text: 'Read-only', isError: true }],
  blocked: (act, id) => [act.shell(`echo forbidden ${id}`), { name: 'Bash', text: 'Not that.', isError: true }],
  patch: (act, id) => [act.patch(`*** Add File: ${id}\n+a`), { name: 'apply_patch', text: '', isError: false }],
  badPatch: (act, id) => [
    act.patch(`*** Update File: ${id}\n@@\n-a\n+b`),
    { name: 'apply_patch', text: 'Failed', isError: true },
  ],
  tool: (act, id) => [act.tools(['host_tools', 'echo', { id }]), { name: 'echo', text: id, isError: false }],
};

const actions = fc.array(fc.constantFrom(...Object.keys(ACTIONS)), { minLength: 1, maxLength: 3 });
const step = fc.record({
  actions,
  hasNote: fc.boolean(),
  trouble: fc.constantFrom('none', 'cut', 'compaction', 'subagent'),
  subagent: actions,
});
const scripts = fc.array(step, { minLength: 2, maxLength: 4, size: 'max' });

/** Plays one turn, and keeps a record of what it has sent. */
function createModel({ model, ...act }, steps, prefix) {
  const sent = { calls: [], inputTokens: 0, compactions: 0, cuts: 0 };
  const perform = (names) =>
    names.flatMap((name) => {
      const id = `${prefix}x${sent.calls.length}x`;
      const [items, shown] = ACTIONS[name](act, id);
      sent.calls.push({ id, ...shown });
      return items;
    });
  const reply =
    (items, input_tokens = 100 + sent.calls.length) =>
    (response) => {
      sent.inputTokens += input_tokens;
      streamReply(response, items, { input_tokens, output_tokens: 1, total_tokens: input_tokens + 1 });
    };
  const cut = (response) => {
    sent.cuts++;
    const item = say('');
    sendEvent(response, 'response.output_item.added', { output_index: 0, item: { ...item, content: [] } });
    sendEvent(response, 'response.output_text.delta', {
      item_id: item.id,
      output_index: 0,
      content_index: 0,
      delta: 'Half a reply',
    });
    response.end();
  };

  const childs = [];
  const roots = steps.flatMap(({ actions: names, hasNote, trouble, subagent }, index) => {
    const note = () => (hasNote ? [say('A note.', 'commentary')] : []);
    const own = () => reply([...note(), ...perform(names)], trouble === 'compaction' ? 210_000 : undefined);
    if (trouble === 'cut') return [() => cut, own];
    if (trouble !== 'subagent') return [own];
    childs.push(
      () => reply(perform(subagent)),
      () => reply([say('Child.')]),
    );
    return [() => reply([spawn(model, `child${index}`)]), (body) => reply([wait(model, body)]), own];
  });
  roots.push(() => reply([say(`Answer ${prefix}.`, 'final_answer')]));

  function script(body, response) {
    if (!isCompaction(body)) return (isFromSubagent(body) ? childs : roots).shift()(body)(response);
    sent.compactions++;
    reply([say('Summary.')])(response);
  }
  return { script, sent };
}

test.each(setups)('$transport with $style: a turn reports just what the gateway sent', async (setup) => {
  let current;
  const { run, gateway } = await createWorld(setup.transport, (body, _, response) => current.script(body, response));
  const options = {
    model: setup.model,
    replyEvents: true,
    sandbox: 'workspace-write',
    providers: providersOf(gateway, { stream_max_retries: 2 }),
    config: { model_auto_compact_token_limit: 200_000 },
    tools: [{ name: 'echo', description: 'Echoes.', inputSchema: {}, execute: ({ id }) => id }],
    guard: ({ input }) => ({ block: JSON.stringify(input).includes('forbidden'), reason: 'Not that.' }),
  };

  const seed = 15 + setups.indexOf(setup);
  for (const [index, steps] of fc.sample(scripts, { seed, numRuns: Number(process.env.RUNS ?? 3) }).entries()) {
    current = createModel(setup, steps, `t${index}`);
    const { sent } = current;
    const { events, text, usage, isEstimate = false } = await run(options);
    current = { script: () => expect.unreachable('A request came after the ending.') };

    const story = JSON.stringify(steps);
    const calls = callsOf(events).filter(({ name }) => ['Bash', 'apply_patch', 'echo'].includes(name));
    expect(calls, story).toHaveLength(sent.calls.length);
    for (const { id, name, text: output, isError } of sent.calls) {
      const shown = calls.filter(({ args }) => JSON.stringify(args).includes(id));
      expect(shown, story).toMatchObject([{ name, text: expect.stringContaining(output), result: { isError } }]);
    }
    // The gateway counts one token for each reply, and a cut one is estimated at more.
    const estimates = events.filter((event) => event.type === 'reply_end' && event.usage.outputTokens > 1);
    const estimated = estimates.reduce((sum, event) => sum + event.usage.inputTokens, 0);
    expect([estimates.length, isEstimate], story).toEqual([sent.cuts, sent.cuts > 0]);
    expect([text, usage.inputTokens - estimated], story).toEqual([`Answer t${index}.`, sent.inputTokens]);
    const compactions = events.filter(({ type }) => type === 'compaction');
    expect(compactions, story).toHaveLength(setup.transport === 'exec' ? 0 : sent.compactions);
  }
  const requests = gateway.requests.length;
  current = { script: (_, response) => streamReply(response, [say('Quiet.')]) };
  await run(options);
  expect(gateway.requests).toHaveLength(requests + 1);
});
