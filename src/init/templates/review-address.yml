# A maintainer comments /fix on a pull request, and an agent addresses its review.
# After "/fix auto", a review, failed CI or a conflict starts it too.
name: PREFIXreview-address

on: # zizmor: ignore[dangerous-triggers] only the execute job runs the pull request's code, and it cannot push
  issue_comment:
    types: [created]
  workflow_run:
    workflows: # the relay and your CI, each by its `name`
      - patchgate-review-relay
      #ci
    types: [completed]
  push:
    #default-branch
  workflow_dispatch:
    inputs:
      pr:
        description: The pull request's number
        required: true
      only-auto:
        description: Start a round only if the pull request is tended, or a command is open
        type: boolean

permissions: {}

# One run at a time for a pull request. A run that will skip `plan` gets a group of its own, so it displaces nothing.
# A fork's CI names no pull request, so its branch stands in.
concurrency:
  group: >-
    patchgate-pr-${{ inputs.pr
    || startsWith(github.event.comment.body, '/fix') && github.event.issue.number
    || github.event.workflow_run.conclusion != 'skipped'
    && (startsWith(github.event.workflow_run.event, 'pull_request')
    || github.event.workflow_run.event == 'push' && github.event.workflow_run.head_branch != github.event.repository.default_branch)
    && (startsWith(github.event.workflow_run.event, 'pull_request_review') && github.event.workflow_run.display_title
    || github.event.workflow_run.pull_requests[0].number
    || format('{0}-{1}', github.event.workflow_run.head_repository.id, github.event.workflow_run.head_branch))
    || github.run_id }}

jobs:
  # Has no secret. No event tells of a conflict, so this starts a run for each pull request that may have one now.
  wake:
    if: >-
      vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
      && github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      actions: write # to start the runs
      contents: read # for the policy
      pull-requests: read
    steps:
      - uses: ACTION
        with:
          command: wake

  # Trusted: pins the head and the policy, and collects what people with write access asked for.
  plan:
    if: >-
      vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
      && (inputs.pr
      || github.event.issue.pull_request && startsWith(github.event.comment.body, '/fix')
      || github.event.workflow_run.conclusion != 'skipped'
      && (startsWith(github.event.workflow_run.event, 'pull_request')
      || github.event.workflow_run.event == 'push' && github.event.workflow_run.head_branch != github.event.repository.default_branch))
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: { name: patchgate, deployment: false }
    permissions:
      contents: write # to push, while there is no PATCHGATE_TOKEN #own
      contents: read # to suggest a fix if the push token is denied #app
      pull-requests: write # to comment
      issues: write # to add the checks' verdict to a round on an issue
      checks: read # this and the next two, for failed checks and their logs
      statuses: read
      actions: read
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      base: ${{ steps.plan.outputs.base }}
      has-work: ${{ steps.plan.outputs.has-work }}
      approved: ${{ steps.plan.outputs.approved }}
      run-id: ${{ steps.plan.outputs.run-id }}
    steps:
      #app
      - id: plan
        uses: ACTION
        with:
          command: plan
          token: ${{ secrets.PATCHGATE_TOKEN || github.token }}
          comment-token: ${{ github.token }}
          pr: ${{ inputs.pr }}
          only-auto: ${{ inputs.only-auto }}
          actor: ${{ github.event.comment.user.login }} # must have write access, as a dispatch does anyway
          profile: review-address
          task: true
          comment: update
          merge: if-conflicts
          on-moved: replay
          on-unpushable: suggest

  # Untrusted: runs the agent and the repository's code. It must never hold the push token.
  execute:
    needs: plan
    if: vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true' && needs.plan.outputs.has-work == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    environment: { name: patchgate-agent, deployment: false } #key
    cache-mode: read # a dispatch or a schedule could otherwise write the default branch's cache
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.base }}
          fetch-depth: 0 # for the agent to compare with the base branch, and to merge it
          persist-credentials: false
      #toolchain
      - uses: ACTION
        with:
          command: execute
          plan: ${{ needs.plan.outputs.plan }}
          task: true
          timeout: 50m
          #run
          agent-key: ${{ secrets.AGENT_KEY }} #key
          #agent-url
          #setup-input
          #gate

  # Trusted: judges the patch by itself, pushes, and reports. It does so even when execute failed.
  # After "/fix approve DIGEST", no agent runs, and the patch is that of the run which was refused.
  publish:
    needs: [plan, execute]
    if: >-
      !cancelled() && vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true' && needs.plan.result == 'success'
      && (needs.plan.outputs.has-work == 'true' || needs.plan.outputs.approved != '')
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: { name: patchgate, deployment: false }
    permissions:
      contents: write # to push, while there is no PATCHGATE_TOKEN #own
      contents: read # to suggest a fix if the push token is denied #app
      pull-requests: write # to comment
      actions: read # to download the patch
    outputs:
      reported: ${{ steps.publish.outputs.reported }}
    steps:
      #app
      - id: publish
        uses: ACTION
        with:
          command: publish
          plan: ${{ needs.plan.outputs.plan }}
          run-id: ${{ needs.plan.outputs.run-id || github.run_id }} # never the run that woke this one
          token: ${{ secrets.PATCHGATE_TOKEN || github.token }}
          comment-token: ${{ github.token }}

  # Trusted, but cannot push: after a cancel or a crash, the comment must not go on saying "working".
  finish:
    needs: [plan, publish]
    if: always() && needs.plan.outputs.has-work == 'true' && needs.publish.outputs.reported != 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      pull-requests: write # to comment
    steps:
      - uses: ACTION
        with:
          command: finish
          plan: ${{ needs.plan.outputs.plan }}
          comment-token: ${{ github.token }}
