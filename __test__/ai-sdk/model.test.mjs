// The real `ai` package on the real Codex. All tests share one provider, and so one server.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

import { context, SpanStatusCode } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import {
  convertToModelMessages,
  createProviderRegistry,
  generateText,
  Output,
  readUIMessageStream,
  stepCountIs,
  streamText,
  tool,
} from 'ai';
import { CodexError } from 'codex-host';
import { createCodex } from 'codex-host/ai-sdk';
import {
  call,
  code,
  createQuietHome,
  cutReply,
  patch,
  refuse,
  say,
  sendEvent,
  shell,
  startGateway,
  streamReply,
  think,
} from 'codex-host/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';

import { processesOf } from '../support/processes.mjs';
import { codexPath, providersOf } from '../support/world.mjs';

globalThis.AI_SDK_LOG_WARNINGS = false;

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

let replies = [];
const gateway = await startGateway((_body, index, response) => {
  const reply = replies[index];
  return typeof reply === 'function' ? reply(response) : reply;
});
const home = await createQuietHome(gateway);
const options = { ...home.options, codexPath, sandbox: 'danger-full-access' };
const guard = ({ input }) => ({ block: input.city === 'Atlantis', reason: 'No such city.' });
const codex = createCodex({ ...options, instructions: 'House rules.', guard });
const model = createProviderRegistry({ codex }).languageModel('codex:gpt-5.5');
afterAll(async () => {
  await codex.close();
  await Promise.all([gateway.close(), home.remove()]);
});

function script(...given) {
  gateway.requests.length = 0;
  replies = given;
}

const sent = () => gateway.requests.at(-1).body;

/** The last request's conversation, without Codex's own context. */
function conversation() {
  const lineOf = ({ role, content, name, arguments: args, output }) => {
    if (role) return `${role}: ${content.map((part) => part.text ?? '[image]').join('')}`;
    return name ? `call: ${name} ${args}` : `output: ${output}`;
  };
  const items = sent().input.filter((item) => item.role !== 'developer' && item.type !== 'additional_tools');
  return items.map(lineOf).filter((line) => !line.startsWith('user: <'));
}

const askWeather = (city) => call('weather', { city }, { namespace: 'mcp__host_tools' });

function weatherTool() {
  const asked = [];
  const execute = ({ city }) => (asked.push(city), { sky: `sun over ${city}` });
  return { asked, tools: { weather: tool({ inputSchema: z.object({ city: z.string() }), execute }) } };
}

test("generateText gives the final message, the reasoning, Codex's calls and all usage", async () => {
  script([think('Hmm.'), say('Let me look.'), shell('echo found')], [say('Done.')]);
  const result = await generateText({ model, system: 'Be brief.', prompt: 'Go.', reasoning: 'high' });

  expect(result.text).toBe('Done.');
  expect(result.reasoning.map((part) => part.text)).toEqual(['Hmm.', 'Let me look.']);
  expect(result.toolResults).toMatchObject([
    {
      toolName: 'Bash',
      input: { command: 'echo found' },
      providerExecuted: true,
      output: { details: { exitCode: 0 } },
    },
  ]);
  expect(result.usage).toMatchObject({
    inputTokens: 200,
    inputTokenDetails: { noCacheTokens: 120, cacheReadTokens: 80 },
    outputTokenDetails: { textTokens: 10, reasoningTokens: 4 },
  });
  expect([result.finishReason, result.warnings]).toEqual(['stop', []]);
  expect(sent()).toMatchObject({ model: 'gpt-5.5', reasoning: { effort: 'high' } });
  expect(JSON.stringify(sent().input)).toContain('House rules.\\n\\nBe brief.');
});

test('a chat comes back from its UI messages with its roles, images and calls', async () => {
  const image = { type: 'file', mediaType: 'image/png', url: `data:image/png;base64,${PIXEL}` };
  const chat = [{ role: 'user', parts: [{ type: 'text', text: 'First.' }, image] }];
  script([say('Let me look.'), shell('echo found')], [say('One.')], [say('Two.')]);
  const first = streamText({ model, messages: await convertToModelMessages(chat) });
  for await (const message of readUIMessageStream({ stream: first.toUIMessageStream() })) chat[1] = message;
  expect(await first.text).toBe('Let me look.\n\nOne.');
  expect(conversation()[0]).toMatch(/First.*\[image]|\[image].*First/);

  chat.push({ role: 'user', parts: [image] });
  const second = streamText({ model, messages: await convertToModelMessages(chat) });
  expect(await second.text).toBe('Two.');
  expect(conversation()).toEqual([
    'user: First.[image]',
    'assistant: Let me look.',
    'call: exec_command {"cmd":"echo found"}',
    expect.stringMatching(/^output: .*found/),
    'assistant: \n\nOne.',
    expect.stringMatching(/^user: .*\[image]/),
  ]);
});

