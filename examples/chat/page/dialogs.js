// The dialogs for an approval and for a question. Each calls `answer` with what its handler returns.
import { diff, element } from './dom.js';

export function approvalDialog(request, answer) {
  const button = (label, decision, className = '') =>
    element('button', { className, onclick: () => answer(decision) }, label);
  const [title, ...body] = subjectOf(request);
  return element(
    'dialog',
    { oncancel: () => answer('decline') },
    element('h2', {}, title),
    request.reason && element('p', {}, request.reason),
    ...body,
    // The first button has the focus, so a stray Enter declines.
    element(
      'menu',
      {},
      button('Decline', 'decline'),
      button('Allow for this session', 'acceptForSession'),
      button('Allow', 'accept', 'primary'),
    ),
  );
}

function subjectOf(request) {
  const block = (text) => element('pre', {}, text);
  switch (request.kind) {
    case 'command':
      return ['Run this outside the sandbox?', block(request.command), element('p', {}, `In ${request.cwd}`)];
    case 'patch':
      return ['Make this change?', ...request.changes.map(diff)];
    case 'tool':
      return [`Call ${request.tool} of ${request.server}?`, block(JSON.stringify(request.input, null, 2))];
    case 'permissions': {
      const paths = ['read', 'write'].flatMap((access) => request[access].map((path) => `${access} ${path}`));
      return ['Grant these permissions?', block([...(request.network ? ['network'] : []), ...paths].join('\n'))];
    }
  }
}

export function questionDialog({ questions, mcp }, answer) {
  function onsubmit(event) {
    event.preventDefault();
    const given = new FormData(event.target);
    answer(Object.fromEntries(questions.map(({ id }) => [id, given.getAll(id).filter(Boolean)])));
  }
  const form = element(
    'form',
    { onsubmit },
    ...questions.map(fieldset),
    element(
      'menu',
      {},
      element('button', { type: 'button', onclick: () => answer({}) }, 'Skip'),
      element('button', { className: 'primary' }, 'Answer'),
    ),
  );
  return element(
    'dialog',
    { oncancel: () => answer({}) },
    element('h2', {}, mcp ? `${mcp.server} asks` : 'Codex asks'),
    mcp && element('p', {}, mcp.message, mcp.url && ` ${mcp.url}`),
    form,
  );
}

function fieldset({ id: name, question, options, allowsText, allowsSeveral, isSecret }) {
  const type = allowsSeveral ? 'checkbox' : 'radio';
  const choice = ({ label, description }) =>
    element('label', {}, element('input', { type, name, value: label }), label, element('small', {}, description));
  const placeholder = options.length > 0 ? 'Something else' : '';
  return element(
    'fieldset',
    {},
    element('legend', {}, question),
    ...options.map(choice),
    allowsText && element('input', { type: isSecret ? 'password' : 'text', name, placeholder, ariaLabel: question }),
  );
}
