// Uses each part of the package that differs between systems, with the real Codex. It throws if one fails.
const assert = require('node:assert/strict');
const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

async function guardedTurn({ call, say, shell, startGateway }, runTurn, options, name) {
  const add = call('add', { a: 2, b: 3 }, { namespace: 'mcp__host_tools' });
  const commands = [[shell(`echo made > ${name}`)], [shell('echo made > forbidden')]];
  const gateway = await startGateway([[add], ...commands, [say('Done.')]]);
  const results = [];
  const turn = {
    ...options,
    sandbox: 'danger-full-access',
    providers: { providers: { own: { base_url: gateway.baseUrl, env_key: 'OWN_KEY' } }, model_provider: 'own' },
    env: { ...options.env, OWN_KEY: 'key-of-this-turn' },
    tools: [{ name: 'add', description: 'Adds.', inputSchema: { type: 'object' }, execute: ({ a, b }) => `${a + b}` }],
    guard: ({ input }) => ({ block: JSON.stringify(input).includes('forbidden') }),
  };
  const { text } = await runTurn(turn, (event) => event.type === 'tool_result' && results.push(event.result));
  await gateway.close();

  assert.equal(text, 'Done.');
  assert.equal(results[0].content[0].text, '5');
  assert.equal(gateway.requests[0].headers.authorization, 'Bearer key-of-this-turn');
  assert.ok(existsSync(join(options.cwd, name)));
  assert.ok(!existsSync(join(options.cwd, 'forbidden')));
}

/** The sandbox lets a command write in the workspace alone, and the guard reads this system's shell. */
async function sandboxedTurn({ say, shell, startGateway }, runTurn, options, name) {
  const [inside, outside, guarded] = [`${name}.txt`, join('..', `${name}.txt`), `${name}.lock`];
  const gateway = await startGateway([
    ...[inside, outside, guarded].map((path) => [shell(`echo made > ${path}`)]),
    [say('Done.')],
  ]);
  const seen = [];
  const { text } = await runTurn({
    ...options,
    sandbox: 'workspace-write',
    providers: { providers: { own: { base_url: gateway.baseUrl } }, model_provider: 'own' },
    guard({ writes }) {
      seen.push(...writes);
      return { block: writes.some((path) => path.endsWith('.lock')) };
    },
  });
  await gateway.close();

  const paths = [inside, outside, guarded].map((path) => join(options.cwd, path));
  const outputs = gateway.requests.at(-1).body.input.flatMap((item) => item.output ?? []);
  assert.equal(text, 'Done.');
  assert.deepEqual(seen, paths);
  assert.deepEqual(paths.map(existsSync), [true, false, false], outputs.join('\n'));
}

/** On Windows, Codex has no sandbox until one is chosen. This one needs no setup by an administrator. */
function withSandbox(config) {
  return process.platform === 'win32' ? `${config}\n[windows]\nsandbox = "unelevated"\n` : config;
}

/** The adapter finds the core by the package's own name. */
async function askModel({ createCodex, say, startGateway }, options) {
  const gateway = await startGateway([[say('Done.')]]);
  const providers = { providers: { own: { base_url: gateway.baseUrl } }, model_provider: 'own' };
  const codex = createCodex({ ...options, providers, prompt: undefined });
  const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Go.' }] }];
  const { content } = await codex('gpt-5.5').doGenerate({ prompt });
  await Promise.all([codex.close(), gateway.close()]);
  assert.deepEqual(content, [{ type: 'text', text: 'Done.' }]);
}

async function mergeAndRestore({ prepareCodexRuntimeConfig }, codexHome) {
  const config = () => readFileSync(join(codexHome, 'config.toml'), 'utf8');
  const before = config();
  const providers = { providers: { merged: { name: 'merged', base_url: 'http://127.0.0.1:9/v1' } } };
  const env = { PAPERCLIP_CODEX_PROVIDERS: JSON.stringify(providers) };
  const { cleanup } = await prepareCodexRuntimeConfig({ env, codexHome });
  assert.match(config(), /model_providers\.merged/);
  await cleanup();
  assert.equal(config(), before);
}

module.exports = async function work(api) {
  const stop = new AbortController();
  const silent = await api.startGateway(() => stop.abort());
  const home = await api.createQuietHome(silent, withSandbox);
  const options = { ...home.options, codexPath: process.argv[2], model: 'gpt-5.5', prompt: 'Go.' };

  await guardedTurn(api, api.runCodexTurn, options, 'by-default');
  await guardedTurn(api, api.runCodexTurn, { ...options, transport: 'exec' }, 'by-exec');
  await sandboxedTurn(api, api.runCodexTurn, options, 'alone');
  const server = await api.startCodexServer({ ...options, prompt: undefined });
  await guardedTurn(api, server.runTurn, options, 'by-server');
  await sandboxedTurn(api, server.runTurn, options, 'on-server');
  await server.close();
  await askModel(api, options);
  assert.equal((await api.runCodexTurn({ ...options, signal: stop.signal })).stopReason, 'cancel');
  await assert.rejects(api.runCodexTurn({ ...options, codexPath: join(home.cwd, 'nothing') }), api.CodexError);
  await mergeAndRestore(api, home.codexHome);

  await silent.close();
  await home.remove();
};