test('a resumed thread is sent only what it does not have', async () => {
  script([say('One.')], [askWeather('Oslo')], [say('Two.')]);
  const first = await generateText({ model, prompt: 'First.' });
  const { threadId } = first.providerMetadata.codex;
  const second = await generateText({
    model,
    messages: [{ role: 'user', content: 'First.' }, ...first.response.messages, { role: 'user', content: 'Second.' }],
    tools: weatherTool().tools,
    stopWhen: stepCountIs(2),
    providerOptions: { codex: { threadId } },
  });
  expect([second.text, second.providerMetadata.codex.threadId]).toEqual(['Two.', threadId]);
  expect(conversation().filter((line) => /First|One|Second|sun/.test(line))).toEqual([
    'user: First.',
    'assistant: One.',
    'user: Second.',
    'output: {"sky":"sun over Oslo"}',
  ]);
  expect(JSON.stringify(sent().input)).not.toContain('<turn_aborted>');
});

test.each([
  ['gpt-5.5', generateText],
  ['gpt-6.3-astra', streamText],
])('on %s, the SDK runs its own tool once and the model gets the result', async (name, run) => {
  script([askWeather('Oslo')], [say('Sunny.')]);
  const { asked, tools } = weatherTool();
  const result = await run({ model: codex(name), prompt: 'Go.', tools, stopWhen: stepCountIs(5) });

  expect((await result.steps).map((step) => step.finishReason)).toEqual(['tool-calls', 'stop']);
  expect([await result.text, asked, (await result.totalUsage).inputTokens]).toEqual(['Sunny.', ['Oslo'], 200]);
  expect(conversation()).toEqual([
    'user: Go.',
    'call: weather {"city":"Oslo"}',
    'output: {"sky":"sun over Oslo"}',
    'user: Continue.',
  ]);
  expect(sent().input.find((item) => item.name === 'weather').namespace).toBe('mcp__host_tools');
  // It is offered as a function, and not to scripts.
  const offered = JSON.stringify(gateway.requests[0].body);
  expect(offered).toContain('"name":"weather"');
  expect(offered).not.toContain('mcp__host_tools__weather');
});

test.each([
  ['a gateway', {}],
  ['a provider that Codex asks by itself', { requires_openai_auth: true }],
])('on %s, every call of a reply runs in its step, however late it comes', async (_, settings) => {
  const own = await createQuietHome(gateway);
  await writeFile(join(own.codexHome, 'auth.json'), '{"OPENAI_API_KEY":"sk-login"}');
  const providers = { providers: { mine: { base_url: gateway.baseUrl, ...settings } }, model_provider: 'mine' };
  const provider = createCodex({ ...options, ...own.options, sandbox: options.sandbox, providers });
  onTestFinished(() => provider.close().then(own.remove));

  // A patch and a script wait for all the calls before them.
  const later = {
    'gpt-5.5': patch('*** Add File: gpt-5.5.txt\n+ran'),
    'gpt-6.3-astra': code('await tools.exec_command({ cmd: "sleep 0.1; echo ran > gpt-6.3-astra.txt" })'),
  };
  for (const [name, action] of Object.entries(later)) {
    script(async (response) => {
      sendEvent(response, 'response.output_item.done', { item: askWeather('Oslo') });
      await sleep(300);
      streamReply(response, [call('no_such_tool', {}), action, askWeather('Rome')]);
    });
    const { asked, tools } = weatherTool();
    const result = await generateText({ model: provider(name), prompt: 'Go.', tools });

    expect([result.finishReason, asked, gateway.requests.length]).toEqual(['tool-calls', ['Oslo', 'Rome'], 1]);
    expect(await readFile(join(own.cwd, `${name}.txt`), 'utf8')).toBe('ran\n');
    expect([result.usage.inputTokens, result.warnings]).toEqual([100, []]);
  }
});

test('a name with a hyphen comes back to the model as it knows it', async () => {
  script([call('get_weather', { city: 'Oslo' }, { namespace: 'mcp__my_tools' })], [say('Sunny.')]);
  const tools = { 'get-weather': weatherTool().tools.weather };
  const providerOptions = { codex: { toolNamespace: 'my-tools' } };
  await generateText({ model, prompt: 'Go.', tools, providerOptions, stopWhen: stepCountIs(2) });
  const calls = sent().input.filter(({ type }) => type === 'function_call');
  expect(calls).toMatchObject([{ name: 'get_weather', namespace: 'mcp__my_tools' }]);
});

test("each step is traced under its caller's span, and a call that is handed over is no error", async () => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  const exporter = new InMemorySpanExporter();
  const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer('test');
  const own = createCodex({ ...options, tracer, guard: () => tracer.startSpan('policy').end() });
  onTestFinished(() => own.close());

  for (const run of [generateText, streamText]) {
    exporter.reset();
    script([askWeather('Oslo')], [say('Sunny.')]);
    const settings = { model: own('gpt-5.5'), prompt: 'Go.', tools: weatherTool().tools, stopWhen: stepCountIs(2) };
    const [caller, result] = await tracer.startActiveSpan('caller', async (span) => [span, await run(settings)]);
    expect(await result.text).toBe('Sunny.');

    const { traceId, spanId } = caller.spanContext();
    const spans = exporter.getFinishedSpans();
    const turns = spans.filter((span) => span.name === 'invoke_agent codex');
    expect(turns.map((span) => span.parentSpanContext.spanId)).toEqual([spanId, spanId]);
    expect(spans.map(({ name }) => name)).toEqual(expect.arrayContaining(['policy', 'execute_tool weather']));
    expect(spans.filter((span) => span.spanContext().traceId !== traceId)).toEqual([]);
    expect(spans.map(({ status }) => status.code)).not.toContain(SpanStatusCode.ERROR);
  }
});

