// Generated from the Rust types by `npm run types`. Do not edit.
import type { Executor, Guard, OnApproval, OnQuestion, Providers, Tool, ToolResult, Tracer } from './types.js';

/** Who Codex is signed in as. */
export interface Account {
  /** `'chatgpt'`, `'apiKey'`, or the name of a cloud provider. */
  type: string;
  email?: string;
  /** A ChatGPT plan, such as `'plus'`. */
  plan?: string;
}

/** Where a turn's activity log goes. */
export interface ActivityLogOptions {
  dir: string;
  name: string;
}

/** `'acceptForSession'` also accepts the same request again, for as long as the thread stays open. */
export type ApprovalDecision = "accept" | "acceptForSession" | "decline";

/** What is to be approved. */
export type ApprovalSubject =
  | { kind: "command", command: string, cwd: string }
  | { kind: "patch", changes: FileChange[] }
  | { kind: "permissions", network: boolean, read: string[], write: string[] }
  | { kind: "tool", server: string, tool: string, input: unknown };

/** What one turn may spend, with its sub-agents. Once any part is spent, no further model request is sent. */
export interface Budget {
  /** In dollars. It is refused if a model of the turn has no known price. */
  usd?: number;
  /** Input and output together, cached or not. */
  tokens?: number;
  /** Model requests. A retry of one is not another. */
  requests?: number;
}

/** Where an action or a request belongs. */
export interface CallIds {
  /** The turn's thread, also when a sub-agent acts. */
  threadId: string;
  /** Absent on exec. */
  turnId?: string;
  /** The same id as in the turn's events. */
  toolCallId: string;
  /** The sub-agent's own thread, if one acts. */
  subagentId?: string;
}

/** One finding. It holds no secret, so it can be shown or logged. */
export interface Check {
  id: CheckId;
  status: CheckStatus;
  message: string;
  /** What to do about it. Every warning and failure has one. */
  instruction?: string;
  /** On the `gateway` check alone. */
  diagnosis?: GatewayDiagnosis;
}

/** What a check is about, in the order in which they are listed. */
export type CheckId =
  | "installed"
  | "version"
  | "config"
  | "providers"
  | "key"
  | "login"
  | "executor"
  | "sandbox"
  | "gateway";

/** What `checkCodex` found. */
export interface CheckReport {
  /** True when no check failed. */
  ok: boolean;
  /** Codex's version, such as `'0.177.4'`. */
  version?: string;
  /** A check is left out when it does not apply, or when another's failure hides its answer. */
  checks: Check[];
}

/** From worst to best. With `'warn'`, a turn may still work. */
export type CheckStatus = "fail" | "warn" | "pass";

/** Which Codex to run, and where it keeps its state. */
export interface CodexOptions {
  /** The binary or its npm wrapper. Default: `codex` on PATH, else an installed `@openai/codex`. */
  codexPath?: string;
  /** Default: `CODEX_HOME`, else `~/.codex`. */
  codexHome?: string;
  /** Laid over `process.env`; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** How `runCodexTurn` and `streamCodexTurn` run Codex. Default: `'server'`. */
  transport?: Transport;
  /** Runs commands and patches on another machine, which `cwd` and the sandbox's paths then mean. */
  executor?: Executor;
}

/**
 * `chatgpt` is a ChatGPT login. `api_key` is the key of `codex login` or `CODEX_API_KEY`. `provider` is whatever the
 * provider's own settings name, which may be nothing.
 */
export type Credential = "chatgpt" | "api_key" | "provider";

/** The kind of a failure, by what the host can do about it. */
export type ErrorCategory =
  | "auth"
  | "rate_limit"
  | "timeout"
  | "context_window"
  | "budget"
  | "gateway"
  | "session"
  | "config"
  | "not_installed"
  | "crash"
  | "unknown";

