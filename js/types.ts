// The public types that hold functions, or whose shape Codex or MCP defines. The others come from Rust.
import type { Duplex } from 'node:stream';

import type {
  CodexOptions,
  Account,
  ApprovalDecision,
  ApprovalSubject,
  CallIds,
  FileChange,
  ForkOptions,
  GuardSubject,
  LoginPrompt,
  McpAsker,
  ModelChoice,
  Question,
  Quota,
  Review,
  ReviewTarget,
  StoredTurn,
  ThreadFilter,
  ThreadSummary,
  ModelsOptions,
  ProbeOptions,
  ThreadOptions,
  TurnEvent,
  TurnInput,
  TurnResult,
} from './generated.js';
import type { InputSchemas, ResultOf, WithOutput, WithSchemas, WithTools } from './inference.js';

export type * from './generated.js';
export type * from './inference.js';

/** A value, or a promise of it. */
export type Awaitable<T> = T | PromiseLike<T>;

/** The way to a `codex exec-server`. A command is run, and a function is called, again for each new link. */
export type Executor =
  { command: string; args?: string[] } | { url: string; token?: string } | (() => Awaitable<Duplex>);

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
  /** A JSON Schema, or a Standard Schema such as Zod's. */
  inputSchema: object;
  /** Once it has succeeded, the turn ends when the other calls of that reply have returned. */
  endsTurn?: boolean;
  /** Gets arguments that match the schema, as a Standard Schema has transformed them. A throw becomes an error result for the model. */
  execute(args: Args, call: ToolCall): Awaitable<string | McpToolResult>;
}

/** What a tool call came to. `kind` says what `details` holds, and is absent with it. */
export type ToolResult = { content: McpContent[]; isError: boolean } & (
  | { kind: 'command'; details: { exitCode: number } }
  | { kind: 'running'; details: { isRunning: true } }
  | { kind: 'patch'; details: { changes: (Pick<FileChange, 'path' | 'kind'> & { diff?: string })[] } }
  | { kind: 'web_search'; details: { type: string; [field: string]: unknown } }
  | { kind: 'tool'; details: Record<string, unknown> }
  | { kind?: undefined; details?: undefined }
);

/** Something that the model is about to do. A patch's `command` is its text, and a tool's `input` its arguments. */
export type GuardAction = GuardSubject &
  CallIds &
  (
    | { kind: 'command'; input: { command: string } }
    | { kind: 'patch'; input: { command: string } }
    | { kind: 'tool'; input: Record<string, unknown> }
  );

export type GuardActionKind = GuardAction['kind'];

/** What is used of a `Tracer` from `@opentelemetry/api`. */
export interface Tracer {
  startActiveSpan(name: string, options: object, work: (span: never) => unknown): unknown;
}

/** The call that the guard or a person's handler is serving. */
export interface HandlerCall {
  /** Fires when the answer is no longer wanted. */
  signal: AbortSignal;
}

/** A guard's answer. The model is told the `reason`. */
export interface GuardVerdict {
  block: boolean;
  reason?: string;
}

/** Answers before an action runs. If it throws or stalls, the action does not run. */
export type Guard = (action: GuardAction, call: HandlerCall) => Awaitable<GuardVerdict | undefined | void>;

/** What a person is asked to approve, and why the model wants it. */
export type ApprovalRequest = ApprovalSubject & CallIds & { reason?: string };

/** A throw declines. */
export type OnApproval = (request: ApprovalRequest, call: HandlerCall) => Awaitable<ApprovalDecision>;

/** Questions of the model or, with `mcp`, of an MCP server. */
export interface QuestionRequest extends CallIds {
  questions: Question[];
  mcp?: McpAsker;
}

/** Gives the answers by each question's `id`. No answers, or a throw, decline. */
export type OnQuestion = (request: QuestionRequest, call: HandlerCall) => Awaitable<Record<string, string | string[]>>;

/** A turn's events. It starts on the first read, and leaving it early cancels the turn. */
export interface TurnStream<Result = TurnResult> extends AsyncIterable<TurnEvent> {
  /** What `runTurn` would give. Asking for it starts the turn too. */
  readonly result: Promise<Result>;
}

/** The limits of a turn that has no prompt. */
export type WorkOptions = Omit<TurnInput, 'prompt' | 'images' | 'outputSchema'>;

