#!/usr/bin/env bash
# shellcheck source=action/agent/recipe.sh
source "$(dirname "$0")/recipe.sh"

export CODEX_HOME=$state
cat > "$state/config.toml" << END
sandbox_mode = "danger-full-access"
approval_policy = "never"
allow_login_shell = false # /etc/profile may reset PATH, and so lose the toolchains
web_search = "disabled"
analytics.enabled = false
model_provider = "patchgate"
model_providers.patchgate = { name = "patchgate", base_url = "$PATCHGATE_MODEL_URL", wire_api = "responses", env_key = "PATCHGATE_MODEL_KEY" }
shell_environment_policy.exclude = ["PATCHGATE_MODEL_KEY"]
END

log='if .type == "item.started" then .item.command | values | "> \(.)"
  elif .type == "item.completed" then .item | .aggregated_output // .text // .message // (.changes[]? | "> \(.kind) \(.path)")
  elif .type == "error" then "error: \(.message)"
  else empty end'
usage='map(.usage | values) | last | {input_tokens, output_tokens}'
totals='input_tokens output_tokens'
answer='map(.item | select(.type == "agent_message")) | last | .text'

run_agent "$modules/@openai/codex/bin/codex.js" exec --json --output-schema "$PATCHGATE_ANSWER_SCHEMA" \
  ${PATCHGATE_MODEL:+"--model=$PATCHGATE_MODEL"} ${resume:+resume --last} -
