// `npm run build [-- --debug]`: builds the addon for this machine, dist/ and index.d.ts.
// `CODEX_HOST_BUILD=debug` is that flag for a build that npm starts.
//
// It calls cargo itself: `napi build` compiles into a folder of its own, which `cargo test` cannot share.
import './install.mjs';

import { copyFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';

import { output, root, run } from './run.mjs';

function compile() {
  const isDebug = process.argv.includes('--debug') || process.env.CODEX_HOST_BUILD === 'debug';
  const profile = isDebug ? 'dev' : 'release';
  const report = output('cargo', [
    'build',
    '--locked',
    '--profile',
    profile,
    '--message-format=json-render-diagnostics',
  ]);
  const messages = report
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { filenames } = messages.findLast((message) => message.target?.name === 'codex_host_binding');
  return filenames.find((file) => /\.(so|dylib|dll)$/.test(file));
}

const library = compile();
const { parseTriple } = await import('@napi-rs/cli');
const { platformArchABI } = parseTriple(output('rustc', ['--print', 'host-tuple']).trim());
const addon = join(root, `codex-host.${platformArchABI}.node`);
// Writing over a library in place crashes the processes that have it loaded.
copyFileSync(library, `${addon}.new`);
renameSync(`${addon}.new`, addon);

run(process.execPath, ['node_modules/rolldown/bin/cli.mjs', '--config', '--logLevel', 'warn']);
