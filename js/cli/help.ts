export const HELP = `Usage:
  codex-host doctor [flags]          Tell whether Codex can run, and why not
  codex-host run [flags] [PROMPT]    Run one turn; "-" or no prompt reads stdin
  codex-host threads [flags] [ID]    List the stored threads, or show one

Flags of doctor and run:
  -m, --model NAME         Default: the Codex config
      --gateway URL        The gateway's base URL, which usually ends in /v1
      --key-env VARIABLE   The variable that holds that gateway's key
      --api NAME           What it speaks: responses (the default), chat or anthropic
      --providers FILE     Gateways as JSON. Default: $PAPERCLIP_CODEX_PROVIDERS
  -s, --sandbox MODE       read-only, workspace-write, development or danger-full-access
  -C, --cwd FOLDER         The working directory
  -c, --config KEY=VALUE   Any Codex setting; may be repeated
      --codex-path FILE    The Codex to run
      --codex-home FOLDER  Default: $CODEX_HOME, else ~/.codex
      --transport WIRE     server (the default), or exec for "codex exec"
      --executor COMMAND   Run commands on another machine, as with
                           "ssh box codex exec-server --listen stdio", or a ws:// or wss:// address
      --executor-token-env VARIABLE
                           The variable that holds that address's token
      --json               Print the report, or one event per line, as JSON

Flags of doctor:
      --probe              Also send one small request to the gateway

Flags of run:
      --effort LEVEL       The reasoning effort, such as low or high
  -i, --image FILE         Attach an image; may be repeated
  -r, --resume THREAD      Continue an earlier thread
      --output-schema FILE A JSON Schema for the final message
      --no-ask             On a terminal too, ask for no approval or answer
      --ephemeral          Store nothing
      --context-window N   The model's context window, in tokens
      --budget-usd N       Fail once this many dollars are spent
      --budget-tokens N    Fail once this many tokens are spent
      --budget-requests N  Fail once this many model requests are spent
      --timeout TIME       Fail after this long, such as 90s, 10m or 1h
      --idle-timeout TIME  Fail after this long without progress
      --soft-timeout TIME  Ask the model to wrap up after this long

Flags of threads, besides --codex-path, --codex-home and --json:
  -C, --cwd FOLDER         Only those that ran in this folder
      --search TEXT        Only those with this in their title
      --archived           The archived ones
      --providers FILE     Redact these gateways' keys; or --gateway with --key-env
`;
