# What the recipes share. Each is the command of `execute`, and with the argument `repair` its repair.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

modules=$(dirname "$0")/node_modules
state=$RUNNER_TEMP/patchgate-agent-$(printf %s "$PATCHGATE_ANSWER" | cksum | cut -d' ' -f1)
events=$state/events
mkdir -p "$state"

if [ "${1:-}" = repair ]; then
  resume=yes prompt=$PATCHGATE_FEEDBACK
else
  resume='' prompt=$PATCHGATE_TASK
  # Conflicts are the agent's work.
  [ -z "${PATCHGATE_MERGE:-}" ] || git merge --no-commit --no-ff "$PATCHGATE_MERGE" || true
fi

# Runs an agent that prints JSON lines. The recipe has set three filters of jq: `log` makes text of one event,
# and `usage` and `answer` read the list of all.
run_agent() {
  local earlier
  earlier=$(cat "$PATCHGATE_ANSWER" 2> /dev/null) || true
  : > "$events"
  # After a time-out too, what is known of the usage is kept.
  trap record_usage EXIT
  trap 'exit 143' TERM
  "$PATCHGATE_NODE" "$@" < "$prompt" | tee "$events" |
    jq --unbuffered -Rr ". as \$line | try (fromjson | ${log:?} | values | tostring | .[:2000]) catch \$line" ||
    [ "$(of_events "${is_no_failure:-false}")" = true ]
  # An answer that the model wrote to the file itself stands.
  [ "$(cat "$PATCHGATE_ANSWER" 2> /dev/null)" = "$earlier" ] || return 0
  # Plain text becomes the report, and leaves the rest of an earlier answer as it was.
  # shellcheck disable=SC2016 # the variable is jq's
  of_events "${answer:?} | values | select(. != \"\")"' |
    if type == "object" then . else
      (sub("^\\s*```(json)?"; "") | sub("```\\s*$"; "") | fromjson? | objects | select(.status))
      // {status: "done"} + (($earlier | fromjson? | objects) // {}) + {report: .}
    end' --arg earlier "$earlier" > "$state/answer"
  [ ! -s "$state/answer" ] || cp "$state/answer" "$PATCHGATE_ANSWER"
}

of_events() { jq -Rnc "${@:2}" "[inputs | fromjson? | objects] | $1" "$events"; }

# A resumed session gives some figures as totals. The recipe lists those in `totals`, and they lose what was recorded.
record_usage() {
  touch "$state/usage"
  # shellcheck disable=SC2016 # the variables are jq's
  of_events "${usage:?}"' | with_entries(select(.value != null) | .key as $name |
      .value -= if $totals | contains($name) then [0, $before[][$name]] | add else 0 end)' \
    --arg totals "${totals:-}" --slurpfile before "$state/usage" | tee -a "$state/usage" >> "${PATCHGATE_USAGE:-/dev/null}"
}

# Claude Code and Qwen Code print the same events.
message_log='if .type == "assistant" then .message.content[] | .text // (select(.name) | "> \(.name) \(.input.command // .input.file_path // "")")
  elif .type == "user" then .message.content[]? | .content? | strings
  elif .type == "result" and .is_error then "error: \(.result // .error.message // .subtype)"
  elif .subtype == "api_retry" then "The request failed, and is tried again: \(.error_status) \(.error)"
  else empty end'
# A run that timed out has no `result`, so its messages are summed. One message can come as several events.
# shellcheck disable=SC2016 # the variable is jq's
message_usage='[map(select(.type == "assistant").message) | group_by(.id)[] | last.usage | objects | to_entries[]]
  | reduce (.[] | select(.value | numbers)) as $one ({}; .[$one.key] += $one.value)'
