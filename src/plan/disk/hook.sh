#!/bin/sh
# Every hook of the commands' git. It keeps git from losing a file that the sandbox guards, then runs the user's hook.
name=${0##*/}

# For this script alone, so that it runs no hook, and a path is no pattern.
git() { command git --literal-pathspecs -c core.hooksPath=/dev/null "$@"; }

changed() { git diff --name-only --no-renames --no-ext-diff -z "$@" 2>/dev/null | tr '\0' '\n'; }

# Sets $place to what decides whether git can replace the path $1.
find_place() {
  place=./$1
  while [ "$place" != . ] && { [ -L "$place" ] || [ ! -e "$place" ]; }; do place=${place%/*}; done
}

left_behind() {
  changed "$1" HEAD | while IFS= read -r path; do
    find_place "$path"
    [ -w "$place" ] && continue
    git cat-file -e "HEAD:$path" && git diff --quiet HEAD -- "$path" || printf '%s\n' "$path"
  done 2>/dev/null
}

# git moves to the new branch even if it could not write a file, which the next commit would then set back.
undo_incomplete_switch() {
  paths=$(left_behind "$1")
  [ -n "$paths" ] || return 0
  printf '%s\n' 'error: the sandbox protects these files, and they differ on that branch:' "$paths" >&2
  printf '%s\n' "$paths" | git reset -q "$1" --pathspec-from-file=-
  # Unless the log has this switch, that name stands for an earlier branch.
  last=$(git log -g -1 --format=%gs | grep -q '^checkout: moving' && git rev-parse --symbolic-full-name '@{-1}')
  case $last in
    # `checkout -B` may have moved that branch too.
    refs/heads/*) git checkout -q -B "${last#refs/heads/}" "$1" ;;
    *) git checkout -q --detach "$1" ;;
  esac && echo 'The switch has been undone.' >&2
  exit 1
}

# A file in a hidden folder looks deleted, and a placeholder looks like an emptied file.
refuse_false_changes() {
  paths=$(changed --cached --diff-filter=DM | while IFS= read -r path; do
    find_place "$path"
    [ -w "$place" ] && continue
    if [ -d "$place" ]; then
      [ -n "$(ls -A "$place")" ] && continue
    else
      [ "$(git cat-file -s ":./$path")" = 0 ] || continue
    fi
    printf '%s\n' "$path"
  done 2>/dev/null)
  [ -n "$paths" ] || return 0
  printf '%s\n' 'error: these files only look changed, as the sandbox hides them or holds their place:' "$paths" >&2
  echo 'Leave them out of the commit.' >&2
  exit 1
}

case $name in
  # A rebase stops by itself at such a file.
  post-checkout) [ "$3" = 0 ] || [ -d "$(git rev-parse --git-path rebase-merge)" ] || undo_incomplete_switch "$1" ;;
  pre-commit) refuse_false_changes ;;
esac
# The user's hook may ask git for its folder. git skips an include that is missing.
GIT_CONFIG_PARAMETERS=$(printf '%s\n' "$GIT_CONFIG_PARAMETERS" | sed 's/codex-host-hooks\.gitconfig/missing/g')
users_hook=$(command git rev-parse --git-path "hooks/$name") || exit
[ ! -x "$users_hook" ] || exec "$users_hook" "$@"
