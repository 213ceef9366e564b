# Leads a child's process group, and ends it at an empty line on stdin, or at its end when the host has died.
# Arguments: the mark's variable, the reach, the grace in seconds, then what to remove afterwards, each as file:PATH,
# placeholder:HASH:PATH, or folder:HASH:PATH for a placeholder folder that was missing at the start.
# The reach is "commands", "all", or "servers" for all where some are MCP servers.
# $HELPERS is a folder on the PATH of the child's file helpers. The reach "helpers" is for those of the process $OWNER.
# The first line of stdin is the child's pid; a later one is a manner. The mark's values are those of mark.rs.
trap '' HUP INT TERM PIPE
mark=$1 reach=$2 grace=$3 manner= is_host_gone=
shift 3
read -r child || is_host_gone=1
while read -r line && [ -n "$line" ]; do manner=$line; done
if [ "$manner" = spare-group-after-exit ] && ! kill -0 "$child"; then manner=spare-group; fi

# Gently first: only Codex knows the sessions that its commands run in.
case $manner in
  spare-group) kill -TERM "$child" ;;
  let-finish) ;;
  *) kill -TERM 0 ;;
esac
for item; do
  case $item in file:*) rm -f -- "${item#file:}" ;; esac
done
if kill -0 "$child"; then
  sleep "$grace" &
  while kill -0 "$child" && kill -0 $!; do sleep 0.02; done
  kill -KILL $!
fi

# The brackets keep the pattern from finding itself in a list of commands.
marked() {
  if [ -d /proc/self ]; then
    grep -lsE "${mark}[=]$1" /proc/[0-9]*/environ
  else
    ps -axwwE -o pid= -o command= | awk "/${mark}[=]$1/ { print \$1 }"
  fi
}

# Codex reads and writes files through sandboxes that have no mark. One that is killed as it starts leaves a process
# that waits for ever.
helpers() {
  [ "$reach" != commands ] && [ -n "$HELPERS" ] || return
  for file in $(grep -lsF -- "$HELPERS" /proc/[0-9]*/environ); do
    if grep -qsE -- '--die-with-paren[t]|--sandbox-policy-cw[d]' "${file%/*}/cmdline"; then echo "$file"; fi
  done
}

is_running() { grep -qs . "/proc/$1/cmdline"; }

statuses() { grep -ahs '' /proc/[0-9]*/stat; }

# A look at a process's environment finds nothing if it meets an exec. Inside one, the process has memory (field 23)
# but no code yet (field 26). After one, its stack (field 28) is not where it was in the statuses $1.
any_exec_since() {
  now=$(statuses)
  printf '%s\n' "$1" "$now" | awk '{
    pid = $1
    sub(/.*\) /, "pid name ")
    if ($23 > 0 && ($26 == 0 || (pid in stack && stack[pid] != $28))) found = 1
    stack[pid] = $28
  } END { exit !found }'
}

# A sandbox holds this lock while it clears up. Killed in the middle of that, it would leave no record.
lock_registry() {
  [ -z "$is_locked" ] && [ -n "$REGISTRY" ] && [ -f "$REGISTRY/lock" ] && [ -O "$REGISTRY/lock" ] || return
  is_locked=1
  command exec 9<"$REGISTRY/lock" && flock -w 2 9
}

# A stray may fork while the list is being made, so only two empty lists in a row count.
kill_marked() {
  was_empty=
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    [ -z "$was_empty" ] || before=$(statuses)
    strays=$(marked "$1"; helpers)
    if [ -z "$strays" ] && [ -n "$was_empty" ]; then
      any_exec_since "$before" || break
      sleep 0.02
    fi
    was_empty=1
    for stray in $strays; do
      was_empty=
      lock_registry
      stray=${stray#/proc/}
      kill -KILL "${stray%/environ}"
    done
  done
}

# Each sandbox that covers the path $2 has a record in the folder $1, named by its pid. "synthetic" means that the
# path was missing. The last sandbox to end removes the placeholder, so that is left to one that still runs.
# The process $LEAVING has no more use for its records.
remove_placeholder() {
  [ -d "$1" ] && [ -O "$1" ] || return
  lock_registry
  is_abandoned= is_in_use=
  for record in "$1"/[0-9]*; do
    if [ "${record##*/}" != "$LEAVING" ] && is_running "${record##*/}"; then
      is_in_use=1
    elif [ "$(stat -c %Y "$record")" -ge "$SINCE" ]; then
      grep -qsx synthetic "$record" && is_abandoned=1
      rm -f -- "$record"
    fi
  done
  [ -z "$is_in_use" ] || return
  if [ -n "$is_abandoned" ] && [ ! -L "$2" ]; then
    if [ -f "$2" ] && [ ! -s "$2" ]; then rm -f -- "$2"; else rmdir -- "$2"; fi
  fi
  rmdir -- "$1"
}

# While their owner runs, they end by themselves and may be another thread's.
if [ "$reach" = helpers ]; then
  sleep "$grace" &
  while is_running "$OWNER"; do
    [ -n "$(helpers)" ] && kill -0 $! || kill -KILL 0
    sleep 0.1
  done
fi
# Codex has told its MCP servers to stop, and does not wait for them.
if [ "$reach" = servers ]; then
  sleep 0.4 &
  while [ -n "$(marked server)" ] && kill -0 $!; do sleep 0.02; done
fi
if [ "$reach" = commands ]; then
  kill_marked 1
elif [ "$manner" = spare-group ]; then
  kill -KILL "$child"
  kill_marked '(1|server)'
else
  kill_marked ''
fi
# A thread's Codex starts sandboxes until the server's watchdog has ended it.
if [ -n "$is_host_gone" ] && [ -n "$AWAITED_HOST" ]; then
  sleep 3 &
  while grep -qszx "WATCHDOG_OF_HOST=$AWAITED_HOST" /proc/[0-9]*/environ && kill -0 $!; do sleep 0.05; done
fi
for item; do
  place=${item#*:}
  records=$REGISTRY/${place%%:*} path=${place#*:}
  case $item in
    placeholder:*) remove_placeholder "$records" "$path" ;;
    # Sandboxes that overlap can leave one with no record.
    folder:*) [ ! -d "$path" ] || { lock_registry; [ -d "$records" ] || rmdir -- "$path"; } ;;
  esac
done
[ "$manner" = spare-group ] || kill -KILL 0

# What is left has 30 seconds, for which nobody waits.
exec 9<&-
(
  REGISTRY=
  sleep 30 &
  while kill -0 $! && { [ -n "$(marked '')" ] || { sleep 0.1 && [ -n "$(marked '')" ]; }; }; do sleep 0.2; done
  kill_marked ''
  kill -KILL 0
) &
