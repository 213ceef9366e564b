// `codex-host/ai-sdk`: Codex as a language model of the Vercel AI SDK.
import type { LanguageModel } from 'ai' with { 'resolution-mode': 'import' };
import { CodexError, type CodexServer, type ServerOptions, startCodexServer } from 'codex-host';

import { generate, stream } from './model.js';

/** A model for `generateText`, `streamText` and the SDK's agents. */
export type CodexModel = Extract<LanguageModel, { specificationVersion: 'v4' }>;

/** Gives the model of that name. All of them share one warm server. */
export interface CodexProvider extends AsyncDisposable {
  (model: string): CodexModel;
  /** These four are for the SDK's provider registry. */
  specificationVersion: 'v4';
  languageModel(model: string): CodexModel;
  embeddingModel(model: string): never;
  imageModel(model: string): never;
  /** Fails running calls and stops Codex. An idle provider does not keep Node alive. */
  close(): Promise<void>;
}

/** Codex starts with the first call. `options` are the defaults of every call. */
export function createCodex(options: ServerOptions = {}): CodexProvider {
  let starting: Promise<CodexServer> | undefined;
  let isClosed = false;

  async function server(): Promise<CodexServer> {
    if (isClosed) {
      const message = 'This provider has been closed. Call createCodex again.';
      throw new CodexError(message, { category: 'session', code: 'thread_closed' });
    }
    starting ??= startCodexServer(options).catch((error: unknown) => {
      // The next call tries again.
      starting = undefined;
      throw error;
    });
    return starting;
  }

  async function close(): Promise<void> {
    isClosed = true;
    const started = await starting?.catch(() => undefined);
    await started?.close();
  }

  const modelOf = (model: string): CodexModel => ({
    specificationVersion: 'v4',
    provider: 'codex',
    modelId: model,
    supportedUrls: {},
    doGenerate: (call) => generate(server, { ...options, model }, call),
    doStream: (call) => stream(server, { ...options, model }, call),
  });
  return Object.assign(modelOf, {
    specificationVersion: 'v4' as const,
    languageModel: modelOf,
    embeddingModel: refuseModel,
    imageModel: refuseModel,
    close,
    [Symbol.asyncDispose]: close,
  });
}

function refuseModel(model: string): never {
  throw new TypeError(`Codex is only a language model. Take "${model}" from another provider`);
}
