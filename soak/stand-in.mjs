// A `codex app-server` that does the work that a prompt names. `createStandIn` copies the function as text.

export function playServer({ require, serve, emit }) {
  const { spawn } = require('node:child_process');
  const threads = new Map();

  async function askBridge({ url, http_headers }, method, params) {
    const headers = {
      ...http_headers,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    };
    const body = { jsonrpc: '2.0', id: 1, method, params };
    const reply = fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
    // The bridge closes with its turn.
    await reply.then((response) => response.text()).catch(() => {});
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
      await askBridge(config.mcp_servers.host_tools, 'tools/call', { name: 'echo', arguments: { id } });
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

  /** As Codex does, it lists the host's tools before it answers. */
  async function openThread(id, { threadId = crypto.randomUUID(), config, modelProvider }) {
    threads.set(threadId, { config });
    const bridge = config.mcp_servers?.host_tools;
    if (bridge) await askBridge(bridge, 'tools/list');
    await emit({ id, result: { thread: { id: threadId }, modelProvider: modelProvider ?? 'gw' } });
  }

  serve(onTurn, ({ id, method, params }) => {
    if (method === 'turn/interrupt') threads.get(params.threadId)?.interrupt();
    if (method === 'thread/unsubscribe') threads.delete(params.threadId);
    return (method === 'thread/start' || method === 'thread/resume') && openThread(id, params);
  });
}
