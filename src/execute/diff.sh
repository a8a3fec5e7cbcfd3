#!/bin/sh
# The value of diff.external. No value of that key means "built in", so this prints what the
# built-in diff would. Git passes: path old-file old-id old-mode new-file new-id new-mode [new-path header]
if [ $# -lt 7 ]; then
  printf '* Unmerged path %s\n' "$1"
  exit 0
fi
old="a/$1" new="b/${8:-$1}"
printf 'diff --git %s %s\n' "$old" "$new"
if [ "$4" = . ]; then
  printf 'new file mode %s\n' "$7"
  old=/dev/null
elif [ "$7" = . ]; then
  printf 'deleted file mode %s\n' "$4"
  new=/dev/null
elif [ "$4" != "$7" ]; then
  printf 'old mode %s\nnew mode %s\n' "$4" "$7"
fi
printf '%s' "${9:-}" | grep -v '^index '
git diff --no-index --no-ext-diff --no-textconv --no-color --binary -- "$2" "$5" | {
  while IFS= read -r line; do
    case $line in
      'index '*) ids=${line#index } && printf 'index %s\n' "${ids%% *}" ;;
      '+++ '*) printf -- '--- %s\n+++ %s\n' "$old" "$new" && break ;;
      'GIT binary patch') printf '%s\n' "$line" && break ;;
    esac
  done
  cat
}
