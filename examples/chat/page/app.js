// The page: a list of threads, the turns of one, and a prompt.
import { approvalDialog, questionDialog } from './dialogs.js';
import { element } from './dom.js';
import { TurnView } from './turn.js';

const byId = (id) => document.getElementById(id);
const dialogs = new Map();
let threadId;
let views = [];
/** Set while a turn runs. */
let running;

/** Calls a route, and gives each line of its answer to `onMessage`. */
async function api(route, body, onMessage, signal) {
  const headers = { authorization: `Bearer ${location.hash.slice(1)}` };
  const response = await fetch(`/api/${route}`, { method: 'POST', headers, body: JSON.stringify(body), signal });
  if (!response.ok) throw new Error('Open the address that the command printed, with its token.');
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split('\n');
    rest = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.error) throw new Error(message.error);
      onMessage(message);
    }
  }
}

/** Runs what a person asked for, shows its failure, and brings the controls up to date. */
async function act(action) {
  byId('problem').textContent = '';
  try {
    await action();
    await api('list', {}, showThreads);
  } catch (error) {
    byId('problem').textContent = error.message;
  }
  showControls();
}

function showControls() {
  byId('send').hidden = Boolean(running);
  byId('stop').hidden = !running;
  byId('undo').disabled = Boolean(running) || !views.at(-1)?.turnId;
  document.querySelector('nav').inert = Boolean(running);
}

function showThreads(threads) {
  const entry = ({ id, name, preview }) => {
    const properties = { ariaCurrent: String(id === threadId), onclick: () => act(() => open(id)) };
    return element('li', {}, element('button', properties, name ?? preview));
  };
  byId('threads').replaceChildren(...threads.map(entry));
}

function addTurn(prompt, turnId) {
  const view = new TurnView(prompt, turnId);
  views.push(view);
  byId('turns').append(view.root);
  return view;
}

/** Without an id, the next prompt starts a thread. */
async function open(id) {
  let turns = [];
  if (id) await api('read', { threadId: id }, (thread) => (turns = thread.turns));
  threadId = id;
  views = [];
  byId('turns').replaceChildren();
  for (const turn of turns) {
    const view = addTurn(turn.prompt, turn.id);
    for (const event of turn.events) view.show(event);
  }
  views.at(-1)?.root.scrollIntoView(false);
}

function openDialog({ dialogId, kind, request }) {
  const answer = (given) => api('answer', { dialogId, answer: given });
  const dialog = (kind === 'approval' ? approvalDialog : questionDialog)(request, answer);
  dialogs.set(dialogId, dialog);
  document.body.appendChild(dialog).showModal();
}

function closeDialog(dialogId) {
  dialogs.get(dialogId).remove();
  dialogs.delete(dialogId);
}

async function send(prompt) {
  const view = addTurn(prompt);
  function follow({ event, result, dialog, closedDialog }) {
    if (event?.type === 'thread_started') threadId = event.threadId;
    if (event) view.show(event);
    if (result) view.conclude(result);
    if (dialog) openDialog(dialog);
    if (closedDialog) closeDialog(closedDialog);
    view.root.scrollIntoView(false);
  }
  running = new AbortController();
  showControls();
  try {
    await api('send', { threadId, prompt }, follow, running.signal);
  } catch (error) {
    if (!running.signal.aborted) throw error;
    await open(threadId);
  } finally {
    running = undefined;
    for (const dialogId of dialogs.keys()) closeDialog(dialogId);
  }
}

async function undo() {
  await api('undo', { threadId, turnId: views.at(-1).turnId });
  views.pop().root.remove();
}

byId('composer').onsubmit = (event) => {
  event.preventDefault();
  if (running) return;
  const prompt = byId('prompt').value;
  byId('prompt').value = '';
  void act(() => send(prompt));
};
byId('prompt').onkeydown = (event) => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId('composer').requestSubmit();
};
byId('new').onclick = () => act(() => open(undefined));
byId('stop').onclick = () => running?.abort();
byId('undo').onclick = () => act(undo);
await act(() => {});
