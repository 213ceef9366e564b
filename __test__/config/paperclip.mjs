// Paperclip's own code, which its package does not export.
const server = new URL('../../node_modules/@paperclipai/adapter-codex-local/dist/server/', import.meta.url);

export const paperclip = await import(new URL('runtime-config.js', server).href);

const { writeManagedCodexMcpConfig } = await import(new URL('codex-home.js', server).href);

export const RUN_TOKEN = 'run-token';

/** What Paperclip does to config.toml straight after the merge. */
export function writeMcpBlock(codexHome, names = ['tools', 'more'], bearerToken = RUN_TOKEN) {
  const gateways = names.map((name) => ({ name, endpointPath: `/${name}`, bearerToken }));
  return writeManagedCodexMcpConfig({ codexHome, apiBaseUrl: 'http://paperclip.example', gateways });
}
