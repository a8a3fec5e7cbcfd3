#!/usr/bin/env bash
# shellcheck source=action/agent/recipe.sh
source "$(dirname "$0")/recipe.sh"

export GEMINI_CLI_HOME=$state GOOGLE_GEMINI_BASE_URL=$PATCHGATE_MODEL_URL GEMINI_API_KEY=$PATCHGATE_MODEL_KEY
# With this variable, it hides nearly all others from the model's commands, those of toolchains too.
unset GITHUB_SHA
mkdir -p "$state/.gemini"
cat > "$state/.gemini/settings.json" << END
{
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "privacy": { "usageStatisticsEnabled": false },
  "model": { "maxSessionTurns": $PATCHGATE_MAX_TURNS },
  "tools": { "exclude": ["google_web_search"] }
}
END

log='if .type == "tool_use" then "> \(.tool_name) \(.parameters.command // .parameters.file_path // "")"
  elif .type == "message" then select(.role == "assistant") | .content
  else .output // .error.message // .message end'
usage='map(.stats | values) | last | {input_tokens, output_tokens}'
# Its last words arrive in pieces.
# shellcheck disable=SC2016 # the variable is jq's
answer='reduce .[] as $event (""; if $event.type == "tool_use" then "" elif $event.role == "assistant" then . + $event.content else . end)'

# It has no flag for a schema, so the model writes the answer's file, which lies outside the checkout.
run_agent "$modules/@google/gemini-cli/bundle/gemini.js" --prompt '' --approval-mode yolo --skip-trust \
  --include-directories "$(dirname "$PATCHGATE_ANSWER")" --output-format stream-json \
  --model "${PATCHGATE_MODEL:-pro}" ${resume:+--resume latest}
