// A server whose model does what each test has planned for a prompt, and a person who takes their time.
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { say } from 'codex-host/testing';

import { isFromSubagent, spawn, wait } from '../results/agents.mjs';
import { createWorld, observe } from '../support/world.mjs';

export const booking = { command: process.execPath, args: [fileURLToPath(new URL('booking.mjs', import.meta.url))] };

export async function createStage(codex) {
  const plans = new Map();
  let ofSubagent = [];
  const world = await createWorld(
    'server',
    (body) => {
      const prompt = body.input.findLast((item) => item.role === 'user' && plans.has(item.content.at(-1).text));
      const steps = isFromSubagent(body) ? ofSubagent : plans.get(prompt?.content.at(-1).text);
      const step = steps?.shift() ?? say('Done.');
      return [typeof step === 'function' ? step(body) : step].flat();
    },
    codex,
  );
  const outside = join(world.home.root, 'outside');
  mkdirSync(outside);

  /** Gives the prompt at which the model takes these steps. */
  function plan(...steps) {
    const prompt = `Task ${plans.size}.`;
    plans.set(prompt, steps);
    return prompt;
  }

  /** The same, for a model that leaves them to a sub-agent. */
  function planForSubagent(...steps) {
    ofSubagent = steps;
    return plan(spawn('gpt-5.5'), (body) => wait('gpt-5.5', body));
  }

  const open = (options) => world.server.openThread({ model: 'gpt-5.5', sandbox: 'workspace-write', ...options });
  /** What the model was told of its last call. */
  const told = () =>
    JSON.stringify(world.gateway.requests.at(-1).body.input.findLast((item) => item.output)?.output ?? null);
  return { ...world, outside, plan, planForSubagent, open, told };
}

export const turnOn = (thread, input) => observe((listen) => thread.runTurn(input, listen));

/** A handler that answers only when the test does. `next()` gives `{ request, answer, withdrawn }`. */
export function slowPerson() {
  const [asked, waiting] = [[], []];
  const handler = (request, { signal }) =>
    new Promise((answer) => {
      const dialog = { request, answer, withdrawn: once(signal, 'abort') };
      if (waiting.length > 0) waiting.shift()(dialog);
      else asked.push(dialog);
    });
  return { handler, next: async () => asked.shift() ?? new Promise((resolve) => waiting.push(resolve)) };
}
