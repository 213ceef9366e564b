// The time limits that take the real Codex to try.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { startCodexServer } from 'codex-host';
import { createQuietHome, say, startGateway } from 'codex-host/testing';

import { inCappedHost } from '../../__test__/limits/capped.mjs';
import { codexPath } from '../../__test__/support/codex.mjs';
import { processesOf } from '../../__test__/support/processes.mjs';
import { startAccounts, storeChatGpt, storedTokens } from '../../__test__/truth/login.mjs';

/** Codex itself runs under the caps too. */
const CAPS = { memoryMiB: 2048 };

/** Several of them start at once. */
const lateMs = 10_000;

export const LIMITS_OF_CODEX = {
  "an executor's greeting": {
    limitMs: 60_000,
    lateMs,
    within: /^Done/,
    past: /^executor_unavailable: .*within a minute/,
    async attempt(ms, _, onEnd) {
      const { options } = await quietWorld(onEnd);
      return inCappedHost(CAPS, turn, { ...options, executor: executorAfter(`sleep ${ms / 1000 - 1}`) });
    },
  },
  "an executor's silence": {
    limitMs: 60_000,
    // It is asked every 15 seconds.
    lateMs: 15_000 + lateMs,
    within: /^Done/,
    past: /^executor_disconnected: .*did not answer for a minute/,
    async attempt(ms, _, onEnd) {
      const { options, home } = await quietWorld(onEnd, async () => {
        const pid = execServerIn(home);
        process.kill(pid, 'SIGSTOP');
        await sleep(ms, undefined, { ref: false });
        process.kill(pid, 'SIGCONT');
        return [say('Done.')];
      });
      return inCappedHost(CAPS, turn, { ...options, executor: executorAfter(':') });
    },
  },
  "the clearing up of an executor's machine": {
    limitMs: 5000,
    lateMs,
    within: /^waited for$/,
    past: /^left$/,
    async attempt(ms, _, onEnd) {
      const { options, home } = await quietWorld(onEnd);
      const server = await startCodexServer({ ...options, executor: executorAfter(':') });
      await server.openThread();
      const pid = execServerIn(home);
      let ending = 'left';
      process.kill(pid, 'SIGSTOP');
      const wake = setTimeout(() => {
        process.kill(pid, 'SIGCONT');
        ending = 'waited for';
      }, ms);
      await server.close();
      clearTimeout(wake);
      await untilEmpty(home);
      return ending;
    },
  },
  "the user's notify program": {
    limitMs: 30_000,
    lateMs,
    within: /^finished$/,
    past: /^killed$/,
    async attempt(ms, _, onEnd) {
      const notify = JSON.stringify(['sh', '-c', `sleep ${ms / 1000}; touch "$HOME/finished"`]);
      const { options, home } = await quietWorld(onEnd, undefined, (config) => `notify = ${notify}\n${config}`);
      await inCappedHost(CAPS, turn, options);
      return fateIn(home);
    },
  },
  "an MCP server's exit": {
    limitMs: 400,
    lateMs,
    within: /^finished$/,
    past: /^killed$/,
    async attempt(ms, _, onEnd) {
      const { options, home } = await quietWorld(onEnd);
      const slow = { command: process.execPath, args: ['-e', `(${serveAndLinger})(${ms})`] };
      const run = async (host, data) => {
        const server = await host.startCodexServer(data);
        await server.runTurn({ prompt: 'Go.' });
        await require('node:timers/promises').setTimeout(1500);
        await server.close();
      };
      await inCappedHost(CAPS, run, { ...options, mcpServers: { slow } });
      return fateIn(home);
    },
  },
  'the renewal of a ChatGPT login': {
    // Codex gives up by itself, before we would stop it.
    limitMs: 20_000,
    lateMs,
    within: /^Done\. refresh-1$/,
    past: /^Done\. refresh-0$/,
    async attempt(ms, _, onEnd) {
      const { codex } = await startAccounts(() => sleep(ms - 1000, undefined, { ref: false }), onEnd);
      const { options, home } = await quietWorld(onEnd, undefined, codex.editConfig);
      storeChatGpt(home, 60);
      const text = await inCappedHost(CAPS, turn, { ...options, env: { ...options.env, ...codex.env } });
      return `${text} ${storedTokens(home).refresh_token}`;
    },
  },
};

async function quietWorld(onEnd, replies = () => [say('Done.')], editConfig) {
  const gateway = await startGateway(replies);
  const home = await createQuietHome(gateway, editConfig);
  onEnd(() => Promise.all([gateway.close(), home.remove()]));
  return { home, options: { ...home.options, codexPath, model: 'gpt-5.5' } };
}

function executorAfter(script) {
  return { command: 'sh', args: ['-c', `${script}; exec "$0" exec-server --listen stdio`, codexPath] };
}

function turn(host, options) {
  return host.runCodexTurn({ ...options, prompt: 'Go.' }).then(
    ({ text }) => text,
    ({ code, message }) => `${code}: ${message}`,
  );
}

/** The pid of the binary, which npm's wrapper has started. */
function execServerIn(home) {
  return processesOf(home).find(({ argv }) => /^\S*codex exec-server/.test(argv)).pid;
}

/** An MCP server that takes `ms` to exit. */
function serveAndLinger(ms) {
  const hello = { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } };
  const finish = () => {
    require('node:fs').writeFileSync(`${process.env.HOME}/finished`, '');
    process.exit();
  };
  const linger = () => setTimeout(finish, ms);
  process.on('SIGTERM', linger);
  const lines = require('node:readline').createInterface(process.stdin);
  lines.on('close', linger).on('line', (line) => {
    const { id, method } = JSON.parse(line);
    const result = { initialize: hello, 'tools/list': { tools: [] } }[method] ?? {};
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
}

async function untilEmpty(home) {
  while (processesOf(home).length > 0) await sleep(200);
}

async function fateIn(home) {
  await untilEmpty(home);
  return existsSync(`${home.env.HOME}/finished`) ? 'finished' : 'killed';
}
