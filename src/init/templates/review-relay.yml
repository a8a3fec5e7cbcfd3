# A review's event runs the pull request's own workflows, so it must not reach a secret.
# The end of this run wakes the workflow that addresses reviews, which takes only the number in `run-name` from it.
name: patchgate-review-relay
run-name: ${{ github.event.pull_request.number }}

on:
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]

permissions: {}

jobs:
  relay:
    if: >-
      vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
      && (github.event_name == 'pull_request_review' || startsWith(github.event.comment.body, '/fix'))
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: "true"
