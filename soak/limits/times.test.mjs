// Each time limit, against something that takes a little less and something that never ends.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';

import { say, streamReply } from 'codex-host/testing';

import { inCappedHost } from '../../__test__/limits/capped.mjs';
import { mergeInto, probe, tellVersion } from '../../__test__/limits/hosts.mjs';
import { LIMITS_OF_CODEX } from './real-codex.mjs';
import { tryLimits } from './timed.mjs';

const LIMITS = {
  'the start of a server': {
    limitMs: 60_000,
    within: /^started$/,
    past: /within a minute/,
    attempt(ms, standIn) {
      const options = standIn(({ sleep, serve }, delay) => sleep(delay).then(() => serve()), ms);
      return inCappedHost(
        {},
        (host, data) => host.startCodexServer({ ...data, prompt: undefined }).then(() => 'started', String),
        options,
      );
    },
  },
  'the start of a thread': {
    limitMs: 300_000,
    within: /^opened$/,
    past: /five minutes/,
    attempt(ms, standIn) {
      const delayThread = ({ sleep, serve, emit }, delay) => {
        const opened = (id) => emit({ id, result: { thread: { id: 'thread' }, modelProvider: 'openai' } });
        serve(undefined, ({ id, method }) => method === 'thread/start' && sleep(delay).then(() => opened(id)));
      };
      async function open(host, data) {
        const server = await host.startCodexServer({ ...data, prompt: undefined });
        return server.openThread().then(() => 'opened', String);
      }
      return inCappedHost({}, open, standIn(delayThread, ms));
    },
  },
  "the wait for another process's merge": {
    limitMs: 60_000,
    within: /^Merged/,
    past: /locked for a minute/,
    async attempt(ms, standIn, onEnd) {
      const { codexHome } = standIn(() => {});
      const holder = spawn('flock', ['--no-fork', codexHome, 'sh', '-c', `echo; exec sleep ${ms / 1000}`]);
      onEnd(() => holder.kill());
      await once(holder.stdout, 'data');
      return inCappedHost({}, mergeInto, { codexHome }).then(({ notes }) => notes, String);
    },
  },
  "the guard's answer": {
    limitMs: 30_000,
    within: /^\{\}$/,
    past: /deny.*within 30 s/,
    attempt: (ms) => inCappedHost({}, askGuard, ms),
  },
  "Codex's stop after an abort, on a server": {
    limitMs: 30_000,
    within: /^cancel, then the same process$/,
    past: /^cancel, then .*stopped answering/,
    attempt: (ms, standIn) => inCappedHost({}, abortOnServer, standIn(stopSlowly, ms)),
  },
  'a Codex command': {
    limitMs: 10_000,
    within: /^\[\]$/,
    past: /within 10 seconds/,
    attempt(ms, standIn) {
      const options = standIn(({ sleep, write }, delay) => sleep(delay).then(() => write('{"models":[]}')), ms);
      return inCappedHost(
        {},
        (host, data) => host.listCodexModels({ ...data, prompt: undefined }).then(JSON.stringify, String),
        options,
      );
    },
  },
  'the gateway probe': {
    limitMs: 2500,
    within: /streams a reply/,
    past: /did not start to answer in time/,
    async attempt(ms, standIn, onEnd) {
      const gateway = createServer((_, response) => setTimeout(() => streamReply(response, [say('OK')]), ms).unref());
      await once(gateway.listen(0, '127.0.0.1'), 'listening');
      onEnd(() => gateway.close());
      const url = `http://127.0.0.1:${gateway.address().port}`;
      return (await inCappedHost({}, probe, { options: standIn(tellVersion), url })).message;
    },
  },
  "Codex's exit after its turn": {
    limitMs: 2000,
    within: /^stop, exited$/,
    past: /^stop, stopped$/,
    attempt: (ms, standIn) => exitOf(standIn(exitSlowly, { ms, isAborted: false }), false),
  },
  "Codex's stop after an abort, on exec": {
    limitMs: 1000,
    within: /^cancel, exited$/,
    past: /^cancel, stopped$/,
    attempt: (ms, standIn) => exitOf(standIn(exitSlowly, { ms, isAborted: true }), true),
  },
  'a stuck onEvent after an abort': {
    limitMs: 1000,
    within: /^cancel, waited for$/,
    past: /^cancel, left$/,
    attempt(ms, standIn) {
      const options = standIn(({ begin, sleep }) => begin().then(() => sleep(600_000)));
      return inCappedHost({}, abortAndStall, { options, ms });
    },
  },
};

async function askGuard(host, ms) {
  const guard = () => require('node:timers/promises').setTimeout(ms, undefined, { ref: false });
  const { url, token } = await host.startToolBridge({ tools: [], guard });
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  const action = { tool_name: 'Bash', tool_input: { command: 'true' }, cwd: '/w' };
  const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'codex-host.guard', arguments: action } };
  const request = require('node:http').request(url, { method: 'POST', headers, agent: false });
  const [response] = await require('node:events').once(request.end(JSON.stringify(call)), 'response');
  return (await require('node:stream/consumers').json(response)).result.content[0].text;
}

/** Every turn lasts `ms` longer than the first interrupt. */
function stopSlowly({ serve, sleep }, ms) {
  let interrupt;
  const interrupted = new Promise((resolve) => (interrupt = resolve)).then(() => sleep(ms));
  serve(
    async (notify) => {
      await notify('warning', { message: 'Working.' });
      await interrupted;
      await notify('item/completed', { item: { id: 'm', type: 'agentMessage', text: 'Done.' } });
    },
    ({ method }) => method === 'turn/interrupt' && interrupt(),
  );
}

async function abortOnServer(host, options) {
  const server = await host.startCodexServer({ ...options, prompt: undefined });
  const controller = new AbortController();
  const other = server.runTurn(options).then(() => 'the same process', String);
  const abort = ({ type }) => type === 'notice' && controller.abort();
  const { stopReason } = await server.runTurn({ ...options, signal: controller.signal }, abort);
  return `${stopReason}, then ${await other}`;
}

async function exitSlowly({ require, begin, say, end, sleep }, { ms, isAborted }) {
  if (isAborted) for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => {});
  await begin();
  if (!isAborted) await say('Done.').then(() => end());
  await sleep(ms);
  require('node:fs').writeFileSync(`${process.env.CODEX_HOME}/exited`, '');
}

async function exitOf(options, isAborted) {
  async function run(host, data) {
    const controller = new AbortController();
    const listen = () => data.isAborted && controller.abort();
    return (await host.runCodexTurn({ ...data.options, transport: 'exec', signal: controller.signal }, listen))
      .stopReason;
  }
  const stopReason = await inCappedHost({}, run, { options, isAborted });
  return `${stopReason}, ${existsSync(`${options.codexHome}/exited`) ? 'exited' : 'stopped'}`;
}

async function abortAndStall(host, { options, ms }) {
  const controller = new AbortController();
  let listener = 'left';
  const { stopReason } = await host.runCodexTurn(
    { ...options, transport: 'exec', signal: controller.signal },
    async () => {
      if (controller.signal.aborted) return;
      controller.abort();
      await require('node:timers/promises').setTimeout(ms, undefined, { ref: false });
      listener = 'waited for';
    },
  );
  return `${stopReason}, ${listener}`;
}

tryLimits({ ...LIMITS, ...LIMITS_OF_CODEX });
