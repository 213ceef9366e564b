// Scripts a model that hands work to a sub-agent, in each model's own spelling.
import { call } from 'codex-host/testing';

const metadataOf = (body) => JSON.parse(body.client_metadata['x-codex-turn-metadata']);

export const isFromSubagent = (body) => metadataOf(body).parent_thread_id !== undefined;

export const isCompaction = (body) => metadataOf(body).request_kind === 'compaction';

export function spawn(model, name = 'child') {
  return model
    ? call('spawn_agent', { message: 'Work.' }, { namespace: 'multi_agent_v1' })
    : call('spawn_agent', { task_name: name, message: 'Work.', fork_turns: 'none' }, { namespace: 'collaboration' });
}

/** Waits for the sub-agent that was spawned last. */
export function wait(model, body) {
  if (!model) return call('wait_agent', { timeout_ms: 60_000 }, { namespace: 'collaboration' });
  const [, id] = [...JSON.stringify(body.input).matchAll(/agent_id\\":\\"([\w-]+)/g)].at(-1);
  return call('wait_agent', { targets: [id], timeout_ms: 60_000 }, { namespace: 'multi_agent_v1' });
}

/** The root's replies: it spawns a sub-agent, waits for it, and then gives `last`. */
export function delegate(model, last) {
  const steps = [() => [spawn(model)], (body) => [wait(model, body)]];
  return (body) => steps.shift()?.(body) ?? last;
}
