// The public types of turns, threads and servers.

/** A value, or a promise of it. */
export type Awaitable<T> = T | PromiseLike<T>;

/** Which Codex to run, and where it keeps its state. */
export interface CodexOptions {
  /** The binary or its npm wrapper. Default: `codex` on PATH, else an installed `@openai/codex`. */
  codexPath?: string;
  /** Default: `CODEX_HOME`, else `~/.codex`. */
  codexHome?: string;
  /** Laid over `process.env`; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
}

/** What Codex's commands may write. */
export type Sandbox = 'read-only' | 'workspace-write' | 'danger-full-access';

/** One gateway, in the words of Codex's `model_providers` table. Any string may hold `{env:VAR}`. */
export interface Provider {
  /** The address that `/responses` is appended to. */
  base_url?: string;
  /** Default: the provider's id. */
  name?: string;
  /** The variable that holds the key. */
  env_key?: string;
  /** Codex supports only `'responses'`. */
  wire_api?: string;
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
}

/** An MCP server for Codex to use: Streamable HTTP, or a program on stdio. */
export type McpServer =
  | { url: string; bearerToken?: string; headers?: Record<string, string> }
  | { command: string; args?: string[]; env?: Record<string, string> };

/** The settings of one conversation. Give them again when resuming it. */
export interface ThreadOptions {
  /** Any directory, git or not. Default: `process.cwd()`. */
  cwd?: string;
  /** Default: the user's Codex config. */
  model?: string;
  /** One of the model's `efforts`, such as `'low'` or `'high'`. */
  reasoningEffort?: string;
  /** Developer instructions, given beside Codex's own system prompt. */
  instructions?: string;
  /** The thread to resume. */
  threadId?: string;
  /** Store nothing; the thread cannot be resumed. */
  ephemeral?: boolean;
  /** Default: the user's Codex config. */
  sandbox?: Sandbox;
  /** More folders that `workspace-write` may write. */
  writableRoots?: string[];
  /** Files and folders that the sandbox keeps read-only, whether or not they exist. */
  protectedPaths?: string[];
  /** The gateways, as an object or JSON. Default: the variable `PAPERCLIP_CODEX_PROVIDERS`. */
  providers?: Providers | string;
  /** Used beside the user's own MCP servers. Their tools need no approval. */
  mcpServers?: Record<string, McpServer>;
  /** The host's own functions, lent to the model. */
  tools?: Tool[];
  /** The MCP server name under which the model sees `tools`. Default: `'host_tools'`. */
  toolNamespace?: string;
  /** Asked before every command, patch and MCP call. */
  guard?: Guard;
  /** On a server: for this thread's commands and keys alone. */
  env?: Record<string, string | undefined>;
  /** Any other Codex setting, nested or with dotted keys. The options above win over it. */
  config?: Record<string, unknown>;
  /** Settings in the `key=value` spelling of `codex -c`. Later ones win, also over `config`. */
  configOverrides?: string[];
}

/** Limits on a turn, in milliseconds. Soft, idle and hard are not set by default. */
export interface Timeouts {
  /** Sends a `soft_timeout` notice, and on a server asks the model to wrap up. It never kills. */
  softMs?: number;
  /** Fails the turn after this long without progress. A running tool, a deciding guard or a slow consumer is not idleness. */
  idleMs?: number;
  /** Fails the turn after this long. */
  hardMs?: number;
  /** How long Codex has to stop by itself after an abort or a timeout. Default: 1,000. */
  graceMs?: number;
  /** How long the guard has for each answer before the action is blocked. Default: 30,000. */
  guardMs?: number;
}

/** One prompt. */
export interface TurnInput {
  prompt: string;
  /** Paths of image files. */
  images?: string[];
  /** A JSON Schema, or a Zod 4 schema, for the final message. */
  outputSchema?: object;
  timeouts?: Timeouts;
  /** Ends the turn with `stopReason: 'cancel'`. */
  signal?: AbortSignal;
  /** Writes `dir/NNN-name.jsonl` as the turn goes. */
  activityLog?: { dir: string; name: string };
  /** On a server, adds a `usage` event after each model request. */
  usageEvents?: boolean;
}

/** Everything that one `codex exec` turn takes. */
export type TurnOptions = CodexOptions & ThreadOptions & TurnInput;

/** Token counts; 0 where unknown. */
export interface Usage {
  /** Includes `cacheReadTokens`. */
  inputTokens: number;
  /** Includes `reasoningTokens`. */
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  reasoningTokens: number;
}

/** `'cancel'` when the host ended the turn. */
export type StopReason = 'stop' | 'cancel';

/** The gateway that a turn went to. Absent for Codex's built-in OpenAI provider at its own address. */
export interface ProviderUsed {
  id: string;
  /** Without credentials or query. */
  baseUrl?: string;
}

/** What a turn came to. */
export interface TurnResult {
  /** The final message. */
  text: string;
  /** The final message, parsed, when `outputSchema` was given. */
  output?: unknown;
  stopReason: StopReason;
  threadId?: string;
  /** This turn alone, with its sub-agents, also on a resumed thread. */
  usage: Usage;
  /** The size of the last model request. */
  contextTokens?: number;
  provider?: ProviderUsed;
  activityLogPath?: string;
}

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

/** Something that the model is about to do. */
export interface GuardAction {
  kind: 'command' | 'patch' | 'tool';
  /** `Bash`, `apply_patch`, a host tool's own name, or `mcp__server__tool`. */
  name: string;
  /** `{ command }` for a command or patch; a tool's arguments. */
  input: unknown;
  cwd: string;
  /** The absolute paths that it is seen to write: a best effort. */
  writes: string[];
}

/** A guard's answer. The model is told the `reason`. */
export interface GuardVerdict {
  block: boolean;
  reason?: string;
}

/** Answers before an action runs. If it throws or stalls, the action does not run. */
export type Guard = (action: GuardAction) => Awaitable<GuardVerdict | undefined | void>;

/** The kind of a failure, by what the host can do about it. */
export type ErrorCategory =
  | 'auth'
  | 'rate_limit'
  | 'timeout'
  | 'context_window'
  | 'gateway'
  | 'session'
  | 'config'
  | 'not_installed'
  | 'crash'
  | 'unknown';

/** One thing that happened in a turn. The last is always one `completion` or one `error`. */
export type TurnEvent =
  | { type: 'thread_started'; threadId: string }
  | { type: 'text_delta'; text: string }
  | { type: 'text_end'; phase?: 'commentary' | 'final_answer'; abandoned?: true }
  | { type: 'thinking_delta'; thinking: string }
  | { type: 'thinking_end' }
  | { type: 'tool_call_start'; toolCallId: string; toolName: string; detail?: string }
  | { type: 'tool_call_delta'; toolCallId: string; delta: string }
  | { type: 'tool_call_end'; toolCallId: string }
  | { type: 'tool_output_delta'; toolCallId: string; delta: string }
  | {
      type: 'tool_result';
      toolCallId: string;
      toolName: string;
      result: { content: McpContent[]; isError: boolean; details?: unknown };
    }
  | { type: 'notice'; kind: 'retry' | 'warning' | 'soft_timeout'; message: string }
  | { type: 'usage'; usage: Usage }
  | { type: 'completion'; usage: Usage; stopReason: StopReason }
  | { type: 'error'; message: string; category: ErrorCategory; retryAfterMs?: number };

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

/** What `startToolBridge` serves. */
export interface ToolBridgeOptions {
  tools: Tool[];
  /** Asked before each of `tools`, and with `codexArgs` before Codex's own actions too. */
  guard?: Guard;
  /** The MCP server's name in `codexArgs`. Default: `'host_tools'`. */
  toolNamespace?: string;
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