/** What went wrong. Later versions may add codes, but never change the meaning of one. */
export type ErrorCode =
  | "key_missing"
  | "unauthorized"
  | "forbidden"
  | "login_expired"
  | "rate_limited"
  | "usage_limit"
  | "quota_exceeded"
  | "flex_unavailable"
  | "idle_timeout"
  | "hard_timeout"
  | "model_timeout"
  | "command_timeout"
  | "codex_timeout"
  | "context_window"
  | "budget_spent"
  | "connection_failed"
  | "stream_cut"
  | "overloaded"
  | "server_error"
  | "endpoint_not_found"
  | "invalid_request"
  | "content_refused"
  | "region_blocked"
  | "empty_reply"
  | "thread_not_found"
  | "thread_busy"
  | "thread_closed"
  | "thread_unusable"
  | "invalid_config"
  | "invalid_input"
  | "model_not_found"
  | "codex_too_old"
  | "sandbox_unavailable"
  | "guard_unavailable"
  | "mcp_server_failed"
  | "prompt_blocked"
  | "cost_unknown"
  | "not_installed"
  | "codex_crashed"
  | "executor_unavailable"
  | "executor_disconnected"
  | "output_too_large"
  | "internal_error"
  | "invalid_output"
  | "incomplete_reply"
  | "unknown";

/** Why a call failed. A `CodexError` has these fields. */
export interface Failure {
  category: ErrorCategory;
  code: ErrorCode;
  message: string;
  /** Whether the same call may succeed later, with nothing changed. */
  retryable: boolean;
  /** How long to wait before trying again, where Codex gave a time. */
  retryAfterMs?: number;
  httpStatus?: number;
  /** What the model had said. */
  text?: string;
  exitCode?: number;
  /** The tail of Codex's stderr, or of the executor's. */
  stderr?: string;
}

/** One file of a patch. */
export interface FileChange {
  path: string;
  kind: 'add' | 'delete' | 'update';
  /** A unified diff for an update, and otherwise the file's content. */
  diff: string;
  /** Where an update also moves the file. */
  moveTo?: string;
}

/** Where a fork's history ends. */
export interface ForkOptions {
  /** The last turn that the fork keeps. Default: the thread's last. */
  turnId?: string;
}

/** What the probe found wrong with a gateway. */
export type GatewayDiagnosis =
  | "unreachable"
  | "certificate"
  | "proxy"
  | "key_rejected"
  | "missing_v1"
  | "chat_only"
  | "wrong_api"
  | "unknown_model"
  | "html_page"
  | "not_streaming"
  | "redirect"
  | "rate_limit"
  | "slow"
  | "error";

/** Something that the model is about to do. */
export interface GuardSubject {
  /** `Bash`, `apply_patch`, a host tool's own name, or `mcp__server__tool`. */
  name: string;
  cwd: string;
  /** The absolute paths that it is seen to write: a best effort. */
  writes: string[];
}

/** The host's own functions, for one conversation. */
export interface HostOptions {
  /** The host's own functions, lent to the model. */
  tools?: Tool[];
  /** The MCP server name under which the model sees `tools`. Default: `'host_tools'`. */
  toolNamespace?: string;
  /** Asked before every command, patch and MCP call. */
  guard?: Guard;
  /** An OpenTelemetry tracer, which gets a span for each turn, model request and tool call. */
  tracer?: Tracer;
  /** Puts the prompt, the answer, and the tools' arguments and results into those spans. */
  traceContent?: boolean;
}

/** `'no-secrets'` leaves out what looks like a credential. `'core'` keeps only a few, such as PATH and HOME. */
export type InheritEnv = "no-secrets" | "all" | "core";

/** What a person needs in order to sign in. */
export interface LoginPrompt {
  /** The page to open. */
  url: string;
  /** For a device code: what to enter there. */
  userCode?: string;
}

/** The MCP server that asks. */
export interface McpAsker {
  server: string;
  message: string;
  /** A page that the server wants the person to visit. */
  url?: string;
}

/** An MCP server for Codex to use. Set either `url` or `command`. */
export interface McpServer {
  /** The address of a Streamable HTTP server. */
  url?: string;
  /** Sent to `url` with every request. */
  bearerToken?: string;
  /** Sent to `url` with every request. */
  headers?: Record<string, string>;
  /** A program that serves on stdio. */
  command?: string;
  /** The arguments of `command`. */
  args?: string[];
  /** The variables of `command`. */
  env?: Record<string, string>;
  /** With `false`, the turn goes on without a server that is slow to start or fails to. Default: `true`. */
  required?: boolean;
}

/** A model in Codex's catalog. */
export interface Model {
  /** The value for the `model` option. */
  id: string;
  displayName: string;
  description: string;
  /** In tokens. */
  contextWindow?: number;
  /** The values for the `reasoningEffort` option. */
  efforts: string[];
  defaultEffort?: string;
  /** Such as `'text'` and `'image'`. */
  inputModalities: string[];
  /** Whether Codex uses it when neither the options nor config.toml name a model. */
  isDefault: boolean;
  /** Whether Codex leaves it out of its own picker. */
  hidden: boolean;
  /** Its maker's list price, if the built-in table has it. */
  price?: Price;
}

