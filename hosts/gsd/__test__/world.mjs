// A real host with this package installed, the real Codex, and a scripted gateway, all in a private home.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { describe } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { call, createQuietHome, say, startGateway } from 'codex-host/testing';

export const PACKAGE = fileURLToPath(new URL('..', import.meta.url));
export const MODEL = 'codex-reaper:gpt-5.5';
const NEIGHBOUR = join(PACKAGE, '__test__/neighbour.mjs');

export const PI = {
  name: 'Pi',
  bin: join(PACKAGE, 'node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js'),
  agentDir: '.pi/agent',
  rows: { shell: 'codex_shell', patch: 'codex_patch' },
  idle: 'agent_settled',
};
export const GSD = {
  name: 'GSD',
  bin: process.env.GSD_BIN && resolve(process.env.GSD_BIN),
  agentDir: '.gsd/agent',
  rows: { shell: 'bash', patch: 'edit' },
  idle: 'agent_end',
};

/** Declares the same tests for Pi and, if GSD_BIN is set, for GSD. */
export function inEachHost(declare, hosts = [PI, GSD]) {
  for (const host of hosts) describe(host.name, { skip: !host.bin && 'GSD_BIN is not set' }, () => declare(host));
}

/** The scripted model's call of a host tool. */
export const hostTool = (name, args) => call(name, args, { namespace: 'mcp__gsd_tools' });

export const textOf = ({ content }) =>
  typeof content === 'string' ? content : content.map((block) => block.text ?? '').join('');

/** What the model was told by its last tool call. */
export const lastOutput = ({ body }) =>
  JSON.stringify(body.input.findLast(({ type }) => type?.endsWith('_output')).output);

/** A model that takes the steps which are listed for its latest prompt, one in each reply, and then says "Done.". */
export function byPrompt(plans) {
  return ({ input }) => {
    const planOf = (item) => item.role === 'user' && Object.keys(plans).find((words) => textOf(item).endsWith(words));
    const isLatest = (item) => item.role === 'assistant' && textOf(item) === 'Done.';
    const turn = input.slice(input.findLastIndex(isLatest) + 1);
    const outputs = turn.flatMap(({ type, output }) => (type?.endsWith('_output') ? [output] : []));
    return [plans[turn.map(planOf).findLast(Boolean)]?.(outputs)[outputs.length] ?? say('Done.')];
  };
}

/** Another gateway, until the test ends. */
export async function serve(t, script, options) {
  const gateway = await startGateway(script, options);
  t.after(gateway.close);
  return gateway;
}

export const threadOf = ({ body }) => body.prompt_cache_key;

