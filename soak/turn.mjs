// Plays one planned turn, and holds it to the promises.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { runCodexTurn, streamCodexTurn } from 'codex-host';

import { routeOf } from './routes.mjs';

const THROWN = new Error('The host threw.');
const SCHEMA = { type: 'object', properties: { id: { type: 'string' } } };
const CALL = ['tool_call_start', 'tool_call_delta', 'tool_call_end', 'tool_result'];

const never = () => new Promise(() => {});
const fail = () => {
  throw THROWN;
};

/** Gives the ending, or throws the promise that was broken. `rig` is `{ options, server, logs, baseUrls, claim }`. */
export async function play(plan, rig) {
  const controller = new AbortController();
  const abort = () => controller.abort();
  const settings = { ...rig.options, ...(rig.baseUrls && routeOf(plan, rig.baseUrls)), ...lentBy(plan, abort) };
  const input = {
    prompt: `soak ${plan.work} ${plan.id}`,
    signal: controller.signal,
    timeouts: plan.timeouts,
    budget: plan.budget,
    outputSchema: plan.hasSchema ? SCHEMA : undefined,
    activityLog: plan.isLogged ? { dir: rig.logs, name: plan.id } : undefined,
  };

  let thread;
  try {
    thread = plan.isOnThread ? await rig.server?.openThread(settings) : undefined;
  } catch (error) {
    return allowed(plan, error.category, error);
  }
  const timer = plan.abortAfterMs === undefined ? undefined : setTimeout(abort, plan.abortAfterMs);
  try {
    const runner = thread ?? rig.server ?? { runTurn: runCodexTurn, streamTurn: streamCodexTurn };
    const ending = await watch(plan, rig, runner, thread ? input : { ...settings, ...input }, abort);
    if (thread && plan.isFollowedUp) {
      const next = { id: `${plan.id}-next`, api: plan.api, via: 'callback', endings: ['stop'] };
      await watch(next, rig, thread, { prompt: `soak say ${next.id}` });
    }
    return ending;
  } finally {
    clearTimeout(timer);
    await thread?.close();
  }
}

function lentBy({ work, tool, guard, approval }, abort) {
  const stall = () => {
    setImmediate(abort);
    return never();
  };
  const execute = { answer: ({ id }) => id, throw: fail, stall }[tool ?? (work === 'tool' && 'answer')];
  return {
    tools: execute && [{ name: 'echo', description: 'Says the id back', inputSchema: SCHEMA, execute }],
    guard: { allow: () => {}, throw: fail, stall: never }[guard],
    onApproval: { accept: () => 'accept', decline: () => 'decline', stall }[approval],
  };
}

async function watch(plan, rig, runner, options, abort) {
  const events = [];
  const stall = () => {
    setImmediate(abort);
    return never();
  };
  const misbehave = { throw: fail, reject: async () => fail(), stall, dawdle: () => sleep(1000) }[plan.listener];
  const listen = (event) => {
    const index = events.push(event) - 1;
    if (index === plan.abortAt) abort();
    return index === plan.listenerAt ? misbehave() : undefined;
  };

  let settled;
  if (plan.via === 'stream') {
    for await (const event of runner.streamTurn(options)) {
      if (events.length === plan.leaveAt) return allowed(plan, 'left');
      await listen(event);
    }
  } else {
    settled = await runner.runTurn(options, listen).catch((error) => error);
    if (settled === THROWN) {
      assert.equal(events.length, plan.listenerAt + 1, 'A listener that threw was called again');
      return allowed(plan, 'thrown');
    }
  }

  checkEvents(events);
  const last = events.at(-1);
  const ending = allowed(plan, last.stopReason ?? last.category, last);
  if (settled) assert.equal(settled.stopReason ?? settled.category, ending, 'The result is not the last event');
  if (ending === 'stop') checkWork(plan, events);
  rig.claim?.({
    id: plan.id,
    api: plan.api ?? 'responses',
    isWhole: ending === 'stop' || ending === 'budget',
    mostRequests: plan.budget?.requests,
    usage: last.usage,
    costUsd: last.costUsd,
    isEstimate: last.isEstimate,
  });
  return ending;
}

function allowed({ endings }, ending, cause) {
  assert(endings.includes(ending), `It ended as ${ending}: ${cause?.message}`);
  return ending;
}

/** The turn ends once, at its last event, and every tool call and message is whole. */
function checkEvents(events) {
  const endings = events.filter(({ type }) => type === 'completion' || type === 'error');
  assert.deepEqual(endings, [events.at(-1)]);
  for (const id of new Set(events.flatMap(({ toolCallId }) => toolCallId ?? []))) {
    const types = events.filter(({ toolCallId }) => toolCallId === id).map(({ type }) => type);
    assert.deepEqual(
      types.filter((type) => type !== 'tool_output_delta'),
      CALL,
    );
  }
  for (const kind of ['text', 'thinking']) {
    assert.notEqual(events.findLast(({ type }) => type.startsWith(kind))?.type, `${kind}_delta`);
  }
}

/** The answer is this turn's own, and what was meant to fail did. */
function checkWork({ id, work, tool, guard, approval }, events) {
  const text = events.map((event) => (event.type === 'text_delta' ? event.text : '')).join('');
  assert(text.endsWith(JSON.stringify({ id })), `It answered ${text.slice(-80)}`);
  const results = events.filter(({ type }) => type === 'tool_result').map(({ result }) => result.isError);
  if (work === 'tool') assert.deepEqual(results, [tool === 'throw']);
  if (work === 'escalate') assert.deepEqual(results, [approval === 'decline']);
  if (work === 'compact') assert.equal(events.filter(({ type }) => type === 'compaction').length, 1);
  if (guard === 'throw' || guard === 'stall') assert.deepEqual(results, [true]);
}
