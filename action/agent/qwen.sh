#!/usr/bin/env bash
# shellcheck source=action/agent/recipe.sh
source "$(dirname "$0")/recipe.sh"

export QWEN_HOME=$state OPENAI_BASE_URL=$PATCHGATE_MODEL_URL OPENAI_API_KEY=$PATCHGATE_MODEL_KEY
export OPENAI_MODEL=${PATCHGATE_MODEL:-qwen3-coder-plus} QWEN_CODE_SUPPRESS_YOLO_WARNING=1
echo '{"privacy": {"usageStatisticsEnabled": false}}' > "$state/settings.json"

log=$message_log
# The messages are this run's alone, so what was recorded is added to make them totals.
# shellcheck disable=SC2016 # the variable is jq's
usage='(map(select(.type == "result")) | last.usage)
  // ('$message_usage' | with_entries(.value += ([$before[][.key]] | add))) | {input_tokens, output_tokens}'
totals='input_tokens output_tokens'
answer='last.structured_result // ([.[] | select(.type == "assistant") | .message.content[].text | values] | last)'
# It exits 1 when the model ends in plain text.
is_no_failure='last.error.message // "" | startswith("Model produced plain text")'

# In safe mode, the branch's settings are not obeyed.
run_agent "$modules/.bin/qwen" --auth-type openai --safe-mode --yolo --output-format stream-json \
  --json-schema "@$PATCHGATE_ANSWER_SCHEMA" --max-session-turns "$PATCHGATE_MAX_TURNS" ${resume:+--continue}
