# Before the checkout and without the key, so that the branch cannot supply its own copy.
- name: Install Claude Code
  run: |
    mkdir -p "$RUNNER_TEMP/agent" && cd "$RUNNER_TEMP/agent"
    npm install --prefix . --ignore-scripts --no-audit --no-fund @anthropic-ai/claude-code@2.1.358
    cat > run <<'END'
    export CLAUDE_CODE_SUBPROCESS_ENV_SCRUB=1 # the model's commands run in a sandbox, without the key
    # --bare keeps the branch's hooks from running.
    result=$(node "$RUNNER_TEMP/agent/node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs" --print --bare "$@" \
      --output-format json --json-schema "$(cat "$PATCHGATE_ANSWER_SCHEMA")" --allowedTools Bash Edit Read)
    status=$?
    jq '{subtype, result, num_turns, total_cost_usd, permission_denials}' <<< "$result"
    jq '.structured_output // empty' <<< "$result" > "$PATCHGATE_ANSWER"
    # The sandbox leaves empty files such as package.json, and lists them in Git's exclude file.
    git ls-files --others --ignored --exclude-from="$(git rev-parse --git-path info/exclude)" |
      while read -r file; do [ -s "$file" ] || rm -f "./$file"; done
    exit "$status"
    END
    if ! command -v bwrap || ! command -v socat; then
      sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap socat
    fi
    # Hosted Ubuntu forbids the user namespaces that the sandbox needs.
    if [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
      sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    fi
    bwrap --unshare-user --unshare-pid --ro-bind / / true # fails now if the sandbox would
