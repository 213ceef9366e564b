// The public types that hold functions, or whose shape Codex or MCP defines. The others come from Rust.
import type {
  CodexOptions,
  GuardAction,
  ModelsOptions,
  ProbeOptions,
  ThreadOptions,
  TurnEvent,
  TurnInput,
  TurnResult,
} from './generated.js';

export type * from './generated.js';

/** A value, or a promise of it. */
export type Awaitable<T> = T | PromiseLike<T>;

/** One gateway, in the words of Codex's `model_providers` table. Any string may hold `{env:VAR}`. */
export interface Provider {
  /** The root of its API, which usually ends in `/v1`. */
  base_url?: string;
  /** Default: the provider's id. */
  name?: string;
  /** The variable that holds the key. */
  env_key?: string;
  /** The API that it speaks. Default: `'responses'`. */
  wire_api?: 'responses' | 'chat' | 'anthropic' | (string & {});
  http_headers?: Record<string, string>;
  /** Header name to variable name. */
  env_http_headers?: Record<string, string>;
  query_params?: Record<string, string>;
  [setting: string]: unknown;
}

/** The shape of `PAPERCLIP_CODEX_PROVIDERS`. */
export interface Providers {
  providers: Record<string, Provider>;
  /** The id to use. Without it, the selection in the user's config.toml stands. */
  model_provider?: string;
  /** Tried in order on an outage, a rate limit or a spent quota. `model` defaults to the turn's. */
  fallbacks?: { provider: string; model?: string }[];
}

/** Everything that `runCodexTurn` takes. */
export type TurnOptions = CodexOptions & ThreadOptions & TurnInput;

/** The options of the turn to check for. */
export interface CheckOptions extends CodexOptions, ThreadOptions, Partial<TurnInput>, ProbeOptions {}

/** What `listCodexModels` takes. */
export type ListModelsOptions = CodexOptions & ModelsOptions;

/** A block of an MCP tool result. */
export type McpContent =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'resource' | 'resource_link'; [field: string]: unknown };

/** What a tool returns when a string is not enough. */
export interface McpToolResult {
  content?: McpContent[];
  structuredContent?: Record<string, unknown>;
  isError?: boolean;
}

/** The call that a tool is serving. */
export interface ToolCall {
  /** The same id as in the turn's events. */
  toolCallId: string;
  /** Fires when the result is no longer wanted. */
  signal: AbortSignal;
}

/** A function of the host that the model may call. */
// oxlint-disable-next-line typescript/no-explicit-any -- the schema, not the compiler, checks the arguments
export interface Tool<Args = any> {
  /** 1 to 64 letters, digits, `_` or `-`. */
  name: string;
  description: string;
  /** A JSON Schema, or a schema that converts itself to one (Zod 4). */
  inputSchema: object;
  /** Gets arguments that match the schema. A throw becomes an error result for the model. */
  execute(args: Args, call: ToolCall): Awaitable<string | McpToolResult>;
}

/** A guard's answer. The model is told the `reason`. */
export interface GuardVerdict {
  block: boolean;
  reason?: string;
}

/** Answers before an action runs. If it throws or stalls, the action does not run. */
export type Guard = (action: GuardAction) => Awaitable<GuardVerdict | undefined | void>;

/** Gets each event in order. A returned promise is awaited; a throw cancels the turn and becomes its rejection. */
export type OnEvent = (event: TurnEvent) => unknown;

/** `env` is the process's. The other thread options are defaults for its threads. */
export type ServerOptions = CodexOptions & Omit<ThreadOptions, 'threadId'>;

/** One warm `codex app-server` for many turns. */
export interface CodexServer extends AsyncDisposable {
  /** Runs one turn on a thread that is released afterwards. */
  runTurn(options: ThreadOptions & TurnInput, onEvent?: OnEvent): Promise<TurnResult>;
  /** `runTurn` as a stream of events. Leaving it early cancels the turn. */
  streamTurn(options: ThreadOptions & TurnInput): AsyncIterable<TurnEvent>;
  /** Starts or resumes a thread that stays loaded until it is closed. */
  openThread(options?: ThreadOptions): Promise<CodexThread>;
  /** Cancels running turns and stops Codex. */
  close(): Promise<void>;
}

/** A conversation on a server. It runs one turn at a time. */
export interface CodexThread extends AsyncDisposable {
  readonly id: string;
  runTurn(input: TurnInput, onEvent?: OnEvent): Promise<TurnResult>;
  /** `runTurn` as a stream of events. Leaving it early cancels the turn. */
  streamTurn(input: TurnInput): AsyncIterable<TurnEvent>;
  /** Adds a message to the running turn. */
  steer(text: string): Promise<void>;
  /** A new thread with this one's history and options. */
  fork(): Promise<CodexThread>;
  /** Cancels its turn and releases the thread. */
  close(): Promise<void>;
}

/** A running MCP server for a host that starts Codex itself. */
export interface ToolBridge extends AsyncDisposable {
  url: string;
  /** The bearer token that every request must carry. */
  token: string;
  /** Arguments for `codex exec` that add this bridge, and the guard's hooks. */
  codexArgs: string[];
  /** The variables that those arguments refer to. */
  codexEnv: Record<string, string>;
  close(): Promise<void>;
}

/** A running relay for a host that starts Codex itself. */
export interface Relay extends AsyncDisposable {
  /** It serves the Responses API at `${baseUrl}/responses`. */
  baseUrl: string;
  /** The bearer token that every request must carry. */
  token: string;
  /** Arguments for `codex` that select this relay. */
  codexArgs: string[];
  /** Variables to lay over Codex's: those that the arguments refer to, and the gateways' keys as blanks. */
  codexEnv: Record<string, string>;
  close(): Promise<void>;
}