export async function until(condition) {
  const deadline = Date.now() + 120_000;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${condition}`);
    await sleep(20);
  }
}

export function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
}

/** `t.after` takes it down. `settings` is codex-reaper.json; `hostSettings` is the host's own settings.json. */
export async function createWorld(t, host, script, { settings, hostSettings, editConfig, env: extraEnv } = {}) {
  const gateway = await startGateway(script);
  const home = await createQuietHome(gateway, editConfig);
  const { cwd } = home;
  const agentDir = join(home.env.HOME, host.agentDir);
  const hookLog = join(home.root, 'hooks.jsonl');
  const env = {
    ...home.env,
    PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
    CODEX_HOST_ADDON: process.env.CODEX_HOST_ADDON,
    PI_OFFLINE: '1',
    GSD_RTK_DISABLED: '1',
    HOOK_LOG: hookLog,
    ...extraEnv,
  };
  put(
    join(env.HOME, '.gitconfig'),
    '[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n',
  );
  // Even offline, GSD asks the registry for updates unless it has just done so.
  put(join(env.HOME, '.gsd/.update-check'), { lastCheck: Date.now(), latestVersion: '0.0.0' });
  execFileSync('git', ['init', '-q'], { cwd, env });
  put(join(agentDir, 'settings.json'), {
    packages: [PACKAGE],
    extensions: [NEIGHBOUR],
    defaultProvider: 'codex-reaper',
    defaultModel: MODEL,
    retry: { baseDelayMs: 10 },
    ...hostSettings,
  });
  if (settings) put(join(agentDir, 'codex-reaper.json'), settings);

  const spawnOptions = { cwd, env };
  const runs = [];
  t.after(async () => {
    await Promise.all(runs.map((run) => run.stop()));
    await gateway.close();
    await home.remove();
  });
  const start = (...args) => runs[runs.push(new Run(host, args, spawnOptions)) - 1];
  const readLines = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : []);
  return {
    cwd,
    env,
    agentDir,
    gateway,
    home,
    start,
    spawnOptions,
    requests: gateway.requests,
    path: (name) => join(cwd, name),
    lines: (name) => readLines(resolve(cwd, name)),
    /** Lays the project out as GSD does, with `.gsd` a link into the user's home. */
    linkState(target = join(env.HOME, '.gsd/projects/abc123')) {
      mkdirSync(target, { recursive: true });
      symlinkSync(target, join(cwd, '.gsd'));
      return target;
    },
    /** The tool hooks that the neighbouring extension saw. */
    hooks: () => readLines(hookLog).map((line) => JSON.parse(line)),
    /** One prompt in JSON mode, to its end. */
    ask: (prompt, ...args) => start('--mode', 'json', ...args, '-p', prompt).finish(),
    rpc: (...args) => start('--mode', 'rpc', ...args),
  };
}

/** A running host, and what it has printed. */
class Run {
  stdout = [];
  stderr = '';
  #host;
  #child;
  #closed;
  #serial = 0;
  #answered = 0;

  constructor(host, args, options) {
    this.#host = host;
    this.#child = spawn(process.execPath, [host.bin, ...args], options);
    this.#closed = once(this.#child, 'close');
    createInterface(this.#child.stdout).on('line', (line) => this.stdout.push(line));
    this.#child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
  }

  get pid() {
    return this.#child.pid;
  }

  /** Throws if anything but JSON has reached stdout. */
  get events() {
    this.parsed ??= [];
    for (const line of this.stdout.slice(this.parsed.length)) this.parsed.push(JSON.parse(line));
    return this.parsed;
  }

  of(type) {
    return this.events.filter((event) => event.type === type);
  }

  get replies() {
    return this.of('message_end').flatMap(({ message }) => (message.role === 'assistant' ? [message] : []));
  }

  get answer() {
    return this.replies.at(-1)?.errorMessage ?? textOf(this.replies.at(-1) ?? { content: this.stderr });
  }

  /** The finished tool calls. */
  get tools() {
    return this.of('tool_execution_end').map(({ toolCallId, toolName, result, isError }) => {
      const { args } = this.of('tool_execution_start').find((start) => start.toolCallId === toolCallId);
      return { name: toolName, args, text: textOf(result), isError };
    });
  }

  get notices() {
    return this.of('extension_ui_request').flatMap(({ method, message }) => (method === 'notify' ? [message] : []));
  }

  get dialogs() {
    return this.of('extension_ui_request').filter(({ method }) => ['select', 'confirm', 'input'].includes(method));
  }

  get compactions() {
    return this.events.filter(({ type }) => type.endsWith('compaction_end'));
  }

  /** Answers the next dialog, and gives it. */
  async choose(value) {
    const dialog = await this.waitFor(() => this.dialogs[this.#answered]);
    this.#answered++;
    if (dialog.options && !dialog.options.includes(value)) throw new Error(`${value} is not in ${dialog.options}`);
    this.#child.stdin.write(`${JSON.stringify({ type: 'extension_ui_response', id: dialog.id, value })}\n`);
    return dialog;
  }

  /** GSD compacts after it has said that the prompt is done. */
  compacted() {
    return until(async () => !(await this.send('get_state')).isCompacting);
  }

  waitFor(condition) {
    return until(() => {
      const value = condition();
      if (!value && this.#child.exitCode !== null) throw new Error(`${this.#host.name} exited: ${this.stderr}`);
      return value;
    });
  }

  async send(type, fields) {
    const id = `request-${++this.#serial}`;
    this.#child.stdin.write(`${JSON.stringify({ id, type, ...fields })}\n`);
    const response = await this.waitFor(() => this.of('response').find((each) => each.id === id));
    if (!response.success) throw new Error(`${type}: ${response.error}`);
    return response.data;
  }

  /** Sends a prompt, does `meanwhile`, and gives the answer once the host is idle again. */
  async prompt(message, { images, meanwhile } = {}) {
    const before = this.of(this.#host.idle).length;
    await this.send('prompt', { message, images });
    await meanwhile?.();
    await this.waitFor(() => this.of(this.#host.idle).length > before);
    return this.answer;
  }

  async finish() {
    this.#child.stdin.end();
    [this.exitCode] = await this.#closed;
    return this;
  }

  async stop() {
    this.#child.kill();
    await this.#closed;
  }
}
