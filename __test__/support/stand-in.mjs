// A stand-in `codex`, for the faults and loads that the real one cannot produce.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const THREAD_ID = '01a2d545-b529-74c2-881a-ec6c1bdb42f3';

/** What a stand-in's function is given. It runs in the stand-in's process. */
function kit(threadId) {
  const write = (bytes) => new Promise((resolve) => process.stdout.write(bytes, resolve));
  const emit = (event) => write(`${JSON.stringify(event)}\n`);
  const item = (fields, stage = 'completed') => emit({ type: `item.${stage}`, item: { id: 'item_0', ...fields } });
  return {
    require,
    threadId,
    write,
    emit,
    item,
    begin: () => emit({ type: 'thread.started', thread_id: threadId }),
    say: (text) => item({ type: 'agent_message', text }),
    end: (usage) => emit({ type: 'turn.completed', usage }),
    sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
    /** Plays `codex app-server`. `onTurn(notify, params)` plays one turn; `onMessage` may take any message over. */
    serve(onTurn, onMessage = () => false) {
      require('node:readline')
        .createInterface(process.stdin)
        .on('line', async (line) => {
          const message = JSON.parse(line);
          const { id, method, params } = message;
          if (onMessage(message) || id === undefined || !method) return;
          const thread = { id: method === 'thread/resume' ? params.threadId : crypto.randomUUID() };
          const turn = { id: crypto.randomUUID(), status: 'completed' };
          emit({ id, result: { thread, turn, modelProvider: params?.modelProvider ?? 'openai' } });
          const notify = (name, fields) =>
            emit({ method: name, params: { threadId: params.threadId, turnId: turn.id, ...fields } });
          if (method === 'thread/unsubscribe') notify('thread/closed');
          if (method !== 'turn/start') return;
          notify('turn/started', { turn });
          await onTurn(notify, params);
          notify('turn/completed', { turn });
        });
    },
  };
}

/** Writes a program that runs `main(kit, data)`. `main` is copied as text, so it can use nothing around it. */
export function createStandIn(main, data) {
  const folder = mkdtempSync(join(tmpdir(), 'stand-in-'));
  const codexPath = join(folder, 'codex');
  const source = `#!${process.execPath}\n(${main})((${kit})('${THREAD_ID}'), ${JSON.stringify(data)});\n`;
  writeFileSync(codexPath, source, { mode: 0o755 });
  const options = { codexPath, codexHome: folder, cwd: folder, prompt: 'Go.' };
  return { options, remove: () => rmSync(folder, { recursive: true, force: true }) };
}
