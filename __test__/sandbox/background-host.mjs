// A host that runs one turn, says so, and keeps its thread open until it is killed.
import { startCodexServer } from 'codex-host';

const server = await startCodexServer(JSON.parse(process.argv[2]));
globalThis.thread = await server.openThread();
await globalThis.thread.runTurn({ prompt: 'Go.' });
process.on('message', () => {}).send('done');
