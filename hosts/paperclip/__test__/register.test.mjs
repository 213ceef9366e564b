// The second way in: Paperclip's own codex_local adapter, with codex-host merging its gateways.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

import { createQuietHome, say, shell, startGateway } from 'codex-host/testing';

import { INSTALLED_PACKAGE } from './harness/install.mjs';
import { startPaperclip } from './harness/paperclip.mjs';
import { startSshd } from './harness/sshd.mjs';
import { callThenAnswer, CODEX_BINARY, gatewayEnv, sent } from './harness/world.mjs';

const execArgv = ['--import', createRequire(`${INSTALLED_PACKAGE}/`).resolve('codex-host-paperclip/register')];

// The built-in merge edits by lines, and leaves Codex a file that defines `team` twice.
const INLINE_PROVIDER = '\n[model_providers]\nteam = { name = "old", base_url = "http://127.0.0.1:1/v1" }\n';

test('a run on an SSH target reaches its gateway, and the managed config.toml is restored', async (t) => {
  const paperclip = await startPaperclip({ execArgv });
  t.after(paperclip.stop);
  const { api, company, home } = paperclip;
  const managed = join(paperclip.companyFolder, 'codex-home');
  const original = readFileSync(join(home.codexHome, 'config.toml'), 'utf8') + INLINE_PROVIDER;
  writeFileSync(join(home.codexHome, 'config.toml'), original);
  writeFileSync(join(home.codexHome, 'auth.json'), '{"OPENAI_API_KEY":"unused"}');

  let merged;
  const look = () => {
    merged = readFileSync(join(managed, 'config.toml'), 'utf8');
    return [shell('echo "connection $SSH_CONNECTION"')];
  };
  await using gateway = await startGateway(callThenAnswer(look, () => [say('Done.')]));
  await using sshd = await startSshd(join(home.root, 'target'));
  await api('PATCH', '/instance/settings/experimental', { enableEnvironments: true });
  const target = { name: 'Target', driver: 'ssh', config: sshd.config };
  const environment = await api('POST', `/companies/${company.id}/environments`, target);
  const agent = await paperclip.hire(
    'Remote',
    { engine: 'cli', command: CODEX_BINARY, env: gatewayEnv(gateway, 'remote-key') },
    { adapterType: 'codex_local', defaultEnvironmentId: environment.id },
  );

  const run = await paperclip.run(agent);

  assert.equal(run.status, 'succeeded', `${run.error}\n${await paperclip.logOf(run)}`);
  assert.deepEqual(
    gateway.requests.map(({ headers }) => headers.authorization),
    ['Bearer remote-key', 'Bearer remote-key'],
  );
  assert.match(sent(gateway.requests[1]), new RegExp(`connection 127.0.0.1 \\d+ 127.0.0.1 ${sshd.config.port}`));
  assert.deepEqual(paperclip.stray.requests, []);
  assert.ok(merged.includes(gateway.baseUrl) && merged.includes('BEGIN PAPERCLIP MANAGED MCP'));
  assert.equal(readFileSync(join(managed, 'config.toml'), 'utf8'), original);
  assert.deepEqual(
    readdirSync(managed).filter((name) => name.includes('backup')),
    [],
  );
});

/** Runs `main.mjs` among `files` with the hook loaded. */
async function runWithHook(files) {
  await using home = await createQuietHome({ url: 'http://127.0.0.1:1' });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home.cwd, name)), { recursive: true });
    writeFileSync(join(home.cwd, name), content);
  }
  const { status, stderr } = spawnSync(process.execPath, [...execArgv, 'main.mjs'], {
    cwd: home.cwd,
    encoding: 'utf8',
  });
  return { status, stderr, ran: existsSync(join(home.cwd, 'ran')) };
}

const MAIN = 'import { writeFileSync } from "node:fs"; writeFileSync("ran", "");';

test('the server does not start if the replaced module has moved', async () => {
  const builtIn = 'node_modules/@paperclipai/adapter-codex-local';
  const outcome = await runWithHook({
    'main.mjs': `import "@paperclipai/adapter-codex-local/server"; ${MAIN}`,
    [`${builtIn}/package.json`]: '{"type":"module","exports":{"./server":"./index.js"}}',
    [`${builtIn}/index.js`]: 'export * from "./execute.js";',
    [`${builtIn}/execute.js`]: 'export * from "./providers.js";',
    [`${builtIn}/providers.js`]: '',
  });
  assert.partialDeepStrictEqual(outcome, { status: 1, ran: false });
  assert.match(outcome.stderr, /execute\.js does not import "\.\/runtime-config\.js".*Update codex-host-paperclip/);
});

test('the server does not start if it no longer uses the built-in adapter', async () => {
  const outcome = await runWithHook({
    'main.mjs': `import "./server/dist/adapters/registry.js"; ${MAIN}`,
    'server/dist/adapters/registry.js': '',
  });
  assert.partialDeepStrictEqual(outcome, { status: 1, ran: false });
  assert.match(outcome.stderr, /registry\.js does not import "@paperclipai\/adapter-codex-local\/server"/);
});

test('other programs that inherit the hook keep their own modules', async () => {
  const outcome = await runWithHook({
    'main.mjs': `import { own } from "./runtime-config.js"; ${MAIN}`,
    'runtime-config.js': 'export const own = true;',
  });
  assert.partialDeepStrictEqual(outcome, { status: 0, ran: true });
});
