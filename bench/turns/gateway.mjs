// The scripted gateway, in a process of its own so that its work is not counted as the host's.
// The prompt "deltas N" gets N deltas at once, "paced N" gets them 2 ms apart, and "whole N" gets their text alone.
// "call N" has the host's first tool repeat its text N times, and is answered only if that text comes back.
// "writes N" gets N commands that write a file, one after the other.
import { setTimeout as sleep } from 'node:timers/promises';

import { call, say, sendEvent, shell, startGateway, streamReply } from 'codex-host/testing';

const DELTA = 'sixteen letters ';

const gateway = await startGateway(async (body, _, response) => {
  gateway.requests.length = 0;
  const promptAt = body.input.findLastIndex(({ role }) => role === 'user');
  const prompt = body.input[promptAt].content[0].text;
  const [, kind, count = 1] = /(deltas|paced|whole|call|writes) (\d+)/.exec(prompt) ?? [];
  const outputs = body.input.slice(promptAt).flatMap(({ output }) => (output ? [JSON.stringify(output)] : []));
  if (kind === 'writes') return [outputs.length < count ? shell('echo done > out.txt') : say(DELTA)];
  if (outputs.length > 0) return [say(outputs[0].includes('ten bytes') ? DELTA : 'The tool failed.')];
  if (kind === 'call') return [call('tool_0', { text: 'ten bytes ', times: +count }, { namespace: 'mcp__host_tools' })];
  const message = say(DELTA.repeat(count));
  if (kind !== 'paced' && kind !== 'whole') return [message];
  sendEvent(response, 'response.output_item.added', { item: { ...message, content: [] } });
  for (let sent = 0; kind === 'paced' && sent < count; sent++) {
    sendEvent(response, 'response.output_text.delta', { delta: DELTA });
    await sleep(2);
  }
  sendEvent(response, 'response.output_item.done', { item: message });
  streamReply(response, []);
});
process.send(gateway.url);
process.on('disconnect', () => gateway.close());
