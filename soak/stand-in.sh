#!/bin/sh
# A `codex exec` that starts in a millisecond, and does the work that its prompt names. Node plays the server.
[ "$1" = exec ] || exec "$SOAK_SERVER" "$@"
read -r _ work id
url=

item() { printf '{"type":"item.%s","item":{"id":"%s","type":"%s",%s}}\n' "$@"; }

# As Codex does, it lists the host's tools before it starts the thread.
for setting; do
  value=${setting#*=\"}
  case $setting in
    mcp_servers.host_tools.url=*) url=${value%\"} ;;
    mcp_servers.host_tools.env_http_headers.Authorization=*) variable=${value%\"} ;;
  esac
done
if [ -n "$url" ]; then
  echo "authorization: $(printenv "$variable")" |
    curl --silent --noproxy '*' --header @- --header 'accept: application/json, text/event-stream' \
      --json '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' "$url" >/dev/null
fi

echo '{"type":"thread.started","thread_id":"01a2d545-b529-74c2-881a-ec6c1bdb42f3"}'
case $work in
  command | tool | hang)
    item started item_0 command_execution '"command":"sleep 600"'
    # As Codex does, in a session of its own.
    setsid sleep 600 >/dev/null 2>&1 &
    [ "$work" != hang ] || wait $! || exit 1
    item completed item_0 command_execution '"command":"sleep 600","aggregated_output":"out","exit_code":0'
    ;;
  flood)
    yes "$(item completed item_0 reasoning "\"text\":\"$(printf %040000d 0)\"")" | head -n 64
    ;;
  cut)
    printf '{"type":"item.completed","item":{"id":"item_0","type":"agent_mes'
    exit 0
    ;;
esac
item completed item_1 agent_message '"text":"{\"id\":\"'"$id"'\"}"'
echo '{"type":"turn.completed","usage":{"input_tokens":100,"output_tokens":7}}'
