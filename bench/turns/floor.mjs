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

  async function openThread({ ephemeral, config, threadId: resumed } = {}) {
    const [method, more] = resumed
      ? ['thread/resume', { threadId: resumed, excludeTurns: true }]
      : ['thread/start', { ephemeral }];
    const { id: threadId } = (await request(method, { cwd: home.cwd, model: MODEL, config, ...more })).thread;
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
    const thread = await openThread(options);
    await thread.runTurn(options);
    thread.close();
  }

  return { request, openThread, runTurn, close: () => (codex.stdin.end(), once(codex, 'exit')) };
}

/** `config` as `-c` arguments. Its values must be spelt alike in JSON and TOML. */
function settings(config, path = []) {
  if (config.constructor !== Object) return ['-c', `${path.join('.')}=${JSON.stringify(config)}`];
  return Object.entries(config).flatMap(([key, value]) => settings(value, [...path, key]));
}

export async function bareExec(home, { prompt, threadId, config = {} }) {
  const resume = threadId ? ['resume', threadId] : [];
  const args = ['exec', '--json', '--skip-git-repo-check', '-m', MODEL, ...settings(config), ...resume, '-'];
  const codex = spawn(codexPath, args, { cwd: home.cwd, env: wholeEnv(home), stdio: ['pipe', 'ignore', 'ignore'] });
  codex.stdin.end(prompt);
  assert.deepEqual(await once(codex, 'exit'), [0, null]);
}
