# Judges and pushes what autofix.yml made. It always runs from the default branch.
name: autofix-publish

on: # zizmor: ignore[dangerous-triggers] no job here runs or checks out the pull request's code
  workflow_run:
    workflows: [autofix]
    types: [completed]

permissions: {}

concurrency:
  group: patchgate-publish-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}

jobs:
  # Trusted: finds the pull request, judges the patch by itself, and pushes. Without the secret
  # PATCHGATE_TOKEN, or where that cannot push, the fix becomes a review of suggested changes.
  publish:
    if: >-
      vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
      && github.event.workflow_run.event == 'pull_request'
      && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: { name: patchgate, deployment: false }
    permissions:
      actions: read # to download the other run's artifact
      contents: read
      pull-requests: write # to comment and to suggest
    steps:
      - id: plan
        uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        with:
          command: plan
          token: ${{ secrets.PATCHGATE_TOKEN }}
          comment-token: ${{ github.token }}
          profile: autofix
          message: "style: apply the formatter"
          on-unpushable: suggest
          on-outdated: skip
      - if: steps.plan.outputs.has-work == 'true'
        uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        with:
          command: publish
          plan: ${{ steps.plan.outputs.plan }}
          token: ${{ secrets.PATCHGATE_TOKEN }}
          comment-token: ${{ github.token }}
          comment: problems
