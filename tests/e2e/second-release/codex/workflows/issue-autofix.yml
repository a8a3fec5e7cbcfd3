# A maintainer gives an issue the label "autofix", and an agent opens a pull request for it.
name: issue-autofix

on:
  issues:
    types: [labeled]
  issue_comment: # only to approve a patch that was refused
    types: [created]

permissions: {}

# One run at a time for an issue. Other labels and comments get a group of their own, so they displace nothing.
concurrency:
  group: patchgate-issue-${{ (github.event.label.name == 'autofix' || startsWith(github.event.comment.body, '/fix approve')) && github.event.issue.number || github.run_id }}

jobs:
  # Trusted: pins the base, the new branch and the policy, and collects the issue.
  plan:
    if: >-
      vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
      && (github.event.label.name == 'autofix'
      || !github.event.issue.pull_request && startsWith(github.event.comment.body, '/fix approve'))
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: { name: patchgate, deployment: false }
    permissions:
      issues: write # to comment
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      base: ${{ steps.plan.outputs.base }}
      has-work: ${{ steps.plan.outputs.has-work }}
      approved: ${{ steps.plan.outputs.approved }}
      run-id: ${{ steps.plan.outputs.run-id }}
    steps:
      - id: plan
        uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        with:
          command: plan
          token: ${{ secrets.PATCHGATE_TOKEN }}
          comment-token: ${{ github.token }}
          actor: ${{ github.event.sender.login }} # must have write access
          profile: issue-autofix
          task: true
          comment: update

  # Untrusted: runs the agent and the repository's code. It must never hold the push token.
  # On these events the cache is read-only. If you add a dispatch or a schedule, add `cache-mode: read`.
  execute:
    needs: plan
    if: vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true' && needs.plan.outputs.has-work == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    environment: { name: patchgate-agent, deployment: false }
    permissions:
      contents: read
    steps:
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.base }}
          persist-credentials: false
      # - name: Install the dependencies # here, since a sandbox may have no network
      #   run: npm ci
      - uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        env:
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
        with:
          command: execute
          plan: ${{ needs.plan.outputs.plan }}
          task: true
          earlier-edits: leave-out
          timeout: 50m
          secret: CODEX_API_KEY
          run: bash "$RUNNER_TEMP/agent/run" < "$PATCHGATE_TASK"
          repair: bash "$RUNNER_TEMP/agent/run" resume --last < "$PATCHGATE_FEEDBACK"
          # gate: make test # must pass, or the patch is withheld

  # Trusted: judges the patch by itself, pushes, and reports. It does so even when execute failed.
  # After "/fix approve DIGEST", no agent runs, and the patch is that of the run which was refused.
  publish:
    needs: [plan, execute]
    if: >-
      !cancelled() && vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
      && (needs.plan.outputs.has-work == 'true' || needs.plan.outputs.approved != '')
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: { name: patchgate, deployment: false }
    permissions:
      issues: write # to comment
      actions: read # to download an approved patch
    outputs:
      reported: ${{ steps.publish.outputs.reported }}
    steps:
      - id: publish
        uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        with:
          command: publish
          plan: ${{ needs.plan.outputs.plan }}
          run-id: ${{ needs.plan.outputs.run-id }}
          token: ${{ secrets.PATCHGATE_TOKEN }}
          comment-token: ${{ github.token }}

  # Trusted, but cannot push: after a cancel or a crash, the comment must not go on saying "working".
  finish:
    needs: [plan, publish]
    if: always() && needs.plan.outputs.has-work == 'true' && needs.publish.outputs.reported != 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      issues: write # to comment
    steps:
      - uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        with:
          command: finish
          plan: ${{ needs.plan.outputs.plan }}
          comment-token: ${{ github.token }}
