# A maintainer gives an issue the label "autofix", and an agent opens a pull request for it.
name: issue-autofix

on:
  issues:
    types: [labeled]

permissions: {}

# One run at a time for an issue. Other labels get a group of their own, so they displace nothing.
concurrency:
  group: patchgate-issue-${{ github.event.label.name == 'autofix' && github.event.issue.number || github.run_id }}

jobs:
  # Trusted: pins the base, the new branch and the policy.
  plan:
    if: vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true' && github.event.label.name == 'autofix'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: patchgate
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      base: ${{ steps.plan.outputs.base }}
    steps:
      - id: plan
        uses: ACTION
        with:
          command: plan
          token: ${{ secrets.PATCHGATE_TOKEN }}
          actor: ${{ github.event.sender.login }} # must have write access
          comment: update

  # Untrusted: runs the agent and the repository's code. It must never hold the push token.
  execute:
    needs: plan
    if: vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    environment: patchgate-agent #key
    cache-mode: read
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.base }}
          persist-credentials: false
      - name: Collect the issue #key
        run: jq '.issue | {title, body}' "$GITHUB_EVENT_PATH" > "$RUNNER_TEMP/task.json" #key
      - uses: ACTION
        env: #key
          AGENT_KEY: ${{ secrets.AGENT_KEY }} #key
        with:
          command: execute
          plan: ${{ needs.plan.outputs.plan }}
          timeout: 90m
          secret: AGENT_KEY #key
          run: >- #recipe
            npx --yes @openai/codex exec --sandbox workspace-write --output-last-message "$PATCHGATE_REPORT" #recipe
            "Fix this issue, and add a test. Change as little as you can." < "$RUNNER_TEMP/task.json" #recipe
          #gate

  # Trusted: judges the patch by itself, and pushes. It reports even when execute failed.
  publish:
    needs: [plan, execute]
    if: ${{ !cancelled() && needs.plan.result == 'success' && vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: patchgate
    steps:
      - uses: ACTION
        with:
          command: publish
          plan: ${{ needs.plan.outputs.plan }}
          token: ${{ secrets.PATCHGATE_TOKEN }}
