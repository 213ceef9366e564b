# Answers the questions of survey.rs. Arguments: the most bytes of a text, then each of: look PATH, text PATH,
# list PATH, parts PATH WORDS. It changes nothing.
PATH=/usr/bin:/bin:$PATH
export LC_ALL=C
limit=$1
shift

record() { printf '%s\0%s\0%s\0' "$1" "$2" "$3"; }

# Tells of each name on the way to $1, through every link. Succeeds if something is there, with its path in $real.
look() {
  real= rest=$1/ links=0
  while [ -n "$rest" ]; do
    name=${rest%%/*} rest=${rest#*/}
    case $name in
      '' | .) continue ;;
      ..) real=${real%/*}; continue ;;
    esac
    if [ -L "$real/$name" ]; then
      # The dot keeps a line break at the end of the target.
      target=$(readlink -n "$real/$name"; echo .)
      record link "$real/$name" "${target%.}"
      [ $((links += 1)) -le 40 ] || return
      case $target in /*) real= ;; esac
      rest=${target%.}/$rest
      continue
    fi
    real=$real/$name
    if [ -d "$real" ]; then record folder "$real"
    elif [ -f "$real" ]; then record file "$real"
    elif [ -e "$real" ]; then record other "$real"
    else record missing "$real"; return 1
    fi
  done
  real=${real:-/}
}

text() {
  look "$1" && [ -f "$real" ] || return
  content=$(head -c "$limit" "$real" | tr -d '\000')
  record text "$real" "$content"
}

list() {
  look "$1" && [ -d "$real" ] || return
  record listed "$real"
  for entry in "$real"/* "$real"/.[!.]* "$real"/..?*; do
    if [ -e "$entry" ] || [ -L "$entry" ]; then look "$entry"; fi
  done
}

parts() {
  look "$1" && [ -f "$real" ] || return
  record words '' "$2"
  record parts "$real" "$(tr '\000\n' '\n\377' <"$real" | grep -aF -e "$2")"
}

# What a checkout's `.git` leads to would be asked next, at a round trip for each step.
look_ahead() {
  git=$1
  if text "$1"; then
    git=${content#gitdir: }
    case $git in /*) ;; *) git=${1%/*}/$git ;; esac
    text "$git/gitdir" && git=$git/../..
  fi
  text "$git/config"
  list "$git/hooks"
}

# In large blocks, as each write becomes a message.
while [ $# -gt 0 ]; do
  case $1 in
    parts) parts "$2" "$3"; shift ;;
    *) "$1" "$2" ;;
  esac
  case $2 in */.git/HEAD) [ ! -e "${2%/*}" ] || look_ahead "${2%/*}" ;; esac
  shift 2
done 2>/dev/null | dd obs=65536 2>/dev/null
