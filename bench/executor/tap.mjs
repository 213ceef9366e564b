// `tap.mjs FILE COMMAND…` stands between Codex and an exec-server, and keeps in FILE how many round trips have
// followed one another. A request is one trip deeper than the deepest answer that had come before it.
import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [file, command, ...args] = process.argv.slice(2);
const server = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
const depths = new Map();
let deepest = 0;

createInterface(process.stdin)
  .on('line', (line) => {
    const { id, params } = JSON.parse(line);
    for (const key of [id, params?.processId]) depths.set(key, deepest + 1);
    server.stdin.write(`${line}\n`);
  })
  .on('close', () => server.stdin.end());

createInterface(server.stdout).on('line', (line) => {
  const { id, params } = JSON.parse(line);
  const depth = depths.get(id ?? params.processId);
  if (depth > deepest) writeFileSync(file, `${(deepest = depth)}`.padEnd(8), { flag: 'r+' });
  process.stdout.write(`${line}\n`);
});
