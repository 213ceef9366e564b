// `codex-host threads`: lists the stored threads, or shows one.
import { type CodexServer, startCodexServer, type ThreadFilter } from 'codex-host';

import { parse, providersOf, SHARED_FLAGS, UsageError } from './flags.js';
import { HELP } from './help.js';
import { err, harmless, out } from './terminal.js';
import { TurnView } from './view.js';

const FLAGS = {
  cwd: SHARED_FLAGS.cwd,
  'codex-path': SHARED_FLAGS['codex-path'],
  'codex-home': SHARED_FLAGS['codex-home'],
  gateway: SHARED_FLAGS.gateway,
  'key-env': SHARED_FLAGS['key-env'],
  providers: SHARED_FLAGS.providers,
  json: SHARED_FLAGS.json,
  help: SHARED_FLAGS.help,
  archived: { type: 'boolean' },
  search: { type: 'string' },
} as const;

const LONGEST_TITLE = 100;

export async function threads(args: string[]): Promise<number> {
  const { values, positionals } = parse({ args, options: FLAGS, allowPositionals: true });
  if (values.help) {
    out.write(HELP);
    return 0;
  }
  const [id, ...more] = positionals;
  const filter = { cwd: values.cwd, archived: values.archived, search: values.search };
  if (more.length > 0 || (id !== undefined && Object.values(filter).some((value) => value !== undefined))) {
    throw new UsageError('Give one thread to show, or filters for the list.');
  }
  const server = await startCodexServer({
    codexPath: values['codex-path'],
    codexHome: values['codex-home'],
    providers: providersOf(values),
  });
  try {
    await (id === undefined ? list(server, filter, values.json) : show(server, id, values.json));
  } finally {
    await server.close();
  }
  return 0;
}

async function list(server: CodexServer, filter: ThreadFilter, asJson = false): Promise<void> {
  let hasAny = false;
  for await (const thread of server.listThreads(filter)) {
    hasAny = true;
    const time = new Date(thread.updatedAt).toLocaleString('sv-SE').slice(0, 16);
    const title = harmless(thread.name ?? thread.preview).replace(/\s+/g, ' ');
    const row = `${thread.id}  ${time}  ${title.slice(0, LONGEST_TITLE)}`.slice(0, out.width);
    await out.send(`${asJson ? JSON.stringify(thread) : row}\n`);
    if (out.closed.aborted) return;
  }
  if (!hasAny && !asJson) err.write('No threads.\n');
}

async function show(server: CodexServer, id: string, asJson = false): Promise<void> {
  const thread = await server.readThread(id);
  if (asJson) return out.write(`${JSON.stringify(thread)}\n`);
  for (const { prompt, steers, events } of thread.turns) {
    for (const said of [prompt, ...steers].filter(Boolean)) out.write(`${out.paint('bold', `> ${harmless(said)}`)}\n`);
    const view = new TurnView('replay');
    for (const event of events) view.show(event);
  }
}
