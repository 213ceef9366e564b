// Each kind of request for a person: accepted, declined, aborted and left unanswered.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { call, patch, shell } from 'codex-host/testing';
import { describe, expect, test, vi } from 'vitest';

import { callsOf } from '../support/world.mjs';
import { booking, createStage, slowPerson, turnOn } from './support.mjs';

const isWritten = ({ file }) => existsSync(file);
const QUESTION = { id: 'colour', header: 'Colour', question: 'Which?', options: [{ label: 'teal', description: 'A' }] };

/** `steps` makes the model ask, and `shows` is in the request. */
const KINDS = [
  {
    kind: 'command',
    steps: (file) => [shell(`touch ${file}`, { sandbox_permissions: 'require_escalated', justification: 'Why.' })],
    shows: (file) => ({ kind: 'command', command: `touch ${file}`, cwd: expect.any(String), reason: 'Why.' }),
    toolName: 'Bash',
  },
  {
    kind: 'patch',
    steps: (file) => [patch(`*** Add File: ${file}\n+new`)],
    shows: (path) => ({ kind: 'patch', changes: [{ path, kind: 'add', diff: 'new\n' }] }),
    toolName: 'apply_patch',
  },
  {
    kind: 'permissions',
    steps: (file) => [
      call('request_permissions', { reason: 'Why.', permissions: { file_system: { write: [join(file, '..')] } } }),
      shell(`touch ${file}`),
    ],
    shows: (file) => ({ kind: 'permissions', network: false, read: [], write: [join(file, '..')], reason: 'Why.' }),
    toolName: 'request_permissions',
  },
  {
    kind: 'tool',
    steps: (path) => [call('erase', { path }, { namespace: 'mcp__booking' })],
    shows: (path) => ({ kind: 'tool', server: 'booking', tool: 'erase', input: { path } }),
    toolName: 'mcp__booking__erase',
    mcpServers: { booking },
  },
  {
    kind: 'question',
    steps: () => [call('request_user_input', { questions: [QUESTION] })],
    shows: () => ({ questions: [{ ...QUESTION, allowsText: true }] }),
    toolName: 'request_user_input',
    yes: { colour: 'teal' },
    no: {},
    wasAccepted: ({ told }) => told().includes('teal'),
    isForRootAlone: true,
  },
  {
    kind: 'form',
    steps: () => [call('book', {}, { namespace: 'mcp__booking' })],
    shows: () => ({ mcp: { server: 'booking', message: 'Which seats?' } }),
    toolName: 'mcp__booking__book',
    mcpServers: { booking },
    yes: { seats: '2' },
    no: {},
    wasAccepted: ({ events }) => callsOf(events).some(({ text }) => text.includes('"accept"')),
  },
];

describe.each(KINDS)('a request of the kind $kind', (kind) => {
  const { steps, shows, toolName, mcpServers, yes = 'accept', no = 'decline', wasAccepted = isWritten } = kind;

  async function seat(stage) {
    const person = slowPerson();
    const thread = await stage.open({ mcpServers, onApproval: person.handler, onQuestion: person.handler });
    /** Runs a turn until it waits for the person. */
    async function ask(name, input, plan = stage.plan) {
      const file = join(stage.outside, name);
      const ending = turnOn(thread, { prompt: plan(...steps(file)), ...input });
      const early = ending.then(({ error, events }) => Promise.reject(error ?? new Error(JSON.stringify(events))));
      const dialog = await Promise.race([person.next(), early]);
      const ended = ending.then((turn) => ({ ...turn, isAccepted: wasAccepted({ ...turn, file, told: stage.told }) }));
      return { ...dialog, file, ended };
    }
    return { thread, ask };
  }

  test('is declined on one thread and accepted on another, while both wait', async () => {
    const stage = await createStage();
    const seats = await Promise.all([seat(stage), seat(stage)]);
    const [first, second] = await Promise.all(seats.map(({ ask }, index) => ask(`file-${index}`)));
    expect([first, second].map(({ request }) => request.threadId)).toEqual(seats.map(({ thread }) => thread.id));
    expect(first.request).toMatchObject(shows(first.file));
    expect(first.request.subagentId).toBeUndefined();

    second.answer(no);
    expect(await second.ended).toMatchObject({ isAccepted: false, result: { text: 'Done.' } });
    first.answer(yes);
    const { isAccepted, events, result } = await first.ended;
    expect(isAccepted).toBe(true);
    expect(first.request.turnId).toBe(result.turnId);
    expect(callsOf(events)[0]).toMatchObject({ id: first.request.toolCallId, name: toolName });
    expect(events.filter(({ type }) => type === 'notice')).toEqual([]);
  });

  test('is withdrawn by an abort, is not idleness when left unanswered, and leaves the thread usable', async () => {
    const stage = await createStage();
    const { thread, ask } = await seat(stage);
    const controller = new AbortController();
    const aborted = await ask('aborted', { signal: controller.signal });
    controller.abort();
    await aborted.withdrawn;
    aborted.answer(yes);
    expect((await aborted.ended).result.stopReason).toBe('cancel');
    expect(stage.gateway.requests).toHaveLength(1);

    const unanswered = await ask('unanswered', { timeouts: { idleMs: 2000, modelMs: 2000, hardMs: 4500 } });
    await unanswered.withdrawn;
    expect((await unanswered.ended).error.code).toBe('hard_timeout');
    expect((await thread.runTurn({ prompt: stage.plan() })).text).toBe('Done.');
    expect([aborted, unanswered].filter(isWritten)).toEqual([]);
  });

  if (kind.isForRootAlone) {
    test('is refused to a sub-agent by Codex', async () => {
      const stage = await createStage();
      const onQuestion = vi.fn();
      const { events } = await turnOn(await stage.open({ onQuestion }), { prompt: stage.planForSubagent(...steps()) });
      expect(callsOf(events).find(({ name }) => name === toolName).text).toContain('root');
      expect(onQuestion).not.toHaveBeenCalled();
    });
    return;
  }

  test('comes from a sub-agent too', async () => {
    const stage = await createStage();
    const { thread, ask } = await seat(stage);
    for (const answer of [no, yes]) {
      const asked = await ask(answer === yes ? 'accepted' : 'declined', {}, stage.planForSubagent);
      expect(asked.request).toMatchObject({
        ...shows(asked.file),
        threadId: thread.id,
        subagentId: expect.any(String),
      });
      asked.answer(answer);
      const { isAccepted, events } = await asked.ended;
      expect(isAccepted).toBe(answer === yes);
      expect(callsOf(events)).toContainEqual(expect.objectContaining({ id: asked.request.toolCallId, name: toolName }));
    }

    const controller = new AbortController();
    const aborted = await ask('aborted', { signal: controller.signal }, stage.planForSubagent);
    controller.abort();
    await aborted.withdrawn;
    expect(await aborted.ended).toMatchObject({ isAccepted: false, result: { stopReason: 'cancel' } });

    const unanswered = await ask('unanswered', {}, stage.planForSubagent);
    await thread.close();
    await unanswered.withdrawn;
    expect(await unanswered.ended).toMatchObject({ isAccepted: false, result: { stopReason: 'cancel' } });
  });
});
