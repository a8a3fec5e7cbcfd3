#!/usr/bin/env bash
# Starts the branch's code. With isolation this is the second user already, so nothing here is a guard.
# Usage: inside.sh FOLDER home | setup SCRIPT | execute COMMAND..., with variables on standard input.
set -euo pipefail
state=$1 stage=$2
shift 2
while IFS= read -r -d '' pair; do export "${pair?}"; done

case $stage in
  home)
    mkdir -p ~/.local/bin
    # Corepack installs beside itself, and rustup in its own folder. The runner's are read-only.
    if corepack=$(command -v corepack); then ln -s "$corepack" ~/.local/bin; fi
    if [ -d "$RUSTUP_HOME" ] && [ -n "$(find . -maxdepth 3 -name Cargo.toml -print -quit)" ]; then
      cp -R "$RUSTUP_HOME" ~/.rustup
      echo "RUSTUP_HOME=$HOME/.rustup" >> "$state/env"
    fi
    exit
    ;;
  setup) export GITHUB_ENV=$state/env GITHUB_PATH=$state/path ;;
esac

# As between steps, the set-up hands on variables and folders for PATH.
touch "$state/env" "$state/path"
while IFS= read -r line; do
  if [[ $line =~ ^([A-Za-z_][A-Za-z0-9_]*)\<\<(.+)$ ]]; then
    variable=${BASH_REMATCH[1]} end=${BASH_REMATCH[2]} text=
    while IFS= read -r line && [ "$line" != "$end" ]; do text+=$line$'\n'; done
    export "$variable=${text%$'\n'}"
  elif [[ $line =~ ^[A-Za-z_][A-Za-z0-9_]*= ]]; then
    export "${line?}"
  fi
done < "$state/env"
while IFS= read -r line; do PATH=${line:+$line:}$PATH; done < "$state/path"

[ "$stage" = execute ] || set -- bash --noprofile --norc -eo pipefail -c "$1"
exec "$@" < /dev/null
