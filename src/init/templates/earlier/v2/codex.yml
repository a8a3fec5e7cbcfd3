# Before the checkout and without the key, so that the branch cannot supply its own copy.
- name: Install Codex
  run: |
    mkdir -p "$RUNNER_TEMP/agent/home" && cd "$RUNNER_TEMP/agent"
    npm install --prefix . --ignore-scripts --no-audit --no-fund @openai/codex@0.177.3
    cat > home/config.toml <<'END'
    sandbox_mode = "workspace-write"
    approval_policy = "never"
    shell_environment_policy.exclude = ["CODEX_API_KEY"] # the model's commands do not get the key
    END
    cat > run <<'END'
    export CODEX_HOME="$RUNNER_TEMP/agent/home"
    exec "$RUNNER_TEMP/agent/node_modules/.bin/codex" exec \
      --output-schema "$PATCHGATE_ANSWER_SCHEMA" --output-last-message "$PATCHGATE_ANSWER" "$@" -
    END
    # Hosted Ubuntu forbids the user namespaces that the sandbox needs.
    if [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
      sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    fi
    # With a broken sandbox, every command of the model fails and Codex still exits 0.
    CODEX_HOME=$PWD/home node_modules/.bin/codex sandbox -- true
