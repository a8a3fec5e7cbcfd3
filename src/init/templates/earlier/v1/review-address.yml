# A maintainer comments /fix on a pull request, and an agent addresses its review.
name: review-address

on:
  issue_comment:
    types: [created]

permissions: {}

# One run at a time for a pull request. Other comments get a group of their own, so they displace nothing.
concurrency:
  group: patchgate-pr-${{ startsWith(github.event.comment.body, '/fix') && github.event.issue.number || github.run_id }}

jobs:
  # Trusted: pins the head, the policy and what the pull request allows.
  plan:
    if: >-
      vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
      && github.event.issue.pull_request
      && startsWith(github.event.comment.body, '/fix')
      && contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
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
      pull-requests: read #key
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.base }}
          persist-credentials: false
      - name: Collect the review #key
        env: #key
          GH_TOKEN: ${{ github.token }} #key
          NUMBER: ${{ github.event.issue.number }} #key
        run: | #key
          gh pr view "$NUMBER" --json title,body,reviews,comments > "$RUNNER_TEMP/task.json" #key
          gh api --paginate "repos/{owner}/{repo}/pulls/$NUMBER/comments" --jq '.[] | {path, line, body}' >> "$RUNNER_TEMP/task.json" #key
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
            "Address the review of this pull request. Change as little as you can." < "$RUNNER_TEMP/task.json" #recipe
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
