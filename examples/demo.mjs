// The real Codex does a small task. Its model is a script on loopback, so no account is needed.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';

import { runCodexTurn } from 'codex-host';
import { call, createQuietHome, patch, say, shell, startGateway } from 'codex-host/testing';

const gateway = await startGateway([
  [say('I will ask the host who to greet.', 'commentary'), call('current_user', {}, { namespace: 'mcp__host_tools' })],
  [patch("*** Add File: greet.mjs\n+console.log('Hello, Codex user!');")],
  [shell('echo done > LICENSE')],
  [shell('cat greet.mjs')],
  [say('I wrote greet.mjs. The host did not let me touch LICENSE.', 'final_answer')],
]);
const home = await createQuietHome(gateway);
const prompt = 'Write a script that greets the current user.';

let message = '';

function show(event) {
  if (event.type === 'text_delta') message += event.text;
  if (event.type === 'text_end') {
    console.log(`codex  ${message}`);
    message = '';
  }
  if (event.type === 'notice') console.log(`note   ${event.message}`);
  if (event.type === 'tool_call_start')
    console.log(`tool   ${event.toolName} ${event.detail?.replace(`${home.cwd}/`, '') ?? ''}`);
  if (event.type === 'tool_result' && event.toolName !== 'apply_patch') {
    console.log(`       ${event.result.isError ? '✗' : '→'} ${event.result.content[0].text.trim()}`);
  }
}

try {
  console.log(`you    ${prompt}`);
  const { usage } = await runCodexTurn(
    {
      ...home.options,
      prompt,
      model: 'gpt-5.5',
      // The commands above are all that will run, and a container may have no sandbox to offer.
      sandbox: 'danger-full-access',
      providers: { providers: { demo: { base_url: gateway.baseUrl } }, model_provider: 'demo' },
      tools: [
        {
          name: 'current_user',
          description: "The user's name.",
          inputSchema: { type: 'object' },
          execute: () => 'Codex user',
        },
      ],
      guard: ({ writes }) => ({
        block: writes.some((path) => path.endsWith('LICENSE')),
        reason: 'LICENSE is read-only.',
      }),
    },
    show,
  );
  console.log(`\ngreet.mjs is on disk: ${(await readFile(join(home.cwd, 'greet.mjs'), 'utf8')).trim()}`);
  console.log(`${gateway.requests.length} model requests, ${usage.inputTokens} tokens in, ${usage.outputTokens} out.`);
} finally {
  await Promise.all([gateway.close(), home.remove()]);
}

console.log(`
To use a real gateway:

  export GATEWAY_KEY=…
  export PAPERCLIP_CODEX_PROVIDERS='{"model_provider": "mine", "providers":
    {"mine": {"base_url": "https://gateway.example/v1", "env_key": "GATEWAY_KEY"}}}'
  node dist/cli.js run --model MODEL "${prompt}"

With "codex login" done, the last line is enough.`);