test('a call that the guard blocks never reaches the SDK', async () => {
  script([askWeather('Atlantis')], [say('Sorry.')]);
  const { asked, tools } = weatherTool();
  const result = await generateText({ model, prompt: 'Go.', tools });
  expect([result.text, asked]).toEqual(['Sorry.', []]);
  expect(result.content.map((part) => part.type)).toEqual(['tool-call', 'tool-error', 'text']);
});

test.each([generateText, streamText])('structured output is the final message alone: %$', async (run) => {
  script([say('Let me think.'), say('{"count":3,"note":null}')]);
  const output = Output.object({ schema: z.object({ count: z.number(), note: z.string().optional() }) });
  const result = await run({ model, prompt: 'Go.', output });
  expect(await result.output).toEqual({ count: 3 });
  expect(sent().text.format.schema.required).toEqual(['count', 'note']);
});

test('a message that was cut is not in the answer', async () => {
  script((response) => cutReply(response, [say('Wrong.')]), [say('Right.')]);
  const providerOptions = { codex: { providers: providersOf(gateway, { stream_max_retries: 1 }) } };
  expect((await generateText({ model, prompt: 'Go.', providerOptions })).text).toBe('Right.');
});

test('what cannot be honoured is a warning or an error', async () => {
  script([say('Done.')]);
  const settings = { temperature: 0, seed: 1, maxOutputTokens: 9, headers: { 'x-team': 'a' } };
  const { warnings } = await generateText({ model, prompt: 'Go.', ...settings });
  expect(warnings.map(({ feature }) => feature)).toEqual(Object.keys(settings));

  const misspelt = generateText({ model, prompt: 'Go.', providerOptions: { codex: { sandbx: 'read-only' } } });
  await expect(misspelt).rejects.toThrow(/sandbx/);
  const doubled = generateText({ model, prompt: 'Go.', providerOptions: { codex: { images: ['a.png'] } } });
  await expect(doubled).rejects.toThrow(/cannot set `images`/);
  const content = [{ type: 'file', mediaType: 'application/pdf', data: Buffer.from('%PDF') }];
  await expect(generateText({ model, messages: [{ role: 'user', content }] })).rejects.toThrow(/application\/pdf/);
});

test('a failure is a CodexError, and the SDK does not repeat the turn', async () => {
  const fail = (response) => refuse(response, 500);
  script(fail, fail);
  await expect(generateText({ model, prompt: 'Go.' })).rejects.toBeInstanceOf(CodexError);
  const errors = [];
  const streamed = streamText({ model, prompt: 'Go.', onError: ({ error }) => void errors.push(error) });
  expect(await streamed.finishReason).toBe('error');
  expect(errors).toMatchObject([{ name: 'CodexError', code: 'server_error' }]);
  expect(gateway.requests).toHaveLength(2);
});

test('an abort ends the model request, and is reported as one', async () => {
  const closed = [];
  const abortOn = (stop) => (response) => void (closed.push(once(response, 'close')), stop.abort());
  const [first, second] = [new AbortController(), new AbortController()];
  script(abortOn(first), abortOn(second));
  const generated = generateText({ model, prompt: 'Go.', abortSignal: first.signal });
  await expect(generated).rejects.toMatchObject({ name: 'AbortError' });
  const types = [];
  for await (const { type } of streamText({ model, prompt: 'Go.', abortSignal: second.signal }).fullStream) {
    types.push(type);
  }
  expect(types.at(-1)).toBe('abort');
  await Promise.all(closed);
});

test('close() fails a running call and the later ones', async () => {
  const own = createCodex(options);
  script(() => void own.close());
  for (let calls = 0; calls < 2; calls++) {
    await expect(generateText({ model: own('gpt-5.5'), prompt: 'Go.' })).rejects.toMatchObject({
      code: 'thread_closed',
    });
  }
});

test('a program that never answers a tool call nor calls close() exits, and leaves nothing', async () => {
  script([askWeather('Oslo')]);
  const own = await createQuietHome(gateway);
  onTestFinished(() => own.remove());
  const source = `
    import { generateText, jsonSchema } from 'ai';
    import { createCodex } from 'codex-host/ai-sdk';
    const model = createCodex(${JSON.stringify({ codexPath, cwd: own.cwd })})('gpt-5.5');
    const tools = { weather: { inputSchema: jsonSchema({ type: 'object' }) } };
    console.log((await generateText({ model, prompt: 'Go.', tools })).finishReason);`;
  const where = { cwd: import.meta.dirname, env: { ...process.env, ...own.env } };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', source], where);
  expect(stdout).toBe('tool-calls\n');
  await expect.poll(() => processesOf(own)).toEqual([]);
});
