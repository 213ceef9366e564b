// Compiled, never run. Each expected error is a mistake that must not compile.
import { trace } from '@opentelemetry/api';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import {
  defineTool,
  runCodexTurn,
  startCodexServer,
  startToolBridge,
  streamCodexTurn,
  type Tool,
  type TurnOptions,
  type TurnResult,
} from 'codex-host';
import * as v from 'valibot';
import { z } from 'zod';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function exactly<Expected>(): <Actual>(
  value: Actual,
  ...proof: Same<Actual, Expected> extends true ? [] : [never]
) => string;

const prompt = 'Go.';
const about = { name: 'count', description: 'Counts.' };
const zod = z.object({ count: z.string().transform(Number) });
const valibot = toStandardJsonSchema(v.object({ size: v.pipe(v.string(), v.transform(Number)) }));
const arktype = type({ length: 'string.numeric.parse' });
const server = await startCodexServer({ tracer: trace.getTracer('test') });
const thread = await server.openThread();

// Output
{
  const result = await runCodexTurn({ prompt, outputSchema: zod });
  // @ts-expect-error -- a cancelled turn has no output
  void result.output.count;
  if (result.stopReason === 'stop') exactly<number>()(result.output.count);
  // @ts-expect-error -- no such field
  void result.output?.cuont;
  void (result satisfies TurnResult);

  exactly<number | undefined>()((await server.runTurn({ prompt, outputSchema: valibot })).output?.size);
  exactly<number | undefined>()((await thread.runTurn({ prompt, outputSchema: arktype })).output?.length);
  exactly<number | undefined>()((await streamCodexTurn({ prompt, outputSchema: zod }).result).output?.count);
  exactly<number | undefined>()((await server.streamTurn({ prompt, outputSchema: zod }).result).output?.count);
  exactly<number | undefined>()((await thread.streamTurn({ prompt, outputSchema: zod }).result).output?.count);
  exactly<TurnResult>()(await runCodexTurn({ prompt, outputSchema: { type: 'object' } }));
  exactly<TurnResult>()(await runCodexTurn({ prompt }));
  const perhaps = await runCodexTurn({ prompt, outputSchema: prompt ? zod : undefined });
  // @ts-expect-error -- there may have been no schema
  if (perhaps.stopReason === 'stop') void perhaps.output.count;
}

// Tools' arguments
{
  const alone = defineTool({ ...about, inputSchema: zod, execute: ({ count }) => exactly<number>()(count) });
  // @ts-expect-error -- no such field
  defineTool({ ...about, inputSchema: zod, execute: (args) => args.cuont });

  const { output } = await runCodexTurn({
    prompt,
    outputSchema: arktype,
    tools: [
      alone,
      { name: 'a', description: '', inputSchema: zod, execute: ({ count }) => exactly<number>()(count) },
      { name: 'b', description: '', inputSchema: valibot, execute: async (args) => exactly<number>()(args.size) },
      {
        name: 'c',
        description: '',
        inputSchema: arktype,
        execute: (args, call) => exactly<number>()(args.length) + call.toolCallId,
      },
      { name: 'd', description: '', inputSchema: { type: 'object' }, execute: (args) => args.anything },
      // @ts-expect-error -- no such field
      { name: 'e', description: '', inputSchema: z.object({ id: z.string() }), execute: (args) => args.size },
    ],
  });
  exactly<number | undefined>()(output?.length);

  await startCodexServer({ tools: [{ ...about, inputSchema: zod, execute: (args) => exactly<number>()(args.count) }] });
  await server.openThread({
    tools: [{ ...about, inputSchema: zod, execute: (args) => exactly<number>()(args.count) }],
  });
  await startToolBridge({ tools: [{ ...about, inputSchema: zod, execute: (args) => exactly<number>()(args.count) }] });
  // @ts-expect-error -- no such field
  await startCodexServer({ tools: [{ name: 'a', description: '', inputSchema: zod, execute: (args) => args.id }] });
  // @ts-expect-error -- not what the schema gives
  await server.runTurn({ prompt, tools: [{ ...about, inputSchema: zod, execute: (args: { id: string }) => args.id }] });
}

// Options that were typed beforehand
{
  const typed: Tool<{ id: number }> = { ...about, inputSchema: {}, execute: ({ id }) => String(id) };
  const tools: Tool[] = [typed, defineTool({ ...about, inputSchema: zod, execute: () => '' })];
  const options: TurnOptions = { prompt, tools, outputSchema: zod };
  exactly<TurnResult>()(await runCodexTurn(options));
  await runCodexTurn({ ...options, tools: [...tools, typed] });
  await runCodexTurn({
    prompt,
    tools: [...tools, { name: 'a', description: '', inputSchema: {}, execute: (args) => args.id }],
  });
  await runCodexTurn({ prompt, tools: tools.length > 0 ? tools : undefined });
  const mixed = [
    defineTool({ ...about, inputSchema: zod, execute: ({ count }) => `${count}` }),
    defineTool({ ...about, inputSchema: valibot, execute: ({ size }) => `${size}` }),
  ];
  await runCodexTurn({ prompt, tools: mixed });
  await runCodexTurn({ prompt, tools: [...mixed, typed] });
  // @ts-expect-error -- no such option
  await runCodexTurn({ prompt, sandboxMode: 'read-only' });
  // @ts-expect-error -- no tracer
  await runCodexTurn({ prompt, tracer: trace });
}

// Unions
await runCodexTurn(
  {
    prompt,
    guard(action) {
      if (action.kind === 'tool') exactly<unknown>()(action.input.command);
      else exactly<string>()(action.input.command);
      // @ts-expect-error -- only a tool has other fields
      if (action.kind === 'command') void action.input.path;
    },
  },
  (event) => {
    if (event.type !== 'tool_result') return;
    const { result } = event;
    if (result.kind === 'command') exactly<number>()(result.details.exitCode);
    if (result.kind === 'patch') exactly<string>()(result.details.changes[0].path);
    // @ts-expect-error -- only a command has one
    if (result.kind === 'patch') void result.details.exitCode;
  },
);
