# Once a week, a command refreshes something, and one pull request holds the result.
name: PREFIXscheduled

on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: patchgate-scheduled

jobs:
  # Trusted: pins the base, the policy, and the earlier commit that this run may replace.
  plan:
    if: vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: { name: patchgate, deployment: false }
    permissions:
      contents: write # to push, while there is no PATCHGATE_TOKEN #own
      pull-requests: write # to comment
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      base: ${{ steps.plan.outputs.base }}
    steps:
      #app
      - id: plan
        uses: ACTION
        with:
          command: plan
          token: ${{ secrets.PATCHGATE_TOKEN || github.token }}
          comment-token: ${{ github.token }}
          profile: scheduled
          new-pr: true
          branch: autofix/scheduled
          message: "chore: apply the weekly refresh"

  # Untrusted: runs the command, and whatever that downloads. It must never hold the push token.
  execute:
    needs: plan
    if: vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    cache-mode: read # a dispatch or a schedule could otherwise write the default branch's cache
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.base }}
          persist-credentials: false
      #setup
      - uses: ACTION
        with:
          command: execute
          plan: ${{ needs.plan.outputs.plan }}
          earlier-edits: leave-out
          #refresh
          #gate

  # Trusted: judges the patch by itself, and opens or refreshes the pull request.
  publish:
    needs: [plan, execute]
    if: ${{ !cancelled() && vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true' && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: { name: patchgate, deployment: false }
    permissions:
      contents: write # to push, while there is no PATCHGATE_TOKEN #own
      pull-requests: write # to comment
    steps:
      #app
      - uses: ACTION
        with:
          command: publish
          plan: ${{ needs.plan.outputs.plan }}
          token: ${{ secrets.PATCHGATE_TOKEN || github.token }}
          comment-token: ${{ github.token }}
