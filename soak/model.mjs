// The model behind the real Codex. It does the work that a prompt, `soak WORK ID`, names.
import { call, say, sendEvent, shell, startGateway, think } from 'codex-host/testing';

const FIRST_STEPS = {
  command: () => [think('Looking.'), shell('echo out; sleep 600 >/dev/null 2>&1 &', { login: false })],
  tool: (id) => [say('Asking.', 'commentary'), call('echo', { id }, { namespace: 'mcp__host_tools' })],
  hang: () => [shell('sleep 600', { login: false })],
};

export async function startModel() {
  const gateway = await startGateway(({ input }, _, response) => {
    gateway.requests.length = 0;
    const prompt = input.findLastIndex((item) => item.role === 'user' && item.content[0].text?.startsWith('soak '));
    const [, work, id] = input[prompt].content[0].text.split(' ');
    const hasActed = input.slice(prompt).some((item) => item.type?.endsWith('_output'));
    const answer = say(JSON.stringify({ id }), 'final_answer');

    if (!hasActed && work in FIRST_STEPS) return FIRST_STEPS[work](id);
    if (work === 'flood') return [say('word '.repeat(2000), 'commentary'), answer];
    if (work !== 'hang' && work !== 'cut') return [answer];
    sendEvent(response, 'response.output_item.added', { item: { ...answer, content: [] } });
    sendEvent(response, 'response.output_text.delta', { item_id: answer.id, delta: 'Half a' });
    if (work === 'cut') response.socket.end();
  });
  return gateway;
}
