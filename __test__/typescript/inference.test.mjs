import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { expect, test } from 'vitest';

test("a wrong field of `output`, of a tool's arguments or of a union does not compile", async () => {
  const root = join(import.meta.dirname, '../..');
  const flags = '--noEmit --strict --skipLibCheck --module preserve --target esnext --lib esnext --types node';
  const args = ['node_modules/typescript/bin/tsc', ...flags.split(' '), join(import.meta.dirname, 'inference.ts')];
  const { code = 0, stdout } = await promisify(execFile)(process.execPath, args, { cwd: root }).catch((error) => error);
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
});
