// Shows one turn. A live turn and a stored one have the same events, so this serves both.
import { diff, element } from './dom.js';

export class TurnView {
  root = element('article');
  /** Known at once for a stored turn, and at its end for a live one. */
  turnId;
  /** The paragraph that is being streamed, by its kind. */
  #open = {};
  #calls = new Map();
  #footer = element('footer');

  constructor(prompt, turnId) {
    this.turnId = turnId;
    if (prompt) this.#add('p', 'prompt', prompt);
  }

  show(event) {
    switch (event.type) {
      case 'text_delta':
        return (this.#open.text ??= this.#add('p', 'text')).append(event.text);
      case 'text_end':
        if (event.abandoned) this.#open.text?.remove();
        return void delete this.#open.text;
      case 'thinking_delta':
        return (this.#open.thinking ??= this.#add('p', 'thinking')).append(event.thinking);
      case 'thinking_end':
        return void delete this.#open.thinking;
      case 'tool_call_start': {
        const heading = event.toolName === 'Bash' ? `$ ${event.detail}` : event.toolName;
        const call = this.#add('section', 'call', element('header', {}, heading), element('pre'));
        return void this.#calls.set(event.toolCallId, call);
      }
      case 'tool_output_delta':
        return this.#calls.get(event.toolCallId).lastChild.append(event.delta);
      case 'tool_result':
        return this.#endCall(this.#calls.get(event.toolCallId), event.result);
      case 'compaction':
        return void this.#add('p', 'notice', 'The earlier turns were summarised.');
      case 'notice':
        return void this.#add('p', 'notice', event.message);
      case 'error':
        return void this.#add('p', 'failure', event.message);
      case 'completion': {
        const { inputTokens, outputTokens } = event.usage;
        this.#footer.append(event.stopReason === 'cancel' ? 'Stopped · ' : '', `${inputTokens + outputTokens} tokens`);
        return this.root.append(this.#footer);
      }
    }
  }

  conclude({ turnId, costUsd }) {
    this.turnId = turnId;
    if (costUsd !== undefined) this.#footer.append(` · $${costUsd.toFixed(4)}`);
  }

  #endCall(call, { content, isError, details }) {
    call.classList.toggle('failed', isError);
    if (details?.changes && !isError) call.lastChild.replaceWith(...details.changes.map(diff));
    else call.lastChild.textContent = content.map((block) => block.text ?? `[${block.type}]`).join('\n');
  }

  #add(tag, className, ...children) {
    return this.root.appendChild(element(tag, { className }, ...children));
  }
}
