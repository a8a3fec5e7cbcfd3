# Once a week, a command refreshes something, and one pull request holds the result.
name: scheduled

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
      pull-requests: write # to comment
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      base: ${{ steps.plan.outputs.base }}
    steps:
      - id: plan
        uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        with:
          command: plan
          token: ${{ secrets.PATCHGATE_TOKEN }}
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
      # - name: Install the dependencies # here, since a sandbox may have no network
      #   run: npm ci
      - uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        with:
          command: execute
          plan: ${{ needs.plan.outputs.plan }}
          earlier-edits: leave-out
          run: |
            sed -i s/^5$/five/ src/a
          gate: |
            test -s src/a

  # Trusted: judges the patch by itself, and opens or refreshes the pull request.
  publish:
    needs: [plan, execute]
    if: ${{ !cancelled() && vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true' && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: { name: patchgate, deployment: false }
    permissions:
      pull-requests: write # to comment
    steps:
      - uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        with:
          command: publish
          plan: ${{ needs.plan.outputs.plan }}
          token: ${{ secrets.PATCHGATE_TOKEN }}
          comment-token: ${{ github.token }}