/** What a turn on an open thread may change, for itself and the later ones. */
export interface ModelChoice {
  /** The model of this turn and of the later ones. */
  model?: string;
  /** The effort of this turn and of the later ones. */
  reasoningEffort?: string;
  /** The instructions of this turn and of the later ones. The model is sent what has changed. */
  instructions?: string;
}

/** What the host knows of a model. */
export interface ModelSettings {
  /** In tokens. Codex compacts the thread before it is full. */
  contextWindow?: number;
  /** The longest reply to ask a gateway for. */
  maxOutputTokens?: number;
  /** Wins over the gateway's own figure and the built-in table. */
  price?: Price;
}

/** What one model used at one provider. */
export interface ModelUsage {
  /** The name under which the provider was asked for it. */
  model: string;
  /** The provider's id. */
  provider: string;
  /** The model requests that are counted here. */
  requests: number;
  usage: Usage;
  /** Absent when the price is not known. */
  costUsd?: number;
}

/** What bears on the list of models, besides which Codex it is. */
export interface ModelsOptions {
  /** Where Codex is asked, as a trusted project may have a catalog of its own. */
  cwd?: string;
  /** Codex settings, of which `model_catalog_json` bears on the list. */
  config?: Record<string, unknown>;
  /** The same, in the `key=value` spelling of `codex -c`. */
  configOverrides?: string[];
}

/** What a notice is about. */
export type NoticeKind = "retry" | "warning" | "soft_timeout";

/** Dollars for a million tokens. */
export interface Price {
  input: number;
  /** Also for reasoning. */
  output: number;
  /** Default: `input`. */
  cacheRead: number;
  /** Default: `input`. */
  cacheWrite: number;
}

/** What `checkCodex` takes besides the options of a turn. */
export interface ProbeOptions {
  /** Also send one small model request to the selected gateway. It uses a few tokens. */
  probe?: boolean;
}

/** The gateway that answered last. Absent for Codex's built-in OpenAI provider at its own address. */
export interface ProviderUsed {
  id: string;
  /** Without credentials or query. */
  baseUrl?: string;
}

/** One thing that a person is asked. */
export interface Question {
  /** The key of its answer. */
  id: string;
  /** A short title. */
  header: string;
  question: string;
  /** An answer is an option's `label`. Empty when the answer is free text. */
  options: QuestionOption[];
  /** Whether free text is an answer too. */
  allowsText: boolean;
  /** Whether the answer may be a list of options. */
  allowsSeveral: boolean;
  isRequired: boolean;
  /** Whether to hide what is typed. */
  isSecret: boolean;
}

/** One answer to choose. */
export interface QuestionOption {
  label: string;
  description: string;
}

/** What is left of a ChatGPT plan. */
export interface Quota {
  /** Each limit applies by itself, such as one for five hours and one for a week. */
  windows: QuotaWindow[];
  /** The credits that are left for use beyond the plan. */
  credits?: number;
}

/** One limit of a plan. */
export interface QuotaWindow {
  remainingPercent: number;
  durationMs?: number;
  /** In milliseconds since 1970. */
  resetsAt?: number;
}

/** What `startRelay` takes. */
export interface RelayOptions {
  /** The gateways, as an object or JSON. Default: the variable `PAPERCLIP_CODEX_PROVIDERS`. */
  providers?: Providers | string;
  /** Laid over `process.env`, for keys, proxies and certificates. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** The models that Codex will ask for. One that it does not know gets `apply_patch` only if it is listed. */
  models?: Record<string, ModelSettings>;
}

/** What a review has found. */
export interface Review {
  findings: ReviewFinding[];
  /** The reviewer's verdict on the change as a whole. */
  isCorrect?: boolean;
  explanation: string;
}

/** One fault that a review has found. */
export interface ReviewFinding {
  title: string;
  /** Markdown. */
  body: string;
  path: string;
  startLine: number;
  /** Inclusive. */
  endLine: number;
  /** From 0, the most urgent, to 3. */
  priority?: number;
  /** From 0 to 1. */
  confidence?: number;
}

