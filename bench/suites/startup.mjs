// What it costs to load the package, and to run one turn from a shell.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { interleave } from '../measure.mjs';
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
    yield rowOf(`${work}: wall`, pair, peer, { ratio: 2 });
    yield rowOf(`${work}: idle memory`, pair, peer, { ratio: 2 }, { key: 'memory', unit: 'MB' });
  }

  const stage = await createStage();
  const home = await stage.home();
  const options = { cwd: home.cwd, env: wholeEnv(home) };
  const command = await interleave({
    ours: async () =>
      answered(await node([path('dist/cli.js'), 'run', '--codex-path', codexPath, '--model', MODEL, 'Go.'], options)),
    peer: async () =>
      answered(
        await node(
          [path('node_modules/@openai/codex/bin/codex.js'), 'exec', '--skip-git-repo-check', '-m', MODEL, 'Go.'],
          options,
        ),
      ),
  });
  yield rowOf('CLI: codex-host run', command, "npm's codex exec", { ratio: 1 });
  await stage.close();
}
