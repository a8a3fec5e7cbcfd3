#!/usr/bin/env bash
# shellcheck source=action/agent/recipe.sh
source "$(dirname "$0")/recipe.sh"

export CLAUDE_CONFIG_DIR=$state ANTHROPIC_BASE_URL=$PATCHGATE_MODEL_URL ANTHROPIC_API_KEY=$PATCHGATE_MODEL_KEY
export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
# By default it ends a command after two minutes, which is short for a test suite.
export BASH_DEFAULT_TIMEOUT_MS=1800000 BASH_MAX_TIMEOUT_MS=3600000

log=$message_log
usage='(map(select(.type == "result")) | last) // {usage: ('$message_usage')} | {
  input_tokens: (.usage | [.input_tokens, .cache_creation_input_tokens, .cache_read_input_tokens] | add),
  output_tokens: .usage.output_tokens, cost_usd: .total_cost_usd}'
totals=cost_usd
answer='map(select(.type == "result")) | last | .structured_output // .result'

# The branch's settings, hooks and MCP servers are not read.
run_agent "$modules/@anthropic-ai/claude-code/cli-wrapper.cjs" --print --setting-sources user --strict-mcp-config \
  --permission-mode bypassPermissions --disallowedTools WebSearch --output-format stream-json --verbose \
  --json-schema "$(cat "$PATCHGATE_ANSWER_SCHEMA")" --max-budget-usd "$PATCHGATE_MAX_COST" --max-turns "$PATCHGATE_MAX_TURNS" \
  ${PATCHGATE_MODEL:+"--model=$PATCHGATE_MODEL"} ${resume:+--continue}
