// What a test with the real Codex stands on. Everything is removed when the test ends.
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { runCodexTurn, startCodexServer, streamCodexTurn } from 'codex-host';
import { code, createQuietHome, shell, startGateway } from 'codex-host/testing';
import { expect, inject, onTestFinished } from 'vitest';

import { codexPath } from './codex.mjs';
import { expectWellFormed } from './promises.mjs';

export { heavyTest, transports, wires } from './mode.mjs';
export { codexPath };

/** Under `npm run test:executor`, every world runs its commands through this. */
export const executor = inject('executor');

/** The two ways in which models use tools, each with its way to run a command. */
export const models = [
  {
    name: 'the default model',
    model: undefined,
    command: (cmd) => code(`text(await tools.exec_command(${JSON.stringify({ cmd })}))`),
  },
  { name: 'gpt-5.5', model: 'gpt-5.5', command: shell },
];

export async function gatewayFor(replies) {
  const gateway = await startGateway(replies);
  onTestFinished(() => gateway.close());
  return gateway;
}

/** The `providers` option for one gateway, selected, without retries. */
export function providersOf(gateway, settings = {}, id = 'gw') {
  const provider = { base_url: gateway.baseUrl, request_max_retries: 0, stream_max_retries: 0, ...settings };
  return { providers: { [id]: provider }, model_provider: id };
}

/** Runs `start(listener)`, checks its events against the promises, and gives `{ result, error, events }`. */
export async function observe(start, onEvent) {
  const events = [];
  const listen = (event) => {
    events.push(event);
    return onEvent?.(event);
  };
  const ending = await start(listen).then(
    (result) => ({ result }),
    (error) => ({ error }),
  );
  if (ending.result || ending.error.name === 'CodexError') expectWellFormed(events);
  return { ...ending, events };
}

/**
 * A gateway, a quiet home and a way to run turns on `transport`. `codex` is laid over the Codex options.
 * Turns use `gpt-5.5` unless they set `model`, and every turn's events are checked against the promises.
 */
export async function createWorld(transport, replies, { editConfig, ...codex } = {}) {
  const gateway = await gatewayFor(replies);
  const home = await createQuietHome(gateway, editConfig);
  onTestFinished(() => home.remove());
  for (const database of inject('databases') ?? []) copyFileSync(database, join(home.codexHome, basename(database)));
  const wire = transport === 'exec' ? { transport } : {};
  const options = {
    codexPath,
    ...wire,
    ...(executor && { executor }),
    ...home.options,
    ...codex,
    env: { ...home.env, ...codex.env },
  };
  const server = transport === 'server' ? await startCodexServer(options) : undefined;
  onTestFinished(() => server?.close());

  const complete = (turn) => {
    const thread = { prompt: 'Go.', model: 'gpt-5.5', cwd: home.cwd, ...turn };
    return server ? thread : { ...options, ...thread, env: { ...options.env, ...turn.env } };
  };

  /** Gives `{ result, error, events }`, whether or not the turn fails. */
  const attempt = (turn = {}, onEvent) =>
    observe((listen) => (server?.runTurn ?? runCodexTurn)(complete(turn), listen), onEvent);

  /** Gives the result with its `events`. */
  async function run(turn, onEvent) {
    const { result, error, events } = await attempt(turn, onEvent);
    if (error) throw error;
    return { ...result, events };
  }

  /** Gives the error of a turn that must fail. */
  async function fail(turn, onEvent) {
    const { error, result } = await attempt(turn, onEvent);
    expect(result).toBeUndefined();
    return error;
  }

  const stream = (turn = {}) => (server?.streamTurn ?? streamCodexTurn)(complete(turn));
  return { gateway, home, options, server, attempt, run, fail, stream };
}

/** Each tool call in `events`, as `{ id, name, detail, args, result, text }`. */
export function callsOf(events) {
  const of = (type, id) => events.find((event) => event.type === type && event.toolCallId === id);
  return events
    .filter((event) => event.type === 'tool_call_start')
    .map(({ toolCallId: id, toolName: name, detail }) => {
      const { result } = of('tool_result', id);
      const text = result.content.map((block) => block.text ?? '').join('');
      return { id, name, detail, args: JSON.parse(of('tool_call_delta', id).delta), result, text };
    });
}

/** The files under `folder` that hold `text`. */
export function filesHolding(folder, text) {
  const holds = (path) => {
    try {
      return readFileSync(path).includes(text);
    } catch {
      return false; // Codex removed it meanwhile.
    }
  };
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter(holds);
}
