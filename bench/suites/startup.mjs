// What it costs to load the package, and to run one turn from a shell.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { interleave, SCALE, TWICE_OR_FLOOR } from '../measure.mjs';
import { answered, codexPath, createStage, MODEL, rowOf, SDK, wholeEnv } from '../turns/stage.mjs';

const path = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));

function node(args, options) {
  const running = promisify(execFile)(process.execPath, args, { cwd: path('.'), ...options });
  running.child.stdin.end();
  return running.then(({ stdout }) => stdout);
}

function loading(source) {
  const script = `await import('node:os'); const start = performance.now(); ${source};
    console.log(JSON.stringify({ wall: performance.now() - start }))`;
  return async () => JSON.parse(await node(['--input-type=module', '-e', script]));
}

export default async function* () {
  const figures = await interleave({
    ours: loading(`(await import('codex-host')).stripManagedCodexProviderBlocks('')`),
    peer: loading(`await import('@openai/codex-sdk')`),
  });
  yield rowOf('Import and load the addon', figures, SDK, { ratio: 2 });

  const stage = await createStage();
  const home = await stage.home();
  const options = { cwd: home.cwd, env: wholeEnv(home), maxBuffer: Infinity };
  const exec = ['exec', '--skip-git-repo-check', '-m', MODEL];
  const bare = `require('node:child_process').spawn(process.argv[1], process.argv.slice(2), { stdio: 'inherit' })`;
  const command = (args) => async () => answered(await node([...args, `whole ${600 * SCALE}`], options));
  const contenders = {
    ours: command([path('dist/cli.js'), 'run', '--codex-path', codexPath, '--model', MODEL]),
    peer: command([path('node_modules/@openai/codex/bin/codex.js'), ...exec]),
    floor: command(['-e', bare, '--', codexPath, ...exec]),
  };
  yield rowOf('CLI: codex-host run', await interleave(contenders, { rounds: 21 }), "npm's codex exec", TWICE_OR_FLOOR);
  await stage.close();
}
