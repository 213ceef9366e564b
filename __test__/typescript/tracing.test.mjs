// Spans, as the real OpenTelemetry SDK records them.
import { context, createTraceState, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { call, refuse, say, shell } from 'codex-host/testing';
import { beforeEach, expect, test } from 'vitest';

import { tool } from '../bridge/client.mjs';
import { createWorld, providersOf } from '../support/world.mjs';

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const exporter = new InMemorySpanExporter();
const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer('test');
beforeEach(() => exporter.reset());

const spans = (name = '') => exporter.getFinishedSpans().filter((span) => span.name.startsWith(name));
const idOf = (span) => span.spanContext().spanId;
const millisecondsOf = ([seconds, nanoseconds]) => seconds * 1e3 + nanoseconds / 1e6;

/** The names of the spans below `parent`, each with its own. */
function treeOf(parent) {
  const children = spans().filter((span) => span.parentSpanContext?.spanId === idOf(parent));
  return children.map((span) => [span.name, ...treeOf(span)]).sort();
}

const lookup = tool('lookup', async () => {
  await new Promise(setImmediate);
  tracer.startSpan('query').end();
  return 'PRIVATE result';
});
const lookUp = () => call('lookup', { term: 'PRIVATE term' }, { namespace: 'mcp__host_tools' });
const lookUpThenAnswer = ({ input }) => [input.some((item) => item.output) ? say('PRIVATE answer') : lookUp()];

test("16 turns at once are each one tree under their caller's span, and the gateway is told its parent", async () => {
  const guard = () => tracer.startSpan('policy').end();
  const { run, gateway } = await createWorld('server', lookUpThenAnswer, { tracer, tools: [lookup], guard });
  const ask = async (span) => ({ span, result: await run({ prompt: 'PRIVATE prompt' }) });
  const callers = await Promise.all(Array.from({ length: 16 }, () => tracer.startActiveSpan('caller', ask)));

  expect(spans()).toHaveLength(16 * 6);
  for (const { span, result } of callers) {
    expect(treeOf(span)).toEqual([
      ['invoke_agent codex', ['chat gpt-5.5'], ['chat gpt-5.5'], ['execute_tool lookup', ['query']], ['policy']],
    ]);
    const { traceId } = span.spanContext();
    const own = (name) => spans(name).filter((one) => one.spanContext().traceId === traceId);
    expect(own('invoke_agent')[0].attributes).toMatchObject({
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.conversation.id': result.threadId,
      'gen_ai.usage.input_tokens': 200,
      'codex_host.cost_usd': result.costUsd,
    });
    const { toolCallId } = result.events.find(({ type }) => type === 'tool_result');
    expect(own('execute_tool')[0].attributes['gen_ai.tool.call.id']).toBe(toolCallId);
    const requests = gateway.requests.filter(({ headers }) => headers['thread-id'] === result.threadId);
    const parents = own('chat').map((chat) => `00-${traceId}-${idOf(chat)}-01`);
    expect(requests.map(({ headers }) => headers.traceparent)).toEqual(parents);
  }
  expect(spans('chat')[0].kind).toBe(SpanKind.CLIENT);
  expect(spans('chat')[0].attributes).toMatchObject({
    'gen_ai.request.model': 'gpt-5.5',
    'gen_ai.usage.output_tokens': 7,
    'gen_ai.usage.cache_read.input_tokens': 40,
    'server.port': Number(new URL(gateway.url).port),
  });
  expect(JSON.stringify(spans().map(({ attributes }) => attributes))).not.toContain('PRIVATE');
});

test('on exec, traceContent adds the words without the key, and tracestate is passed on', async () => {
  const { run, gateway } = await createWorld('exec', lookUpThenAnswer, { env: { KEY: 'the-secret-key' } });
  const remote = {
    traceId: 'a'.repeat(32),
    spanId: 'b'.repeat(16),
    traceFlags: 1,
    traceState: createTraceState('a=b'),
  };
  const turn = { tracer, traceContent: true, tools: [lookup], providers: providersOf(gateway, { env_key: 'KEY' }) };
  await context.with(trace.setSpanContext(context.active(), remote), () =>
    run({ ...turn, prompt: 'Use the-secret-key' }),
  );

  const { attributes } = spans('invoke_agent')[0];
  const parts = [{ type: 'text', content: 'Use [redacted]' }];
  expect(JSON.parse(attributes['gen_ai.input.messages'])).toEqual([{ role: 'user', parts }]);
  expect(attributes['gen_ai.output.messages']).toContain('PRIVATE answer');
  expect(spans('execute_tool')[0].attributes).toMatchObject({
    'gen_ai.tool.call.arguments': '{"term":"PRIVATE term"}',
    'gen_ai.tool.call.result': 'PRIVATE result',
  });
  expect(gateway.requests[0].headers.tracestate).toBe('a=b');
});

test('failures are marked, a stream that is left ends its spans, and a tracer that records nothing does no harm', async () => {
  let reply = (_, index, response) => (index ? refuse(response, 400, { message: 'PRIVATE' }) : [shell('exit 3')]);
  const { server, run, fail, gateway } = await createWorld('server', (...request) => reply(...request));
  await fail({ tracer });
  expect(spans().map(({ name, status, attributes }) => [name, status.code, attributes['error.type']])).toEqual([
    ['chat gpt-5.5', SpanStatusCode.UNSET, undefined],
    ['execute_tool Bash', SpanStatusCode.ERROR, 'tool_error'],
    ['chat gpt-5.5', SpanStatusCode.ERROR, 'invalid_request'],
    ['invoke_agent codex', SpanStatusCode.ERROR, 'invalid_request'],
  ]);
  expect(JSON.stringify(spans().map(({ status }) => status))).not.toContain('PRIVATE');

  exporter.reset();
  reply = () => [shell('sleep 60')];
  const thread = await server.openThread({ tracer, model: 'gpt-5.5' });
  for await (const { type } of thread.streamTurn({ prompt: 'Go.' })) if (type === 'tool_call_end') break;
  expect(spans('execute_tool')).toHaveLength(1);
  expect(spans('invoke_agent')[0].attributes['gen_ai.response.finish_reasons']).toEqual(['cancel']);

  reply = () => [say('Done.')];
  const broken = { startActiveSpan: () => JSON.parse('') };
  for (const silent of [trace.getTracer('no SDK'), broken]) {
    expect((await run({ tracer: silent })).text).toBe('Done.');
    expect(gateway.requests.at(-1).headers.traceparent).toBeUndefined();
  }
  expect((await fail({ tracer: trace })).message).toContain('must be an OpenTelemetry tracer');
});

test('requests that Codex sends by itself have spans too, before and after the call', async () => {
  const editConfig = (config) => config.replace('model_provider = "gw"', '');
  const replies = [[shell('sleep 0.2')], [say('Done.')]];
  const { run, gateway } = await createWorld('server', replies, { editConfig, env: { CODEX_API_KEY: 'a-test-key' } });
  await run({ tracer });

  expect(gateway.requests[0].headers.traceparent).toBeUndefined();
  const [[first, second], [command]] = [spans('chat'), spans('execute_tool')];
  expect(spans('chat').map(({ attributes }) => attributes['gen_ai.usage.input_tokens'])).toEqual([100, 100]);
  expect(millisecondsOf(first.endTime)).toBeLessThan(millisecondsOf(command.endTime));
  expect(millisecondsOf(second.startTime)).toBeGreaterThan(millisecondsOf(command.startTime));
});
