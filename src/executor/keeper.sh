# The far end of keeper.rs. Arguments: the thread's mark, the number of the keeper before this one, the steps as
# NAME PATH TEXT, "--", and the places of placeholders. Each line of stdin is an order with its receipt.
trap '' HUP INT TERM PIPE
mark=$1 before=$2 text= held=
shift 2

# The exec-server started our parent, and put a folder of its own on PATH.
server=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$PPID/status")
own_folder=$(printf %s "$PATH" | tr : '\n' | grep -m 1 '/codex-arg0[^/]*$')

# The watchdog ends with its whole process group.
sweep() { setsid sh -c 'eval "$WATCHDOG"' codex-host-watchdog "$@" </dev/null >/dev/null 2>&1 8<&-; }

add() { text="$text$1
"; }

# By a rename, which follows no link that a command has left.
save() {
  draft=$(mktemp "${1%/*}/.tmpXXXXXX") && printf %s "$text" >"$draft" && chmod "$2" "$draft" && mv -fT "$draft" "$1" && text=
}

# As Commondir::hold in plan/disk/prepare.rs, with which it shares the lock.
hold() {
  while :; do
    if [ ! -e "$1" ] && [ ! -L "$1" ]; then
      draft=$(mktemp "${1%/*}/.tmpXXXXXX") && echo "$2" >"$draft" && chmod 644 "$draft" || return
      ln "$draft" "$1" 2>/dev/null || [ -e "$1" ] || { mv -n "$draft" "$1" || return; }
      rm -f "$draft"
    fi
    command exec 8<"$1" || { [ -e "$1" ] || [ -L "$1" ] && return 1; continue; }
    flock -s 8 || return
    [ "$(head -c 16 <&8)" = "$2" ] || return 0
    [ "$1" -ef /proc/$$/fd/8 ] && held=$1 && return
  done
}

is_vacant() { [ ! -e "$1" ] || grep -qsx synthetic "$REGISTRY/$2"/*; }

# As Reservation::take in process/reservation.rs.
reserve() {
  for item; do
    place=${item#*:}
    [ "${item%%:*}" = reserved ] && is_vacant "${place#*:}" "${place%%:*}" || continue
    records=$REGISTRY/${place%%:*}
    mkdir -p "$REGISTRY" && (flock 9 && mkdir -p "$records" && echo synthetic >"$records/$$") 9>>"$REGISTRY/lock"
  done
}

# After a cut link, the last keeper may still wait. It would end this one's commands when it finds out.
[ "$before" = 0 ] || sweep "${mark}_$before" all 0

while [ "$1" != -- ]; do
  case $1 in
    folder) [ -d "$2" ] || mkdir -p "$2" ;;
    link) ln -sT "$3" "$2" 2>/dev/null || : ;;
    line) add "$3" ;;
    lines-of) [ ! -f "$2" ] || add "$(head -c 1048576 "$2")" ;;
    line-if-vacant) if [ -d "$2" ]; then [ -n "$(ls -A "$2")" ]; else [ -s "$2" ]; fi || add "$3" ;;
    save) save "$2" 600 ;;
    program) [ -x "$2" ] || { add "$3" && save "$2" 700; } ;;
    hold) hold "$2" "$3" ;;
    reserve) ! is_vacant "$2" "$3" || { set -- "$@" "reserved:$3:$2" && echo reserves; } ;;
    note-missing) [ -e "$2" ] || set -- "$@" "folder:$3:$2" ;;
  esac || exit 1
  shift 3
done
shift
[ "$before" = 0 ] || sweep "$mark" commands 0 "$@"
exec 2>/dev/null
echo ready

while read -r order receipt; do
  case $order in
    sweep) sweep "$mark" commands 0 "$@" ;;
    reserve) LEAVING= && reserve "$@" ;;
    # While a command runs, this is left to the sweep that ends it.
    release) export LEAVING=$$ && { grep -qs "$mark=1" /proc/[0-9]*/environ || sweep "$mark" commands 0 "$@"; } ;;
    list)
      {
        grep -ls "$mark=1" /proc/[0-9]*/environ
        grep -asH '' /proc/[0-9]*/stat
        grep -sHE '^(read_bytes|write_bytes|wchar)' /proc/[0-9]*/io
      } | dd obs=65536
      ;;
    *) break ;;
  esac
  printf '\n%s\n' "$receipt"
done
export LEAVING=$$
sweep "$mark" commands 0 "$@"
if [ -n "$held" ] && flock -u 8 && flock -n 8 && [ "$held" -ef /proc/$$/fd/8 ]; then rm -f "$held"; fi

# The exec-server may be about to exit, and then kills its file helpers. Nobody waits for this.
exec >/dev/null 8<&-
export HELPERS="$own_folder" OWNER="$server"
sweep "$mark" helpers 2 &
