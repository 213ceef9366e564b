// `codex-host run`: one turn, shown as it happens.
import { fstatSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';

import { streamCodexTurn, type TurnEvent, type TurnOptions } from 'codex-host';

import { Dialogs } from './ask.js';
import { amount, milliseconds, parse, SHARED_FLAGS, sharedOptions, UsageError } from './flags.js';
import { HELP } from './help.js';
import { err, out } from './terminal.js';
import { TurnView } from './view.js';

const FLAGS = {
  ...SHARED_FLAGS,
  effort: { type: 'string' },
  image: { type: 'string', short: 'i', multiple: true },
  resume: { type: 'string', short: 'r' },
  'output-schema': { type: 'string' },
  'no-ask': { type: 'boolean' },
  ephemeral: { type: 'boolean' },
  'context-window': { type: 'string' },
  'budget-usd': { type: 'string' },
  'budget-tokens': { type: 'string' },
  'budget-requests': { type: 'string' },
  timeout: { type: 'string' },
  'idle-timeout': { type: 'string' },
  'soft-timeout': { type: 'string' },
} as const;

/** How long a cancelled run may take to end by itself. Codex never outlives this process. */
const LAST_CHANCE_MS = 5000;

export async function run(args: string[]): Promise<number> {
  const { values, positionals } = parse({ args, options: FLAGS, allowPositionals: true });
  if (values.help) {
    out.write(HELP);
    return 0;
  }
  const options: TurnOptions = {
    ...sharedOptions(values),
    reasoningEffort: values.effort,
    images: values.image,
    outputSchema: readSchema(values['output-schema']),
    threadId: values.resume,
    ephemeral: values.ephemeral,
    models: modelsOf(values.model, amount('--context-window', values['context-window'])),
    budget: {
      usd: amount('--budget-usd', values['budget-usd'], { isWhole: false }),
      tokens: amount('--budget-tokens', values['budget-tokens']),
      requests: amount('--budget-requests', values['budget-requests']),
    },
    timeouts: {
      hardMs: milliseconds('--timeout', values.timeout),
      idleMs: milliseconds('--idle-timeout', values['idle-timeout']),
      softMs: milliseconds('--soft-timeout', values['soft-timeout']),
    },
    prompt: await readPrompt(positionals),
  };
  const view = values.json ? undefined : new TurnView(values.ephemeral ? 'ephemeral' : 'stored');
  const hasOwnPolicy = values.config?.some((setting) => /^approval_policy\s*=/.test(setting));
  const mayAsk = !values['no-ask'] && !hasOwnPolicy && options.transport !== 'exec';
  const dialogs = view && mayAsk && isatty(0) && err.isTerminal ? new Dialogs(() => view.makeRoom()) : undefined;
  const signal = interruption();
  process.once('SIGINT', () => view?.interrupted());
  let last: TurnEvent | undefined;
  const stream = streamCodexTurn({ ...options, ...dialogs?.handlers, signal });
  for await (const event of stream) {
    last = event;
    // The model's text has the shape that strict mode needs, and only `output` has the schema's.
    const output = event.type === 'completion' ? (await stream.result).output : undefined;
    if (output !== undefined) view?.replaceAnswer(JSON.stringify(output));
    if (dialogs) await dialogs.idle;
    if (view) view.show(event);
    else await out.send(`${JSON.stringify({ ...event, output })}\n`);
  }
  if (last?.type !== 'completion') return 1;
  return last.stopReason === 'stop' ? 0 : Number(signal.reason ?? 1);
}

function modelsOf(model: string | undefined, contextWindow: number | undefined): TurnOptions['models'] {
  if (contextWindow === undefined) return undefined;
  if (model === undefined) throw new UsageError('--context-window needs --model.');
  return { [model]: { contextWindow } };
}

function readSchema(path: string | undefined): object | undefined {
  if (path === undefined) return undefined;
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(path))) as object;
  } catch (error) {
    throw new UsageError(`--output-schema must name a JSON file, and ${path} is none: ${(error as Error).message}`);
  }
}

/** Stdin is read only when asked for: one that is inherited and never closed would hang the run. */
async function readPrompt(positionals: string[]): Promise<string> {
  const words = positionals.filter((word) => word !== '-');
  const parts = [words.join(' ')];
  if (positionals.includes('-') || (words.length === 0 && !isatty(0))) {
    parts.push(await text(process.stdin));
  } else if (fstatSync(0).isFIFO() || fstatSync(0).isFile()) {
    err.write(`${err.paint('dim', 'Stdin is not read. Add "-" to append it to the prompt.')}\n`);
  }
  const prompt = parts.filter((part) => part.trim()).join('\n\n');
  if (!prompt) throw new UsageError('Give a prompt, as an argument or on stdin.');
  return prompt;
}

/** Fires on Ctrl-C, on termination and when stdout's reader has gone. Its reason is the exit status. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = (status: number): void => {
    controller.abort(status);
    setTimeout(() => process.exit(status), LAST_CHANCE_MS).unref();
  };
  for (const name of ['SIGINT', 'SIGTERM'] as const) process.on(name, () => interrupt(128 + constants.signals[name]));
  out.closed.addEventListener('abort', () => interrupt(1));
  return controller.signal;
}
