# Checks the agent's inputs before anything is installed or run. A part of start.sh.
# shellcheck shell=bash disable=SC2034,SC2154

agent=${PGATE_AGENT:-} url=${PGATE_AGENT_URL:-} setup=${PGATE_SETUP:-}
network=${PGATE_NETWORK:-closed} isolation=${PGATE_ISOLATION:-on}
model=${PGATE_MODEL:-} max_cost=${PGATE_MAX_COST:-10} max_turns=${PGATE_MAX_TURNS:-200}
# A pasted secret often ends in a line break.
key=${PGATE_AGENT_KEY:-} key=${key%"${key##*[![:space:]]}"}

[ "$PGATE_COMMAND" = execute ] || fail "The input \"$agent_input\" is for execute alone. Move it to the job that runs untrusted code."
[[ $network =~ ^(closed|open)$ ]] || fail 'The input "network" takes closed or open.'
[[ $isolation =~ ^(on|off)$ ]] || fail 'The input "isolation" takes on or off.'
[[ $max_cost =~ ^[0-9]+(\.[0-9]+)?$ && $max_cost =~ [1-9] ]] || fail 'The input "max-cost" takes US dollars above zero, such as 2.50.'
[[ $max_turns =~ ^[1-9][0-9]{0,5}$ ]] || fail 'The input "max-turns" takes a whole number above zero.'

if [ -n "$agent" ]; then
  while read -r known node_major package maker; do
    [ "$known" != "$agent" ] || break
  done < "$here/packages.txt"
  [ "$known" = "$agent" ] || fail 'The input "agent" takes codex, claude, gemini or qwen. For another agent, use "run".'
  [ -z "${PGATE_RUN:-}" ] || fail 'The inputs "agent" and "run" both name the command. Remove one.'
  [ -n "${PGATE_TASK:-}" ] || fail 'The agent has no task. Set "task: true" here and on plan, or name a file.'
  [ -z "${PGATE_MAX_COST:-}" ] || [ "$agent" = claude ] || warn "\"max-cost\" has no effect, since $agent has no such cap. Give the key a spending limit."
  [ -z "${PGATE_MAX_TURNS:-}" ] || [ "$agent" != codex ] || warn '"max-turns" has no effect, since codex has no such cap. Set "timeout".'
  url=${url:-$maker}
else
  for one in model max-cost max-turns; do
    [ -z "$(input "$one")" ] || fail "The input \"$one\" needs \"agent\". Give your own agent its options in \"run\"."
  done
  [ -n "${PGATE_RUN:-}" ] || fail "The input \"$agent_input\" needs a command. Set \"agent\" or \"run\"."
fi

if [ -z "$key$url${PGATE_NETWORK:-}${PGATE_ISOLATION:-}" ]; then
  # Only "setup" and "run" are given, so there is no key to keep.
  isolation=off
else
  [ -n "$key" ] || fail 'The input "agent-key" is empty. Store the secret where this job can read it; "patchgate doctor" checks that.'
  [ -n "$url" ] || fail 'With "run", the input "agent-key" needs "agent-url". Set it to the base address of the API that takes the key.'
  # Both go into the proxy's configuration, so neither may hold its syntax.
  [[ $key =~ ^[A-Za-z0-9._~+/=:-]{8,}$ ]] || fail 'The input "agent-key" is too short, or has a character that no key has. Store the key alone, without quotes.'
  [[ $url =~ ^(https://[A-Za-z0-9.-]+|http://127\.0\.0\.1|http://localhost)(:[0-9]+)?((/[A-Za-z0-9._~-]+)*)/?$ ]] ||
    fail 'The input "agent-url" takes https://HOST/PATH, with no user or query. Plain http is for 127.0.0.1 and localhost alone.'
  origin=${BASH_REMATCH[1]}${BASH_REMATCH[2]} prefix=${BASH_REMATCH[3]}
  [[ "${arguments[*]} $setup $model $url" != *"$key"* ]] || fail "Another input holds the model's key, where the branch could read it. Give it as \"agent-key\" alone."
fi
