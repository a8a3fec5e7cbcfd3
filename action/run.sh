#!/usr/bin/env bash
# Turns the Action's inputs, which arrive only as PGATE_* variables, into one command line.
set -euo pipefail

# shellcheck source=action/flags.sh
source "$(dirname "$0")/flags.sh"
binary=$PGATE_BINARY
arguments=("$PGATE_COMMAND")

fail() {
  echo "::error title=patchgate::$1" >&2
  exit 2
}

input() {
  local name
  name=PGATE_$(printf %s "$1" | tr 'a-z-' 'A-Z_')
  printf %s "${!name:-}"
}

if [ "$PGATE_COMMAND" = execute ] && [ -n "${PGATE_CREDENTIAL:-}" ]; then
  fail "The input \"$PGATE_CREDENTIAL\" is set in the job that runs untrusted code. Give it to the plan and publish jobs alone."
fi

# A plan that was given and is empty was lost on the way. Without it, an agent would run for nothing.
plan=${PGATE_PLAN-none}
case $PGATE_COMMAND in
  execute | check | publish | finish) [ -n "$plan" ] || [ -n "${PGATE_BASE:-}" ] || arguments+=(--plan=) ;;
esac
[ -z "$plan" ] || [ "$plan" = none ] || arguments+=("--plan=$plan")

# One artifact is downloaded into the folder itself, and each of several into one of its name.
last_attempt() {
  local folder attempt last=0 found=$1
  for folder in "$1"/*~*/; do
    attempt=${folder##*~} attempt=${attempt%/}
    if [[ $attempt =~ ^[1-9][0-9]{0,5}$ ]] && [ "$attempt" -gt "$last" ]; then last=$attempt found=${folder%/}; fi
  done
  printf %s "$found"
}

case ${PGATE_TASK:-} in
  true | True | TRUE) PGATE_TASK=$(last_attempt "$PGATE_TASK_FOLDER")/task.md ;;
  false | False | FALSE) PGATE_TASK= ;;
esac

# An input that does not fit the command is passed all the same, so that patchgate names it.
for flag in repo task "${value_flags[@]}"; do
  value=$(input "$flag")
  [ -z "$value" ] || arguments+=("--$flag=$value")
done
for flag in "${list_flags[@]}"; do
  while read -r value; do
    value=${value%$'\r'}
    [ -z "$value" ] || arguments+=("--$flag=$value")
  done <<< "$(input "$flag")"
done
for flag in "${switch_flags[@]}"; do
  case $(input "$flag") in
    true | True | TRUE) arguments+=("--$flag") ;;
    false | False | FALSE | '') ;;
    *) fail "The input \"$flag\" takes true or false." ;;
  esac
done

# The download is one unextracted file. Without it, patchgate reports why.
find_download() {
  local try files state=absent
  for try in own first second; do
    files=("$(last_attempt "$PGATE_FOLDER/$try")"/*)
    case $(input "$try") in
      success)
        if [ -f "${files[0]}" ]; then
          artifact=${files[0]}
          [ "$try" != own ] || run=$GITHUB_RUN_ID
          return
        fi
        ;;
      failure) if [ -f "${files[0]}" ]; then state=damaged; else state=failed; fi ;;
    esac
  done
  export PATCHGATE_DOWNLOAD=$state
}

case $PGATE_COMMAND in
  plan | publish) [ -z "${PGATE_ARTIFACT_NAME:-}" ] || arguments+=("--artifact-name=$PGATE_ARTIFACT_NAME") ;;
esac

case $PGATE_COMMAND in
  plan | finish) ;;
  execute)
    arguments+=("--out=$PGATE_FOLDER")
    [ -z "${PGATE_RUN:-}" ] || arguments+=(-- bash --noprofile --norc -eo pipefail -c "$PGATE_RUN")
    ;;
  check | publish)
    artifact=${PGATE_ARTIFACT:-} run=${PGATE_RUN_ID:-${PGATE_ENDED_RUN:-}}
    [ -n "$artifact" ] || find_download
    [ "$PGATE_COMMAND" = check ] || [ -z "$run" ] || arguments+=("--run-id=$run")
    arguments+=(-- "${artifact:-$PGATE_FOLDER}")
    ;;
  lint)
    [ -n "${PGATE_FORMAT:-}" ] || arguments+=(--format=annotations)
    arguments+=("--sarif=$PGATE_FOLDER/patchgate.sarif" --)
    while read -r value; do
      [ -z "$value" ] || arguments+=("$value")
    done <<< "${PGATE_PATHS:-}"
    ;;
  *) fail 'The input "command" must be plan, execute, publish, finish, check, lint or wake.' ;;
esac

for agent_input in agent agent-key agent-url setup model max-cost max-turns network isolation; do
  # shellcheck source=action/agent/start.sh
  [ -z "$(input "$agent_input")" ] || source "$(dirname "$0")/agent/start.sh"
done

[ -z "${PGATE_TOKEN:-}" ] || export PATCHGATE_TOKEN=$PGATE_TOKEN
[ -z "${PGATE_COMMENT_TOKEN:-}" ] || export PATCHGATE_COMMENT_TOKEN=$PGATE_COMMENT_TOKEN
[ -z "${PGATE_SIGNING_KEY:-}" ] || export PATCHGATE_SIGNING_KEY=$PGATE_SIGNING_KEY
unset "${!PGATE_@}" PATCHGATE_RELEASE_TOKEN
# `exec`, so that the signal of a cancelled job reaches patchgate.
exec "$binary" "${arguments[@]}"
