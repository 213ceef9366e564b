// A Paperclip run: our adapter's `execute` beside the built-in one's and a bare `codex exec`, on one Codex and gateway.
// It needs Node 24, and what `npm run test:paperclip` installs and builds.
import assert from 'node:assert/strict';
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { quietConfig } from 'codex-host/testing';

import { SERVER_FOLDER } from '../../hosts/paperclip/__test__/harness/install.mjs';
import { interleave, TWICE_OR_FLOOR } from '../measure.mjs';
import { codexPath, MODEL, rowOf } from '../turns/stage.mjs';

const harness = new URL('../../hosts/paperclip/__test__/harness/', import.meta.url);
const BUILT_IN = join(SERVER_FOLDER, 'node_modules/@paperclipai/adapter-codex-local/dist/server/index.js');
const PEER = 'codex_local (CLI engine)';

const WORKLOADS = [
  { work: 'new session', rounds: 40 },
  { work: 'resumed session', rounds: 40, resume: true },
  { work: '20 commands with 2 MB of output', rounds: 20, commands: 20 },
  { work: '200 commands with 20 MB of output', rounds: 5, commands: 200 },
];

/** Codex alone, with the home, prompt, gateway and sandbox that our adapter gave it in `run`. Nobody reads its output. */
function floorOf(run, host, gateway, resume) {
  const [{ prompt, cwd }] = run.invocations;
  const provider = `{name="team",base_url="${gateway.baseUrl}",env_key="GW_PASS",request_max_retries=0,stream_max_retries=0}`;
  const args = ['exec', '--json', '--skip-git-repo-check', '-m', MODEL, '-s', 'danger-full-access'];
  args.push('-c', 'model_provider="team"', '-c', `model_providers.team=${provider}`);
  const env = { ...process.env, CODEX_HOME: host.agentHome, GW_PASS: 'key' };

  async function exec(more, stdout) {
    const codex = spawn(codexPath, [...args, ...more, '-'], { cwd, env, stdio: ['pipe', stdout, 'ignore'] });
    codex.stdin.end(prompt);
    const [printed, exit] = await Promise.all([codex.stdout?.toArray(), once(codex, 'exit')]);
    assert.deepEqual(exit, [0, null]);
    return printed?.join('');
  }

  // The first run, a warm-up, is read: it shows that the work is done, and gives a thread to resume.
  let session;
  return async () => {
    if (session) return void (await exec(session, 'ignore'));
    const printed = await exec([], 'pipe');
    assert.match(printed, /"text":"Done\."/);
    session = resume ? ['resume', JSON.parse(printed.split('\n', 1)[0]).thread_id] : [];
  };
}

export default async function* () {
  if (Number.parseInt(process.versions.node) < 24 || !existsSync(BUILT_IN)) {
    yield { work: 'Paperclip: SKIPPED. On Node 24, run `npm run test:paperclip` first' };
    return;
  }
  const { adapter, resuming, startHost } = await import(new URL('adapter.mjs', harness));
  const { gatewayEnv } = await import(new URL('world.mjs', harness));
  const builtIn = await import(pathToFileURL(BUILT_IN));

  for (const { work, rounds, resume, commands = 0 } of WORKLOADS) {
    const gatewayProcess = fork(new URL('gateway-process.mjs', harness), [commands], { execArgv: [] });
    const [gateway] = await once(gatewayProcess, 'message');
    const host = await startHost(undefined, () => quietConfig(gateway.url));
    // The built-in adapter does not start without a login.
    writeFileSync(join(host.home.codexHome, 'auth.json'), '{"OPENAI_API_KEY":"unused"}');
    const config = { engine: 'cli', dangerouslyBypassApprovalsAndSandbox: true, env: gatewayEnv(gateway, 'key') };

    function contender(execute) {
      let session;
      return async () => {
        // What Paperclip does with the log is not the adapter's work.
        const run = await host.run(config, { execute, onLog: async () => {}, ...session });
        assert.equal(run.summary, 'Done.', run.errorMessage);
        if (resume) session = resuming(run);
      };
    }

    try {
      const floor = floorOf(await host.run(config), host, gateway, resume);
      const contenders = { ours: contender(adapter.execute), peer: contender(builtIn.execute), floor };
      const figures = await interleave(contenders, { rounds, pauseMs: 30 });
      yield rowOf(`Paperclip run, ${work}: time`, figures, PEER, TWICE_OR_FLOOR);
      const adapters = { ...figures, floor: undefined };
      yield rowOf(`Paperclip run, ${work}: main-thread CPU`, adapters, PEER, { ratio: 2 }, { key: 'cpu' });
    } finally {
      gatewayProcess.disconnect();
      await host[Symbol.asyncDispose]();
    }
  }
}