/** `text` is the review as prose. */
export interface ReviewResult extends TurnResult, Review {}

/** A stored thread, with its turns oldest first. */
export interface StoredThread extends ThreadSummary {
  turns: StoredTurn[];
}

/** The threads in the server's Codex home, whatever made them. */
export interface CodexHistory {
  /** The most recently changed first. Pages are fetched as they are needed. */
  listThreads(filter?: ThreadFilter): AsyncIterable<ThreadSummary>;
  readThread(id: string): Promise<StoredThread>;
  renameThread(id: string, name: string): Promise<void>;
  /** Takes a closed thread out of the list. */
  archiveThread(id: string): Promise<void>;
  unarchiveThread(id: string): Promise<void>;
  /** Removes a closed thread for good. */
  deleteThread(id: string): Promise<void>;
}

/** How to sign in. */
export type LoginOptions =
  | { type: 'apiKey'; apiKey: string }
  | {
      type: 'browser' | 'deviceCode';
      /** Shows a person where to sign in. */
      onPrompt(prompt: LoginPrompt): unknown;
      /** Gives the sign-in up. */
      signal?: AbortSignal;
    };

/** The login of the server's Codex home, which `codex login` shares. */
export interface CodexAccount {
  /** Undefined when nobody is signed in, or the configured provider takes no login. */
  account(): Promise<Account | undefined>;
  /** Resolves, with what `account` gives, once the person has signed in. */
  login(options: LoginOptions): Promise<Account | undefined>;
  logout(): Promise<void>;
  /** Undefined unless the login is a ChatGPT one. */
  quota(): Promise<Quota | undefined>;
}

/** Gets each event in order. A returned promise is awaited; a throw cancels the turn and becomes its rejection. */
export type OnEvent = (event: TurnEvent) => unknown;

/** `env` is the process's. The other thread options are defaults for its threads. */
export type ServerOptions = CodexOptions & Omit<ThreadOptions, 'threadId'>;

/** One warm `codex app-server` for many turns. */
export interface CodexServer extends CodexHistory, CodexAccount, AsyncDisposable {
  /** Runs one turn on a thread that is released afterwards. */
  runTurn<Output = undefined, Inputs extends InputSchemas = object[]>(
    options: WithSchemas<ThreadOptions & TurnInput, Output, Inputs>,
    onEvent?: OnEvent,
  ): Promise<ResultOf<Output>>;
  /** `runTurn` as a stream of events. Leaving it early cancels the turn. */
  streamTurn<Output = undefined, Inputs extends InputSchemas = object[]>(
    options: WithSchemas<ThreadOptions & TurnInput, Output, Inputs>,
  ): TurnStream<ResultOf<Output>>;
  /** Starts or resumes a thread that stays loaded until it is closed. */
  openThread<Inputs extends InputSchemas = object[]>(options?: WithTools<ThreadOptions, Inputs>): Promise<CodexThread>;
  /** Any other request of the app-server's protocol. One that starts or changes a turn or a thread is refused. */
  request(method: string, params?: unknown): Promise<unknown>;
  /** Cancels running turns and stops Codex. */
  close(): Promise<void>;
}

/** A conversation on a server. It runs one turn at a time. */
export interface CodexThread extends AsyncDisposable {
  readonly id: string;
  runTurn<Output = undefined>(
    input: WithOutput<TurnInput & ModelChoice, Output>,
    onEvent?: OnEvent,
  ): Promise<ResultOf<Output>>;
  /** `runTurn` as a stream of events. Leaving it early cancels the turn. */
  streamTurn<Output = undefined>(input: WithOutput<TurnInput & ModelChoice, Output>): TurnStream<ResultOf<Output>>;
  /** Adds a message to the running turn. */
  steer(text: string): Promise<void>;
  /** A new thread with this one's history and options. */
  fork(options?: ForkOptions): Promise<CodexThread>;
  /** Drops that turn and all later ones from the history. Files stay as they are. */
  revert(turnId: string): Promise<void>;
  /** Has the model replace the history with a summary. */
  compact(options?: WorkOptions, onEvent?: OnEvent): Promise<TurnResult>;
  /** Has a reviewer that cannot write look for faults. The thread's next turn knows what it found. */
  review(target: ReviewTarget, options?: WorkOptions, onEvent?: OnEvent): Promise<ReviewResult>;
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
