# Runs the set-up and then `execute`, by default as a second user. The end of run.sh, as the job's user.
# shellcheck shell=bash disable=SC2154

warn() { echo "::warning title=patchgate::$1"; }

here=$(cd "$(dirname "$0")/agent" && pwd)
# shellcheck source=action/agent/inputs.sh
source "$here/inputs.sh"
out=$PGATE_FOLDER secrets=" $(printf %s "${PGATE_SECRET:-}" | tr '\r\n' '  ') "
options=()
[[ ${PGATE_KEEP_HOME:-} =~ ^(true|True|TRUE)$ ]] || options+=(--keep-home)
has_repair=${PGATE_REPAIR:+yes}
unset "${!PGATE_@}" PATCHGATE_RELEASE_TOKEN

# The kit holds what the second user needs of ours. It gets a copy that it cannot change.
kit=$out.kit
mkdir "$kit"
cp "$here"/*.sh "$kit"

# In the kit, since npm would obey the checkout's .npmrc.
install_agent() {
  local node
  command -v jq > /dev/null || fail 'The agent needs jq. Install it in an earlier step.'
  # The project may use an older Node.js than the agent does.
  for node in "$(command -v node)" "${RUNNER_TOOL_CACHE:-}"/node/*/*/bin/node ''; do
    [ -n "$node" ] || fail "$agent needs Node.js $node_major or newer, on PATH or in the tool cache. Add actions/setup-node before this step."
    if [ -x "$node" ] && [ "$("$node" -p 'parseInt(process.versions.node)')" -ge "$node_major" ]; then break; fi
  done
  (cd "$kit" && PATH=${node%/*}:$PATH npm install --prefix . --ignore-scripts --no-audit --no-fund "$package") ||
    fail "npm could not install $package. Its output above has the cause."
  # Qwen Code's install script would do this.
  find "$kit/node_modules" -path '*/vendor/*' -name rg -type f -exec chmod +x {} +
  export PATCHGATE_NODE=$node PATCHGATE_MODEL=$model PATCHGATE_MAX_COST=$max_cost PATCHGATE_MAX_TURNS=$max_turns
}

# Puts the options before the command. $1 is the kit, where the command will see it.
complete_arguments() {
  if [ -n "$agent" ]; then
    [ -n "$has_repair" ] || options+=("--repair=bash $(printf %q "$1/$agent.sh") repair")
    # Qwen Code rewrites this file into its newest form, even in safe mode.
    [ "$agent" != qwen ] || options+=(--leave-out=.qwen/settings.json)
    arguments+=(-- bash "$1/$agent.sh")
  fi
  arguments=(execute ${options[@]+"${options[@]}"} "${arguments[@]:1}")
}

# The job's variables, less the runner's own and any that holds the key. The set-up gets no `secret` either.
variables_for() {
  local name
  for name in $(compgen -e); do
    case $name in
      ACTIONS_* | INPUT_* | XDG_* | GITHUB_ENV | GITHUB_OUTPUT | GITHUB_PATH | GITHUB_STATE | GITHUB_STEP_SUMMARY) continue ;;
      GITHUB_TOKEN | GH_TOKEN) [[ $secrets = *" $name "* ]] || continue ;;
    esac
    [[ $1 != setup || $secrets != *" $name "* ]] || continue
    [[ -n $key && ${!name} = *"$key"* ]] || printf '%s=%s\0' "$name" "${!name}"
  done
}

# The runner would obey workflow commands in the set-up's output.
as_text() { tr '\r' '\n' | while IFS= read -r line || [ -n "$line" ]; do printf 'setup: %s\n' "${line//##\[/## [}"; done; }
setup_failed() { fail 'The input "setup" failed, so no agent ran. Its output has the cause. With isolation, it has no sudo: install system packages in an earlier step.'; }

if [ "$isolation" = off ]; then
  [ -z "$key" ] || warn "Isolation is off: the branch's code can read the model's key, use sudo and Docker, reach the network and change later steps."
  [ -z "$agent" ] || install_agent
  if [ -n "$setup" ]; then
    variables_for setup | env -i "$BASH" "$kit/inside.sh" "$kit" setup "$setup" > >(as_text) 2>&1 || setup_failed
  fi
  if [ -n "$key" ]; then
    export PATCHGATE_MODEL_URL=$origin$prefix PATCHGATE_MODEL_KEY=$key
    options+=(--secret=PATCHGATE_MODEL_KEY)
  fi
  complete_arguments "$kit"
  exec "$BASH" "$kit/inside.sh" "$kit" execute "$binary" "${arguments[@]}" < /dev/null
fi

cannot_isolate() { fail "This runner cannot isolate the agent: $1. With \"isolation: off\" it runs anyway, and the branch can read the key."; }
[ "$(uname -s)" = Linux ] || cannot_isolate 'it is not Linux. Use a hosted Ubuntu runner'
sudo -n true || cannot_isolate 'sudo is missing, or asks for a password. Use a hosted Ubuntu runner'
[[ $PWD/ = "$GITHUB_WORKSPACE"/* ]] || cannot_isolate 'this step does not run in the workspace. Remove its working directory'
[ "$network" = closed ] || warn "The network is open: the branch's code can send the source anywhere, and reach what this runner can. The key stays out of its reach."

name=patchgate-$(printf %s "$out" | cksum | cut -d' ' -f1)
box=/var/lib/$name
# In a session of its own, nothing that it starts has the runner's terminal.
as_root() { setsid --wait sudo -n bash "$here/isolate.sh" "$name" "$@"; }
cause=$(as_root check "$network") || cannot_isolate "$cause"

[ -z "$agent" ] || install_agent
cp "$binary" "$kit/patchgate"
for index in "${!arguments[@]}"; do
  flag=${arguments[index]%%=*} value=${arguments[index]#*=}
  case $flag in
    --) break ;;
    --out) arguments[index]=--out=$box/out ;;
    --repo)
      [[ $(realpath -m -- "$value")/ = "$(realpath "$GITHUB_WORKSPACE")"/* ]] ||
        cannot_isolate '"working-directory" is outside the workspace. Check out below it'
      ;;
    --task | --plan | --policy)
      if [[ $value = /* && $value != "$GITHUB_WORKSPACE"/* && -f $value ]]; then
        cp "$value" "$kit/${flag#--}"
        arguments[index]=$flag=$box/kit/${flag#--}
      fi
      ;;
  esac
done
complete_arguments "$box/kit"

# From here on there is something for the Action's last step to end.
echo "isolated=$name" >> "$GITHUB_OUTPUT"
as_root make "$kit" "$GITHUB_WORKSPACE" || cannot_isolate 'the second user or its copy of the checkout could not be made. The cause is above'

rustup=${RUSTUP_HOME:-$HOME/.rustup}
as_root view "$HOME" "$RUNNER_TEMP" "$GITHUB_WORKSPACE" "$PATH:${RUNNER_TOOL_CACHE:-}:$rustup" ||
  cannot_isolate 'its files could not be made read-only for the second user. The cause is above'

# The second user's folders stand in for those that it cannot write.
own=(
  "HOME=$box/home" "USER=$name" "LOGNAME=$name" TMPDIR=/tmp "PATH=$box/home/.local/bin:$box/home/.cargo/bin:$PATH"
  "CARGO_HOME=$box/home/.cargo" "RUSTUP_HOME=$rustup" "NPM_CONFIG_PREFIX=$box/home/.local"
  "PIPX_HOME=$box/home/.pipx" "PIPX_BIN_DIR=$box/home/.local/bin"
)
# Variables travel on standard input, since every process can read arguments. In the background, so that a trap can run.
is_cancelled=
as_second_user() {
  local status
  { variables_for "$1"; printf '%s\0' "${own[@]}"; } |
    as_root enter bash "$box/kit/inside.sh" "$box/state" "$@" &
  local child=$!
  trap 'is_cancelled=yes; as_root cancel' INT TERM
  wait "$child" && status=0 || status=$?
  if [ -n "$is_cancelled" ]; then
    wait "$child" || true
    exit 130
  fi
  trap - INT TERM
  return "$status"
}

as_second_user home || cannot_isolate 'the second user could not start. The cause is above'
if [ -n "$setup" ]; then
  as_second_user setup "$setup" > >(as_text) 2>&1 || setup_failed
fi
[ "$network" = open ] || as_root close || cannot_isolate 'nftables refused the rules. The cause is above'
proxy=$(as_root proxy "$origin" "$prefix" "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" <<< "$key") ||
  fail 'The proxy for the model did not start. The cause is above; check "agent-url".'
own+=("PATCHGATE_MODEL_URL=$proxy$prefix" PATCHGATE_MODEL_KEY=unused)
echo "The branch's code runs as $name, without sudo, on a copy of the checkout. The network is $network."
as_second_user execute "$box/kit/patchgate" "${arguments[@]}"
exit
