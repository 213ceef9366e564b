# Leads a child's process group, and ends it when stdin closes: on request, or because the host died.
# Arguments: the mark, the grace in seconds, then files to remove. The first line of stdin is the child's pid.
trap '' HUP INT TERM PIPE
mark=$1 grace=$2
shift 2
read -r child
read -r _

# Gently first: only Codex knows the sessions that its commands run in.
kill -TERM 0
[ $# -eq 0 ] || rm -f -- "$@"
if kill -0 "$child"; then
  sleep "$grace" &
  while kill -0 "$child" && kill -0 $!; do sleep 0.02; done
fi

marked() {
  if [ -d /proc/self ]; then
    grep -lsF "$mark=" /proc/[0-9]*/environ
  else
    ps -axwwE -o pid= -o command= | while read -r pid rest; do
      case $rest in *"$mark="*) echo "$pid" ;; esac
    done
  fi
}

# Inside exec a process shows no environment. It has memory then (field 23), but no code yet (field 26).
any_in_exec() { grep -qsE '\) ([^ ]+ ){20}[1-9][0-9]* [^ ]+ [^ ]+ 0 ' /proc/[0-9]*/stat; }

# A stray may fork or exec while the list is being made, so only two empty lists in a row count.
was_empty=
for _ in 1 2 3 4 5 6 7 8 9 10; do
  strays=$(marked)
  [ -n "$strays" ] || [ -z "$was_empty" ] || break
  was_empty=
  for stray in $strays; do
    stray=${stray#/proc/}
    kill -KILL "${stray%/environ}"
  done
  if [ -n "$strays" ]; then continue; elif any_in_exec; then sleep 0.02; else was_empty=1; fi
done
kill -KILL 0
