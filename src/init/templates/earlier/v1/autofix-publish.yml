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
  # Trusted: finds the pull request, and pins the head that the formatter saw.
  plan:
    if: >-
      vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
      && github.event.workflow_run.event == 'pull_request'
      && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: patchgate
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
    steps:
      - id: plan
        uses: ACTION
        with:
          command: plan
          token: ${{ secrets.PATCHGATE_TOKEN }}
          message: "style: apply the formatter"

  # Trusted: judges the patch by itself, and pushes.
  publish:
    needs: plan
    if: vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: patchgate
    permissions:
      actions: read # to download the other run's artifact
    steps:
      - uses: ACTION
        with:
          command: publish
          plan: ${{ needs.plan.outputs.plan }}
          token: ${{ secrets.PATCHGATE_TOKEN }}
          comment: problems
