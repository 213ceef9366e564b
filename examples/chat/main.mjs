// A small web chat with Codex. `npm run chat` needs no account; `npm run chat -- FOLDER` uses your own Codex there.
import { resolve } from 'node:path';

import { startCodexServer } from 'codex-host';

import { Chat } from './chat.mjs';
import { serve } from './http.mjs';
import { startDemo } from './model.mjs';

const [folder] = process.argv.slice(2);
const demo = folder ? undefined : await startDemo();
const options = demo?.options ?? { cwd: resolve(folder) };
// Read-only, so that each change comes as a diff to approve.
const codex = await startCodexServer({ ...options, sandbox: 'read-only' });
const web = await serve(new Chat(codex, options.cwd));
console.log(`Open ${web.url}`);

async function stop() {
  web.close();
  await codex.close();
  await demo?.close();
}
process.once('SIGINT', stop).once('SIGTERM', stop);
