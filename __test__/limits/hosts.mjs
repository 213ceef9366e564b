// What capped hosts run, for the tests here and for the soak's slower ones. Each function is copied as text.

/** Posts `[prefix, unit, count, suffix]` as a tool's argument, or as a command for the guard. `#` in a unit counts up. */
export async function post(host, { text: [prefix, unit, count, suffix = ''], to }) {
  const seen = {};
  const execute = ({ command }) => String((seen.length = command.length));
  const guard = ({ writes }) => void Object.assign(seen, { writes: writes.length, last: writes.at(-1) });
  const tools = [{ name: 'measure', description: '', inputSchema: {}, execute }];
  const { url, token } = await host.startToolBridge({ tools, guard });

  const numbered = () => Array.from({ length: count }, (_, index) => unit.replaceAll('#', index)).join('');
  const input = { command: prefix + (unit.includes('#') ? numbered() : unit.repeat(count)) + suffix };
  const hook = { name: 'codex-host.guard', arguments: { tool_name: to, tool_input: input, cwd: '/w' } };
  const params = to ? hook : { name: 'measure', arguments: input };
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  // Not `fetch`, whose WebAssembly reserves more than the cap.
  const request = require('node:http').request(url, { method: 'POST', headers, agent: false }).end(body);
  const [response] = await require('node:events').once(request, 'response');
  const reply = await require('node:stream/consumers').text(response);
  return { status: response.statusCode, isBlocked: reply.includes('deny'), ...seen };
}

/** Merges a provider with a header of `bytes` into `original`, and restores that. */
export async function mergeInto(host, { codexHome, original = 'a = 1\n', bytes = 1 }) {
  const fs = require('node:fs');
  const path = `${codexHome}/config.toml`;
  fs.writeFileSync(path, original);
  const providers = { gw: { base_url: 'http://127.0.0.1:1', http_headers: { a: 'x'.repeat(bytes) } } };
  const env = { PAPERCLIP_CODEX_PROVIDERS: JSON.stringify({ providers }) };
  const { notes, cleanup } = await host.prepareCodexRuntimeConfig({ env, codexHome });
  const isMerged = fs.statSync(path).size > original.length + bytes;
  await cleanup();
  return { notes: notes.join(), isMerged, isRestored: fs.readFileSync(path, 'utf8') === original };
}

/** Probes the gateway at `url`, with a stand-in's `options`. */
export async function probe(host, { options, url }) {
  const providers = { providers: { gw: { base_url: `${url}/v1` } }, model_provider: 'gw' };
  const env = { NO_PROXY: '127.0.0.1' };
  const { checks } = await host.checkCodex({ ...options, providers, env, model: 'm', probe: true });
  return checks.find(({ id }) => id === 'gateway');
}

/** A stand-in that is enough for `probe`. */
export const tellVersion = ({ write }) => write('codex-cli 0.177.4\n');
