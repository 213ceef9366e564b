#!/usr/bin/env node
// The `codex-host` command.
import { version } from '../../package.json';
import { doctor } from './doctor.js';
import { UsageError } from './flags.js';
import { HELP } from './help.js';
import { run } from './run.js';
import { threads } from './threads.js';
import { err, out } from './terminal.js';

async function main([command, ...args]: string[]): Promise<number> {
  switch (command) {
    case 'doctor':
      return doctor(args);
    case 'run':
      return run(args);
    case 'threads':
      return threads(args);
    case 'help':
    case '--help':
    case '-h':
      out.write(HELP);
      return 0;
    case '--version':
    case '-V':
      out.write(`${version}\n`);
      return 0;
    case undefined:
      err.write(HELP);
      return 2;
    default:
      throw new UsageError('The command must be "doctor", "run" or "threads".');
  }
}

function complain(error: Error): number {
  err.write(`${err.paint('red', 'error:')} ${error.message}\n`);
  if (!(error instanceof UsageError)) return 1;
  err.write('Run "codex-host --help" for the usage.\n');
  return 2;
}

// Output that could not be written is no success.
process.on('exit', () => {
  if (!out.closed.aborted) return;
  const error = out.closed.reason as NodeJS.ErrnoException;
  if (error.code !== 'EPIPE') complain(error);
  process.exitCode ||= 1;
});

void main(process.argv.slice(2))
  .catch(complain)
  .then((status) => (process.exitCode = status));
