// A Paperclip run: our adapter's `execute` beside the built-in one's, on the same Codex and gateway.
// It needs Node 24, and what `npm run test:paperclip` installs and builds.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { say, shell } from 'codex-host/testing';

import { SERVER_FOLDER } from '../../hosts/paperclip/__test__/harness/install.mjs';
import { interleave } from '../measure.mjs';

const harness = new URL('../../hosts/paperclip/__test__/harness/', import.meta.url);
const BUILT_IN = join(SERVER_FOLDER, 'node_modules/@paperclipai/adapter-codex-local/dist/server/index.js');

const commands = () => Array.from({ length: 20 }, () => shell('seq 20000'));

export default async function* () {
  if (Number.parseInt(process.versions.node) < 24 || !existsSync(BUILT_IN)) {
    console.error('Skipped paperclip: on Node 24, run `npm run test:paperclip` first.');
    return;
  }
  const { resuming, startHost } = await import(new URL('adapter.mjs', harness));
  const { callThenAnswer, gatewayEnv } = await import(new URL('world.mjs', harness));
  const builtIn = await import(pathToFileURL(BUILT_IN));

  const answer = () => [say('Done.')];
  const workloads = [
    { work: 'new session', script: answer },
    { work: 'resumed session', script: answer, resume: true },
    { work: '20 commands with 2 MB of output', script: callThenAnswer(commands, answer) },
  ];
  for (const { work, script, resume } of workloads) {
    const host = await startHost(script);
    // The built-in adapter does not start without a login.
    writeFileSync(join(host.home.codexHome, 'auth.json'), '{"OPENAI_API_KEY":"unused"}');
    const config = { engine: 'cli', dangerouslyBypassApprovalsAndSandbox: true, env: gatewayEnv(host.gateway, 'key') };

    function contender(execute) {
      let session;
      return async () => {
        const run = await host.run(config, { execute, ...session });
        if (run.summary !== 'Done.') throw new Error(run.errorMessage);
        if (resume) session = resuming(run);
        host.gateway.requests.length = 0;
      };
    }

    try {
      const { ours, peer } = await interleave({ ours: contender(), peer: contender(builtIn.execute) });
      // Most of a run is Codex's own work, which the second figure leaves out. It includes the scripted gateway's.
      for (const [figure, label] of Object.entries({ wall: 'time', cpu: 'main-thread CPU' })) {
        const rival = { name: 'codex_local (CLI engine)', value: peer[figure] };
        yield {
          work: `Paperclip run, ${work}: ${label}`,
          unit: 'ms',
          ours: ours[figure],
          peer: rival,
          target: { ratio: 2 },
        };
      }
    } finally {
      await host[Symbol.asyncDispose]();
    }
  }
}
