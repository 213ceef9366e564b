// The captures are the output of the real `codex exec --json` 0.177.4 on a scripted gateway.
import { readdirSync, readFileSync } from 'node:fs';

import { expect, test } from 'vitest';

import { attemptOn, standIn } from '../support/faults.mjs';

const folder = new URL('../captures/', import.meta.url);
const files = readdirSync(folder);
const read = (file) => (files.includes(file) ? readFileSync(new URL(file, folder), 'utf8') : '');

test.each([...new Set(files.map((file) => file.split('.')[0]))])('%s', async (name) => {
  const replay = async ({ write }, { stdout, stderr }) => {
    await write(stdout);
    process.stderr.write(stderr);
    process.exitCode = stdout.includes('turn.completed') ? 0 : 1;
  };
  const { events } = await attemptOn(
    standIn(replay, { stdout: read(`${name}.jsonl`), stderr: read(`${name}.stderr`) }),
  );

  const stable = (event) =>
    JSON.stringify(event)
      .replace(/call_[0-9a-f]{16}/, 'call')
      .replace(/(?<="retryAfterMs":)\d+/, '"<by the clock>"');
  expect(events.map(stable).join('\n')).toMatchSnapshot();
});
