// A `codex app-server` that does the work that a prompt names. `createStandIn` copies the function as text.

export function playServer({ require, serve, emit }) {
  const { spawn } = require('node:child_process');
  const threads = new Map();

  async function callTool({ url, http_headers }, args) {
    const headers = {
      ...http_headers,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    };
    const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'echo', arguments: args } };
    await (await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) })).text();
  }

  const works = {
    async command(notify, { config }) {
      const item = { id: 'c', type: 'commandExecution', command: 'sleep 600' };
      const env = { ...process.env, ...config.shell_environment_policy.set };
      spawn('sleep', ['600'], { env, stdio: 'ignore', detached: true }).unref();
      await notify('item/started', { item });
      await notify('item/commandExecution/outputDelta', { itemId: 'c', delta: 'out' });
    },
    async tool(notify, { config }, id) {
      await notify('item/started', { item: { id: 't', type: 'mcpToolCall', server: 'host_tools', tool: 'echo' } });
      // The bridge closes with its turn.
      await callTool(config.mcp_servers.host_tools, { id }).catch(() => {});
    },
    async flood(notify) {
      const item = { id: 'r', type: 'reasoning', summary: ['0'.repeat(40_000)] };
      for (let count = 0; count < 96; count++) await notify('item/completed', { item });
    },
    async cut(notify) {
      await notify('item/agentMessage/delta', { itemId: 'half', delta: 'Half a' });
      await notify('error', { error: { message: 'Reconnecting... 1/5' }, willRetry: true });
    },
    async hang(notify, thread) {
      await works.command(notify, thread);
      await new Promise(() => {});
    },
  };

  async function onTurn(notify, { threadId, input }) {
    const [, work, id] = input[0].text.split(' ');
    const thread = threads.get(threadId);
    const interrupted = new Promise((resolve) => (thread.interrupt = resolve));
    await Promise.race([works[work]?.(notify, thread, id), interrupted]);
    await notify('item/completed', { item: { id: 'm', type: 'agentMessage', text: JSON.stringify({ id }) } });
  }

  serve(onTurn, ({ id, method, params }) => {
    if (method === 'turn/interrupt') threads.get(params.threadId)?.interrupt();
    if (method === 'thread/unsubscribe') threads.delete(params.threadId);
    if (method !== 'thread/start' && method !== 'thread/resume') return false;
    const thread = { id: params.threadId ?? crypto.randomUUID() };
    threads.set(thread.id, { config: params.config });
    return emit({ id, result: { thread, modelProvider: params.modelProvider ?? 'gw' } });
  });
}
