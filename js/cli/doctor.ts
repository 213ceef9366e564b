// `codex-host doctor`: the checks as a list.
import { type Check, checkCodex, type CheckReport } from 'codex-host';

import { inTermsOfFlags, parse, SHARED_FLAGS, sharedOptions } from './flags.js';
import { HELP } from './help.js';
import { harmless, out, wrap } from './terminal.js';

const MARKS = { pass: ['green', '✓'], warn: ['yellow', '!'], fail: ['red', '✗'] } as const;
const ID_WIDTH = 11;
const INDENT = ' '.repeat(2 + ID_WIDTH);

export async function doctor(args: string[]): Promise<number> {
  const { values } = parse({ args, options: { ...SHARED_FLAGS, probe: { type: 'boolean' } } as const });
  if (values.help) {
    out.write(HELP);
    return 0;
  }
  const report = await checkCodex({ ...sharedOptions(values), probe: values.probe });
  const text = values.json
    ? JSON.stringify(report, null, 2)
    : [...report.checks.map(row), '', verdict(report, values.probe)].join('\n');
  out.write(`${text}\n`);
  return report.ok ? 0 : 1;
}

function row({ id, status, message, instruction }: Check): string {
  const [colour, mark] = MARKS[status];
  const linesOf = (text: string): string[] => wrap(harmless(text), out.width - INDENT.length);
  const cure = instruction ? linesOf(`→ ${inTermsOfFlags(instruction)}`).map((line) => out.paint('cyan', line)) : [];
  return `${out.paint(colour, mark)} ${id.padEnd(ID_WIDTH)}${[...linesOf(message), ...cure].join(`\n${INDENT}`)}`;
}

function verdict({ ok, checks }: CheckReport, hasProbed = false): string {
  const count = (status: Check['status'], noun: string): string[] => {
    const { length } = checks.filter((check) => check.status === status);
    return length ? [`${length} ${noun}${length === 1 ? '' : 's'}`] : [];
  };
  const findings = [...count('fail', 'problem'), ...count('warn', 'warning')].join(', ');
  const summary = out.paint('bold', `Codex is ${ok ? 'ready' : 'not ready'}${findings && ` (${findings})`}.`);
  return ok && !hasProbed ? `${summary} Add --probe to test the gateway too.` : summary;
}
