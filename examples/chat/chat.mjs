// All that the chat asks of codex-host. Each method is a route, and `page` is the browser that called it.
import { randomUUID } from 'node:crypto';

const LISTED = 50;

export class Chat {
  #codex;
  #cwd;
  /** The threads that have been opened, as promises, by id. They stay open, and so keep "for this session". */
  #threads = new Map();
  /** The page that follows each running turn, by its thread's id. */
  #pages = new Map();
  /** How to answer each open dialog, by its id. */
  #dialogs = new Map();

  constructor(codex, cwd) {
    this.#codex = codex;
    this.#cwd = cwd;
  }

  async list(_, page) {
    const threads = [];
    for await (const thread of this.#codex.listThreads({ cwd: this.#cwd })) {
      if (threads.push(thread) === LISTED) break;
    }
    page.send(threads);
  }

  async read({ threadId }, page) {
    page.send(await this.#codex.readThread(threadId));
  }

  /** A page that stops or leaves cancels its turn. */
  async send({ threadId, prompt }, page) {
    const thread = await this.#open(threadId);
    if (this.#pages.has(thread.id)) throw new Error('This thread is busy.');
    this.#pages.set(thread.id, page);
    try {
      const stream = thread.streamTurn({ prompt, signal: page.signal });
      for await (const event of stream) page.send({ event });
      // A failure has been shown as the last event, and has a turn id too.
      const { turnId, costUsd } = await stream.result.catch((error) => error);
      page.send({ result: { turnId, costUsd } });
    } finally {
      this.#pages.delete(thread.id);
    }
  }

  answer({ dialogId, answer }) {
    this.#dialogs.get(dialogId)?.(answer);
  }

  async undo({ threadId, turnId }) {
    await (await this.#open(threadId)).revert(turnId);
  }

  async #open(threadId) {
    if (this.#threads.has(threadId)) return this.#threads.get(threadId);
    const opening = this.#codex.openThread({
      threadId,
      onApproval: (request, { signal }) => this.#ask('approval', request, signal),
      onQuestion: (request, { signal }) => this.#ask('question', request, signal),
    });
    if (threadId) this.#threads.set(threadId, opening);
    try {
      this.#threads.set((await opening).id, opening);
    } catch {
      this.#threads.delete(threadId);
    }
    return opening;
  }

  async #ask(kind, request, signal) {
    const page = this.#pages.get(request.threadId);
    const dialogId = randomUUID();
    page.send({ dialog: { dialogId, kind, request } });
    try {
      return await new Promise((resolve, reject) => {
        this.#dialogs.set(dialogId, resolve);
        signal.addEventListener('abort', () => reject(signal.reason));
      });
    } finally {
      this.#dialogs.delete(dialogId);
      page.send({ closedDialog: dialogId });
    }
  }
}
