// An empty project outside the repository, as a user has one.
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { npm, root } from '../../scripts/run.mjs';

export const codexPath = join(root, 'node_modules/@openai/codex/bin/codex.js');

/** This Node, and the one that `NODE_24` names. */
const NODES = new Set([process.execPath, process.env.NODE_24 ?? process.execPath]);

/** Gives the program's stdout, and rejects with all its output if it fails. */
export async function execute(cwd, [program, args], variables = {}) {
  const env = { ...process.env, CODEX_HOST_ADDON: undefined, ...variables };
  const { stdout } = await promisify(execFile)(program, args, { cwd, env, maxBuffer: Infinity }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

export function temporaryFolder(context) {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'codex host ')));
  context.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export async function projectWith(context, installArguments, variables) {
  const folder = temporaryFolder(context);
  writeFileSync(join(folder, 'package.json'), '{ "private": true }');
  await execute(folder, npm('install', ...installArguments), variables);
  return folder;
}

/** Runs real turns in the project, by `require` and by `import`, on each Node. */
export async function useEveryWay(context, folder, nodes = NODES) {
  cpSync(join(import.meta.dirname, 'user'), folder, { recursive: true });
  for (const node of nodes) {
    const version = (await execute(folder, [node, ['--version']])).trim();
    for (const entry of ['require.cjs', 'import.mjs']) {
      await context.test(`${entry} on Node ${version}`, () => execute(folder, [node, [entry, codexPath]]));
    }
  }
}
