// A Paperclip run: the override's `execute` beside the built-in one's, on one Codex and gateway.
// It needs Node 24, and what `npm run test:paperclip` installs and builds.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { SERVER_FOLDER } from '../../hosts/paperclip/__test__/harness/install.mjs';
import { distantGateways } from '../distant/start.mjs';
import { interleave } from '../measure.mjs';
import { rowOf } from '../turns/stage.mjs';

const harness = new URL('../../hosts/paperclip/__test__/harness/', import.meta.url);
const PEER = 'codex_local (CLI engine)';

const WORKLOADS = [
  { work: 'a resumed session', rounds: 11, resume: true, target: { ratio: 2 } },
  { work: 'a new session', rounds: 11, target: { ratio: 2 } },
  { work: 'a resumed session, 100 ms away', rounds: 7, resume: true, isDistant: true, target: { ratio: 2 } },
  { work: '60 commands with 6 MB of output', rounds: 3, commands: 60 },
];

async function startNear(commands) {
  const process = fork(new URL('gateway-process.mjs', harness), [commands], { execArgv: [] });
  const [{ baseUrl }] = await once(process, 'message');
  return { process, baseUrl };
}

export default async function* () {
  if (Number.parseInt(process.versions.node) < 24 || !existsSync(join(SERVER_FOLDER, 'node_modules'))) {
    yield { work: 'Paperclip: SKIPPED. On Node 24, run `npm run test:paperclip` first' };
    return;
  }
  const { adapter, builtIn, resuming, startHost } = await import(new URL('adapter.mjs', harness));
  const { gatewayEnv } = await import(new URL('world.mjs', harness));

  for (const { work, rounds, resume, isDistant, commands = 0, target } of WORKLOADS) {
    const host = await startHost();
    const { root, codexHome } = host.home;
    const gateway = await (isDistant ? distantGateways(root)() : startNear(commands));
    // The built-in adapter does not start without a login.
    writeFileSync(join(codexHome, 'auth.json'), '{"OPENAI_API_KEY":"unused"}');
    const env = { ...gatewayEnv(gateway, 'key'), ...(isDistant && { CODEX_CA_CERTIFICATE: join(root, 'ca.pem') }) };
    const config = { engine: 'cli', dangerouslyBypassApprovalsAndSandbox: true, env };

    /** Each has a company, and so a Codex home, of its own. */
    function contender(companyId, execute) {
      const agent = { id: companyId, companyId, name: 'Ada' };
      let session;
      return async () => {
        // What Paperclip does with the log is not the adapter's work.
        const run = await host.run(config, { execute, agent, onLog: async () => {}, ...session });
        assert.ok(run.exitCode === 0 && run.summary, run.errorMessage);
        if (session) assert.equal(run.sessionId, session.runtime.sessionId);
        if (resume) session = resuming(run);
      };
    }

    try {
      const contenders = { ours: contender('ours', adapter.execute), peer: contender('peer', builtIn.execute) };
      const figures = await interleave(contenders, { rounds, warmups: 1, pauseMs: 250 });
      yield rowOf(`Paperclip run: ${work}`, figures, PEER, target);
    } finally {
      gateway.process.disconnect();
      await host[Symbol.asyncDispose]();
    }
  }
}
