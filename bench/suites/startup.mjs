// What it costs to load the package, and to run one turn from a shell.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { interleave, TWICE_OR_FLOOR } from '../measure.mjs';
import { answered, codexPath, createStage, MODEL, rowOf, SDK, wholeEnv } from '../turns/stage.mjs';

const path = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));

function node(args, options) {
  const running = promisify(execFile)(process.execPath, args, { cwd: path('.'), ...options });
  running.child.stdin.end();
  return running.then(({ stdout }) => stdout);
}

function loading(source) {
  const script = `await import('node:os'); const [rss, start] = [process.memoryUsage.rss(), performance.now()]; ${source};
    console.log(JSON.stringify({ wall: performance.now() - start, memory: (process.memoryUsage.rss() - rss) / 1e6 }))`;
  return async () => JSON.parse(await node(['--input-type=module', '-e', script]));
}

export default async function* () {
  const figures = await interleave({
    imported: loading(`await import('codex-host')`),
    loaded: loading(`(await import('codex-host')).stripManagedCodexProviderBlocks('')`),
    [SDK]: loading(`await import('@openai/codex-sdk')`),
    'ai-sdk-provider': loading(`await import('ai-sdk-provider-codex-cli')`),
  });
  for (const [work, ours, peer] of [
    ['Import', 'imported', SDK],
    ['Import and load the addon', 'loaded', SDK],
    ['Import and load the addon', 'loaded', 'ai-sdk-provider'],
  ]) {
    const pair = { ours: figures[ours], peer: figures[peer] };
    // An import alone loads no addon, so it is not like for like.
    const target = ours === 'loaded' ? { ratio: 2 } : {};
    yield rowOf(`${work}: wall`, pair, peer, target);
    yield rowOf(`${work}: idle memory`, pair, peer, target, { key: 'memory', unit: 'MB' });
  }

  const stage = await createStage();
  const home = await stage.home();
  const options = { cwd: home.cwd, env: wholeEnv(home), maxBuffer: Infinity };
  const exec = ['exec', '--skip-git-repo-check', '-m', MODEL];
  const bare = `require('node:child_process').spawn(process.argv[1], process.argv.slice(2), { stdio: 'inherit' })`;
  for (const [answer, prompt] of [
    ['a short answer', 'Go.'],
    ['a 100 kB answer', 'whole 6250'],
    ['a 1 MB answer', 'whole 62500'],
  ]) {
    const command = (args) => async () => answered(await node([...args, prompt], options));
    const contenders = {
      ours: command([path('dist/cli.js'), 'run', '--codex-path', codexPath, '--model', MODEL]),
      peer: command([path('node_modules/@openai/codex/bin/codex.js'), ...exec]),
      floor: command(['-e', bare, '--', codexPath, ...exec]),
    };
    const figures = await interleave(contenders, { rounds: 31 });
    yield rowOf(`CLI: codex-host run, ${answer}`, figures, "npm's codex exec", TWICE_OR_FLOOR);
  }
  await stage.close();
}