/** What to review. */
export type ReviewTarget =
  | { type: "uncommittedChanges" }
  | { type: "baseBranch", branch: string }
  | { type: "commit", sha: string }
  | { type: "custom", instructions: string };

/** What Codex's commands may write. `'development'` adds the network, commits and package installs to the workspace. */
export type Sandbox = "read-only" | "workspace-write" | "development" | "danger-full-access";

/** `'cancel'` when the host ended the turn, and `'tool'` when a tool with `endsTurn` did. */
export type StopReason = "stop" | "cancel" | "tool";

/** One turn of a stored thread. */
export interface StoredTurn {
  /** The `turnId` of its result. */
  id: string;
  /** Empty for a compaction. */
  prompt: string;
  /** What it was steered with. */
  steers: string[];
  /** The final message. */
  text: string;
  /** A turn that still runs has no `completion` or `error` yet. */
  events: TurnEvent[];
  /** In milliseconds since 1970. */
  startedAt?: number;
}

/** Whether a message is a remark along the way, or the turn's answer. */
export type TextPhase = "commentary" | "final_answer";

/** Which threads to list. */
export interface ThreadFilter {
  /** Only those that ran in this very folder. */
  cwd?: string;
  /** The archived threads, in place of the others. */
  archived?: boolean;
  /** Only those with this text in their title. */
  search?: string;
}

/** The settings of one conversation. Give them again when resuming it. */
export interface ThreadOptions extends HostOptions {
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
  /** More folders that `workspace-write` and `development` may write. */
  writableRoots?: string[];
  /** Files and folders that the sandbox keeps read-only, whether or not they exist. */
  protectedPaths?: string[];
  /** Files and folders that commands can neither read nor write. */
  hiddenPaths?: string[];
  /** Folders that an executor must share with this machine, at the same path. Otherwise the thread is refused. */
  sharedFolders?: string[];
  /** Whether commands can use the network, loopback too. Default: on under `development`, else the user's config. */
  network?: boolean;
  /** What commands get of `process.env`. What is given in `env` always passes. Default: `'no-secrets'`. */
  inheritEnv?: InheritEnv;
  /** Commands that still run when a turn ends, such as a dev server, live until the thread closes. */
  keepBackground?: boolean;
  /** Asked when Codex wants more than its sandbox allows. Without it, that fails. */
  onApproval?: OnApproval;
  /** Asked when the model or an MCP server has questions for a person. */
  onQuestion?: OnQuestion;
  /** The gateways, as an object or JSON. Default: the variable `PAPERCLIP_CODEX_PROVIDERS`. */
  providers?: Providers | string;
  /** Stores the thread under its provider's own id, so that a `codex` whose config.toml has that id can resume it. */
  keepProviderId?: boolean;
  /** Context windows, output limits and prices, by the name under which a gateway is asked for the model. */
  models?: Record<string, ModelSettings>;
  /** Used beside the user's own MCP servers. Their tools need approval only with `onApproval`. */
  mcpServers?: Record<string, McpServer>;
  /** On a server: for this thread's commands and keys alone. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Variables of `process.env` or the server's `env` that commands get, also on an executor. */
  sendEnv?: string[];
  /** Any other Codex setting, nested or with dotted keys. The options above win over it. */
  config?: Record<string, unknown>;
  /** Settings in the `key=value` spelling of `codex -c`. Later ones win, also over `config`. */
  configOverrides?: string[];
}

/** A stored thread, without its turns. */
export interface ThreadSummary {
  id: string;
  /** What `renameThread` has set. */
  name?: string;
  /** Its first prompt. */
  preview: string;
  cwd: string;
  /** The model that it last ran on. */
  model?: string;
  /** In milliseconds since 1970. */
  createdAt: number;
  updatedAt: number;
  forkedFromId?: string;
}

/** Limits on a turn, in milliseconds. Those that name no default are not set. */
export interface Timeouts {
  /** Sends a `soft_timeout` notice, and on a server asks the model to wrap up. It never kills. */
  softMs?: number;
  /** Fails the turn after this long without progress. A running tool, a deciding guard, a person who is asked or a slow consumer is not idleness. */
  idleMs?: number;
  /** Fails the turn when the model waits on a command that has printed nothing and done no work for this long. */
  commandIdleMs?: number;
  /** Fails the turn after this long. */
  hardMs?: number;
  /** Fails the turn when a model that was asked shows no sign of life for this long. Default: 600,000. */
  modelMs?: number;
  /** How long Codex has to stop by itself after an abort or a timeout. Default: 1,000. */
  graceMs?: number;
  /** How long the guard has for each answer before the action is blocked. Default: 30,000. */
  guardMs?: number;
}

