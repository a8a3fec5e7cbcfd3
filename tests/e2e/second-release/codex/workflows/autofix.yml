# Runs a formatter on every pull request. This workflow has no secret, so it is safe for forks;
# autofix-publish.yml judges and pushes what it makes.
name: autofix

on: pull_request

permissions: {}

concurrency:
  group: patchgate-autofix-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  # Untrusted: runs the pull request's code. On this event, it can write only that pull request's own cache.
  execute:
    if: vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      # - name: Install the dependencies # here, since a sandbox may have no network
      #   run: npm ci
      - uses: example/patchgate@v1 # zizmor: ignore[unpinned-uses] pin this to a commit of the Action
        with:
          command: execute
          base: ${{ github.event.pull_request.head.sha }}
          profile: autofix
          earlier-edits: leave-out
          message: "style: apply the formatter"
          run: |
            npx --yes prettier@3 --write .
          # gate: make test # must pass, or the patch is withheld
