# The part of the live check that needs runners. scripts/live-check.sh starts it, and then runs it again.
name: live-runner

on:
  workflow_dispatch:
    inputs:
      run:
        description: The run of the release whose archive to try. Without one, the Action builds its source

permissions: {}

jobs:
  agent:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      actions: read # to download the release's archive
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.sha }}
          persist-credentials: false
      - if: inputs.run
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: x86_64-unknown-linux-musl
          path: ${{ runner.temp }}/dist
          run-id: ${{ inputs.run }}
          github-token: ${{ github.token }}
      - if: inputs.run
        run: tar -xzf "$RUNNER_TEMP"/dist/*.tar.gz -C "$RUNNER_TEMP" patchgate
      - id: model
        env:
          MODEL_KEY: live-check-key # only the scripted model takes it
        run: scripts/live-runner.sh start
      - id: execute
        uses: ./
        with:
          command: execute
          binary: ${{ inputs.run && format('{0}/patchgate', runner.temp) || '' }}
          task: ${{ runner.temp }}/task.md
          agent: codex
          agent-key: live-check-key
          agent-url: ${{ steps.model.outputs.url }}
          repair-attempts: 0
          # The agent has a sandbox of its own, and a gate shows what holds without that.
          gate: bash scripts/live-runner.sh probe
      - name: See that both probes found nothing, and that there was something to find
        env:
          VERDICT: ${{ steps.execute.outputs.verdict }}
        run: |
          test "$VERDICT" = passed
          scripts/live-runner.sh still-up

  artifact:
    needs: agent
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      actions: read # to download the release's archive
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.sha }}
          persist-credentials: false
      - if: inputs.run
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: x86_64-unknown-linux-musl
          path: ${{ runner.temp }}/dist
          run-id: ${{ inputs.run }}
          github-token: ${{ github.token }}
      - if: inputs.run
        run: tar -xzf "$RUNNER_TEMP"/dist/*.tar.gz -C "$RUNNER_TEMP" patchgate
      - id: check
        uses: ./
        with:
          command: check
          binary: ${{ inputs.run && format('{0}/patchgate', runner.temp) || '' }}
      - name: See that the patch is this attempt's
        env:
          DECISION: ${{ steps.check.outputs.decision-file }}
        run: test "$(jq -r '.changes[].path' "$DECISION")" = "attempt-$GITHUB_RUN_ATTEMPT"

  # Its log must reach a task. The sentence is whole only in the output, and not in the script that the log shows too.
  fails-once:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - run: |
          if [ "$GITHUB_RUN_ATTEMPT" = 1 ]; then
            echo "Attempt $GITHUB_RUN_ATTEMPT fails on purpose"
            exit 1
          fi
