// The least that a client can do, which shows what Codex itself costs.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

import { answered, codexPath, MODEL, wholeEnv } from './stage.mjs';

export async function bareServer(home) {
  const args = ['app-server', '-c', 'thread_unload_delay_secs=0'];
  const codex = spawn(codexPath, args, { env: wholeEnv(home), stdio: ['pipe', 'pipe', 'ignore'] });
  const waiting = new Map();
  const next = (key) => new Promise((resolve) => waiting.set(key, resolve));
  createInterface(codex.stdout).on('line', (line) => {
    const { id, method, params, result } = JSON.parse(line);
    const key = id ?? `${method} ${params?.threadId}`;
    waiting.get(key)?.(result ?? params);
    waiting.delete(key);
  });
  let lastId = 0;
  const request = (method, params) => {
    codex.stdin.write(`${JSON.stringify({ id: ++lastId, method, params })}\n`);
    return next(lastId);
  };
  await request('initialize', { clientInfo: { name: 'floor', version: '0' } });

  async function openThread({ config } = {}) {
    const { id: threadId } = (await request('thread/start', { cwd: home.cwd, model: MODEL, config })).thread;
    return {
      async runTurn({ prompt }) {
        request('turn/start', { threadId, input: [{ type: 'text', text: prompt }] });
        const { turn } = await next(`turn/completed ${threadId}`);
        assert.equal(turn.status, 'completed');
        answered(turn.items.at(-1).text);
      },
      close: () => void request('thread/unsubscribe', { threadId }),
    };
  }

  async function runTurn(options) {
    const thread = await openThread();
    await thread.runTurn(options);
    thread.close();
  }

  return { request, openThread, runTurn, close: () => (codex.stdin.end(), once(codex, 'exit')) };
}
