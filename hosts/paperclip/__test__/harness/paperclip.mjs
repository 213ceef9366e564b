// The real Paperclip server on its embedded Postgres, offline, with a quiet Codex home as its user's.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { createQuietHome, say, startGateway } from 'codex-host/testing';

import { INSTALLED_PACKAGE, SERVER_FOLDER } from './install.mjs';
import { freePort, PATH, until } from './world.mjs';

const ENTRY = join(SERVER_FOLDER, 'node_modules/@paperclipai/server/dist/index.js');
const UNFINISHED = ['queued', 'running', 'scheduled_retry'];

/** Starts the server and founds a company. `stray` gets what goes to the user's own provider. */
export async function startPaperclip() {
  const stray = await startGateway([[say('This is the wrong gateway.')]]);
  const home = await createQuietHome(stray);
  const instance = join(home.root, 'paperclip', 'instances', 'default');
  const database = await configure(instance);
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const logPath = join(home.root, 'server.log');
  const env = {
    ...home.env,
    PATH,
    HOST: '127.0.0.1',
    PORT: port,
    PAPERCLIP_HOME: join(home.root, 'paperclip'),
    PAPERCLIP_AGENT_JWT_SECRET: 'the-servers-signing-secret',
    PAPERCLIP_MIGRATION_AUTO_APPLY: 'true',
    PAPERCLIP_TELEMETRY_DISABLED: '1',
    PAPERCLIP_ANNOUNCEMENTS_ENABLED: 'false',
    PAPERCLIP_UPDATE_CHECK: '0',
  };
  let server, exited;

  async function boot() {
    const log = openSync(logPath, 'a');
    server = spawn(process.execPath, [ENTRY], { cwd: home.cwd, env, stdio: ['ignore', log, log] });
    exited = once(server, 'exit');
    closeSync(log);
    const isUp = () => api('GET', '/companies').catch(() => server.exitCode !== null);
    await until('Paperclip to start', isUp, 300_000);
  }

  /** Gives the exit code. */
  async function shutDown() {
    server.kill('SIGTERM');
    const force = setTimeout(() => server.kill('SIGKILL'), 60_000);
    const [code] = await exited.finally(() => clearTimeout(force));
    return code;
  }

  async function api(method, path, body) {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(`${url}/api${path}`, { method, headers, body: body && JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }

  async function stop() {
    await shutDown();
    await Promise.all([stray.close(), home.remove()]);
    rmSync(database, { recursive: true, force: true });
  }

  try {
    await boot();
    const company = await api('POST', '/companies', { name: 'Acme' });
    const companyFolder = join(instance, 'companies', company.id);
    return { url, env, home, stray, company, companyFolder, api, boot, shutDown, stop, ...actions(api, company) };
  } catch (cause) {
    const tail = readFileSync(logPath, 'utf8').slice(-4000);
    await stop();
    throw new Error(`Paperclip did not start:\n${tail}`, { cause });
  }
}

/** Gives Postgres a port of its own, and a folder that it can reach. */
async function configure(instance) {
  const database = mkdtempSync(join(SERVER_FOLDER, 'db-'));
  if (process.getuid() === 0) execFileSync('chown', ['postgres:', database]);
  const config = {
    $meta: { version: 1, updatedAt: new Date().toISOString(), source: 'configure' },
    database: { embeddedPostgresDataDir: database, embeddedPostgresPort: await freePort(), backup: { enabled: false } },
    logging: { mode: 'file' },
    server: {},
    telemetry: { enabled: false },
  };
  mkdirSync(instance, { recursive: true });
  writeFileSync(join(instance, 'config.json'), JSON.stringify(config));
  return database;
}

/** What an operator does. */
function actions(api, company) {
  const runsOf = (agent) => api('GET', `/companies/${company.id}/heartbeat-runs?agentId=${agent.id}`);
  const wake = (agent) => api('POST', `/agents/${agent.id}/heartbeat/invoke`, {});
  const finished = ({ id }) =>
    until(`run ${id} to end`, async () => {
      const run = await api('GET', `/heartbeat-runs/${id}`);
      return !UNFINISHED.includes(run.status) && run;
    });
  /** Paperclip books a run and stores its session after it has marked it as ended. */
  const settled = async (started) => {
    const run = await finished(started);
    await until('the agent to rest', async () => (await api('GET', `/agents/${run.agentId}`)).status !== 'running');
    return run;
  };
  return {
    install: (packageName = INSTALLED_PACKAGE) => api('POST', '/adapters/install', { packageName, isLocalPath: true }),
    uninstall: () => api('DELETE', '/adapters/codex_local'),
    runsOf,
    settled,
    wake,
    finished,
    run: async (agent) => settled(await wake(agent)),
    hire: (name, adapterConfig, rest = {}) =>
      api('POST', `/companies/${company.id}/agents`, {
        name,
        adapterType: 'codex_local',
        adapterConfig: { model: 'gpt-5.5', ...adapterConfig },
        ...rest,
      }),
    /** Gives the issue and the run that its assignment starts. */
    async assign(agent, title, rest = {}) {
      const issue = await api('POST', `/companies/${company.id}/issues`, {
        title,
        status: 'todo',
        assigneeAgentId: agent.id,
        ...rest,
      });
      return { issue, run: await until('a run', async () => (await runsOf(agent)).at(-1)) };
    },
    /** Gives what makes an agent run there. */
    async addEnvironment(driver, config) {
      await api('PATCH', '/instance/settings/experimental', { enableEnvironments: true });
      const { id } = await api('POST', `/companies/${company.id}/environments`, { name: randomUUID(), driver, config });
      return { defaultEnvironmentId: id };
    },
    /** Closes an issue, and waits for the runs that Paperclip had started to follow it up. */
    async close(agent, issue) {
      await api('PATCH', `/issues/${issue.id}`, { status: 'done' });
      await Promise.all((await runsOf(agent)).map(settled));
    },
    /** Gives the run that a person's comment starts. */
    async comment(agent, issue, body) {
      const earlier = (await runsOf(agent)).length;
      await api('POST', `/issues/${issue.id}/comments`, { body });
      return until('a run', async () => (await runsOf(agent)).toReversed()[earlier]);
    },
    async logOf({ id }) {
      const { content } = await api('GET', `/heartbeat-runs/${id}/log`);
      return content
        .split('\n')
        .map((line) => line && JSON.parse(line).chunk)
        .join('');
    },
    eventsOf: ({ id }) => api('GET', `/heartbeat-runs/${id}/events`),
  };
}
