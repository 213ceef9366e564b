// `ai-sdk-provider-codex-cli` in app-server mode.
import { createCodexAppServer } from 'ai-sdk-provider-codex-cli';

import { answered, codexPath, MODEL, wholeEnv } from './stage.mjs';

export const AI_SDK = 'ai-sdk-provider';

export function providerOn(home) {
  const defaultSettings = {
    codexPath,
    cwd: home.cwd,
    env: wholeEnv(home),
    logger: false,
    approvalPolicy: 'never',
    sandboxPolicy: 'read-only',
  };
  return createCodexAppServer({ defaultSettings });
}

/** Its own model, without the `ai` package's layer on top. */
export function aiSdkOn(home) {
  const provider = providerOn(home);
  async function run(threadMode, text = 'Go.', configOverrides = undefined) {
    const message = { role: 'user', content: [{ type: 'text', text }] };
    // A model of its own, because one that has a persistent thread would resume it.
    const { stream } = await provider(MODEL).doStream({
      prompt: [message],
      providerOptions: { 'codex-app-server': { threadMode, configOverrides } },
    });
    let answer = '';
    for await (const part of stream) if (part.type === 'text-delta') answer += part.delta;
    answered(answer);
    return answer.length;
  }
  return { run, close: () => provider.close() };
}