/** What `startToolBridge` serves. */
export interface ToolBridgeOptions {
  /** The host's own functions. */
  tools: Tool[];
  /** The MCP server's name in `codexArgs`. Default: `'host_tools'`. */
  toolNamespace?: string;
  /** Asked before each of `tools`, and with `codexArgs` before Codex's own actions too. */
  guard?: Guard;
}

/** `'server'` is a `codex app-server` for one turn alone. `'exec'` is `codex exec --json`, which can do less. */
export type Transport = "server" | "exec";

/** One thing that happened in a turn. The last is always one `completion` or one `error`. */
export type TurnEvent =
  | { type: "thread_started", threadId: string }
  | { type: "text_delta", text: string }
  | { type: "text_end", phase?: TextPhase, abandoned?: true }
  | { type: "thinking_delta", thinking: string }
  | { type: "thinking_end" }
  | { type: "tool_call_start", toolCallId: string, toolName: string, detail?: string }
  | { type: "tool_call_delta", toolCallId: string, delta: string }
  | { type: "tool_call_end", toolCallId: string }
  | { type: "tool_output_delta", toolCallId: string, delta: string }
  | { type: "tool_result", toolCallId: string, toolName: string, result: ToolResult }
  | { type: "notice", kind: NoticeKind, message: string }
  | { type: "compaction" }
  | { type: "quota", quota: Quota }
  | { type: "reply_end", usage: Usage, model?: string, costUsd?: number, isSubagent: boolean }
  | { type: "usage", usage: Usage, model?: string, costUsd?: number }
  | { type: "completion", usage: Usage, stopReason: StopReason, model?: string, costUsd?: number, usageByModel?: ModelUsage[], isEstimate?: boolean }
  | { type: "error", message: string, category: ErrorCategory, code: ErrorCode, retryable: boolean, httpStatus?: number, retryAfterMs?: number, 
/** The model's last message, if it gave one. */
text?: string, 
/** Absent when nothing was used. */
usage?: Usage, model?: string, costUsd?: number, usageByModel?: ModelUsage[], isEstimate?: boolean };

/** One prompt. */
export interface TurnInput {
  /** What the model is asked. */
  prompt: string;
  /** PNG, JPEG, GIF or WebP files, by their paths or as bytes. */
  images?: (string | Uint8Array)[];
  /** A JSON Schema, or a Standard Schema such as Zod's, for the final message. */
  outputSchema?: object;
  /** Limits on the turn. */
  timeouts?: Timeouts;
  /** Fails the turn as `budget` once it is spent. */
  budget?: Budget;
  /** Ends the turn with `stopReason: 'cancel'`. */
  signal?: AbortSignal;
  /** Writes `dir/NNN-name.jsonl` as the turn goes. */
  activityLog?: ActivityLogOptions;
  /** Adds a `usage` event after each model request and its tool calls. `transport: 'exec'` refuses it. */
  usageEvents?: boolean;
  /** Adds a `reply_end` event for each model request, a sub-agent's too, without waiting for its tool calls. */
  replyEvents?: boolean;
}

/** What a turn came to. */
export interface TurnResult {
  /** The final message. */
  text: string;
  /** The final message, parsed, when `outputSchema` was given. */
  output?: unknown;
  stopReason: StopReason;
  /** The thread to resume, if one had started. */
  threadId?: string;
  /** For `revert` and `fork`. Absent on exec, and for a review. */
  turnId?: string;
  /** This turn alone, with its sub-agents, also on a resumed thread. */
  usage: Usage;
  /** The model that answered last. */
  model?: string;
  /** In dollars. Absent, and never 0, when a price is not known. */
  costUsd?: number;
  /** Only when several models or gateways served the turn. */
  usageByModel?: ModelUsage[];
  /** True when a provider did not count some request, as after a cut reply, or its own tools' fees. Absent when the figures are exact. */
  isEstimate?: boolean;
  /** The size of the last model request. */
  contextTokens?: number;
  provider?: ProviderUsed;
  /** What paid for the turn. Absent when that is Codex's own login and no request was answered. */
  credential?: Credential;
  activityLogPath?: string;
}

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
