name: patchgate
description: Let an agent or a formatter push fixes without ever being near the push token
branding:
  icon: shield
  color: green

inputs:
  command:
    description: "plan, execute, publish, finish, check, lint or wake. Without a `format`, lint prints annotations."
    required: true
  token:
    description: "plan, publish: the push token. Giving it to execute is an error."
  comment-token:
    description: "plan, publish, finish: the token that reads checks and posts comments, best the job's own. By default, `token`."
  signing-key:
    description: "publish: the private key for `sign: ssh`."
  github-token:
    description: "publish, check: a token with `actions: read`, for the artifact of another run. wake: one with `actions: write`."
    default: ${{ github.token }}
  task:
    description: "plan, execute: true collects the feedback and carries it to execute as an artifact. Any other value is a file."
  plan:
    description: "execute, publish, finish, check: the `plan` output of the plan job. One that arrives empty is an error."
    default: none
  binary:
    description: "A patchgate binary to run, in place of a release archive or a build."
  run:
    description: "execute: the bash script that makes the fix. With none, the edits of earlier steps are the fix."
  agent:
    description: "execute: codex, claude, gemini or qwen. Installs that agent, and runs it on the task and as the repair."
  agent-key:
    description: "execute: the model's key. A proxy holds it, and the branch's code runs as a second user."
  agent-url:
    description: "execute: the base address of the model's API, for a gateway or for an agent in `run`. By default, that of the agent's maker."
  setup:
    description: "execute: a bash script that installs the project's dependencies. It has the network, and not the model."
  model:
    description: "execute: the agent's model."
  max-cost:
    description: "execute: the US dollars that claude may spend before it stops. By default, 10."
  max-turns:
    description: "execute: the turns that claude, gemini or qwen may take. By default, 200."
  network:
    description: "execute: `open` leaves the branch's code the network after the set-up. By default, closed."
  isolation:
    description: "execute: `off` runs the branch's code as the job's user, with Docker, sudo and the model's key. By default, on."
  working-directory:
    description: "execute, check: the checkout, if actions/checkout was given a `path`."
  artifact:
    description: "publish, check: a path to read, in place of downloading the artifact."
  artifact-name:
    description: "The artifact's name. Give each leg of a matrix its own, in all its steps. By default, patchgate."
  run-id:
    description: "publish, check: the run that holds the artifact. By default this run or, on workflow_run, the one that ended."
  paths:
    description: "lint: workflow files or folders, one a line."
  # FLAG INPUTS

outputs:
  plan:
    description: "plan: the plan, as JSON."
    value: ${{ steps.run.outputs.plan }}
  has-work:
    description: "plan: false if the task has nothing new, or for an approval. No agent should run then."
    value: ${{ steps.run.outputs.has-work }}
  approved:
    description: "plan: the digest of the patch that was approved. publish should run then."
    value: ${{ steps.run.outputs.approved }}
  run-id:
    description: "plan: the run that holds the artifact, if that is another run."
    value: ${{ steps.run.outputs.run-id }}
  base:
    description: "plan: the commit to check out."
    value: ${{ steps.run.outputs.base }}
  branch:
    description: "plan: the branch that will be pushed to."
    value: ${{ steps.run.outputs.branch }}
  merge:
    description: "plan: the commit to merge, in a merge round."
    value: ${{ steps.run.outputs.merge }}
  conflicts:
    description: "plan: whether the pull request conflicts with its base branch."
    value: ${{ steps.run.outputs.conflicts }}
  issue-number:
    description: "plan: the issue."
    value: ${{ steps.run.outputs.issue-number }}
  verdict:
    description: "execute: the advisory verdict. A trusted job must not use it."
    value: ${{ steps.run.outputs.verdict || steps.end.outputs.verdict }}
  outcome:
    description: "publish, check, and a plan that stops: the outcome, such as published or refused."
    value: ${{ steps.run.outputs.outcome }}
  reported:
    description: "publish with a task: true once the status comment no longer says working. Otherwise, run finish."
    value: ${{ steps.run.outputs.reported }}
  commit:
    description: "publish: the commit on the branch."
    value: ${{ steps.run.outputs.commit }}
  pr-number:
    description: "plan, publish: the pull request."
    value: ${{ steps.run.outputs.pr-number }}
  pr-url:
    description: "publish: the pull request's address."
    value: ${{ steps.run.outputs.pr-url }}
  decision-file:
    description: "publish, check: a file with the decision as JSON."
    value: ${{ steps.run.outputs.decision-file }}
  comment-file:
    description: "publish, check: a file with the status comment as inert Markdown."
    value: ${{ steps.run.outputs.comment-file }}
  sarif-file:
    description: "lint: a file with the findings as SARIF, also when the step fails."
    value: ${{ steps.run.outputs.sarif-file }}

runs:
  using: composite
  steps:
    - name: Wake the pull requests that may conflict
      if: inputs.command == 'wake'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.github-token }}
      run: bash "$GITHUB_ACTION_PATH/action/wake.sh"

    - id: setup
      name: Get patchgate
      if: inputs.command != 'wake'
      shell: bash
      env:
        PGATE_BINARY: ${{ inputs.binary }}
        PGATE_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        PGATE_DOWNLOADS: ${{ (inputs.command == 'publish' || inputs.command == 'check') && inputs.artifact == '' }}
      run: bash "$GITHUB_ACTION_PATH/action/setup.sh"

    # A run that was started again also has the artifacts NAME~2 and so on. run.sh takes the last.
    # On workflow_run, execute may have run here or in the run that ended. A pattern may match nothing.
    - id: own
      name: Look for the artifact in this run
      if: steps.setup.outputs.downloads && !inputs.run-id && github.event.workflow_run.id
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.artifact-name || 'patchgate' }}{,~*}
        path: ${{ steps.setup.outputs.artifact }}/own
        skip-decompress: true

    - id: found
      name: See what arrived
      if: steps.own.outcome == 'success'
      shell: bash
      env:
        FOLDER: ${{ steps.setup.outputs.artifact }}/own
      run: if compgen -G "$FOLDER/*" > /dev/null; then echo "here=true" >> "$GITHUB_OUTPUT"; fi

    # A failed download is an outcome that patchgate reports, so this step may fail.
    - id: first
      name: Download the artifact
      if: steps.setup.outputs.downloads && !steps.found.outputs.here
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.artifact-name || 'patchgate' }}{,~*}
        path: ${{ steps.setup.outputs.artifact }}/first
        skip-decompress: true
        run-id: ${{ inputs.run-id || github.event.workflow_run.id || github.run_id }}
        github-token: ${{ (inputs.run-id || github.event.workflow_run.id) && inputs.github-token || '' }}

    - id: second
      name: Try the download again
      if: steps.first.outcome == 'failure'
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.artifact-name || 'patchgate' }}{,~*}
        path: ${{ steps.setup.outputs.artifact }}/second
        skip-decompress: true
        run-id: ${{ inputs.run-id || github.event.workflow_run.id || github.run_id }}
        github-token: ${{ (inputs.run-id || github.event.workflow_run.id) && inputs.github-token || '' }}

    - name: Download the task
      if: inputs.command == 'execute' && inputs.task == 'true'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.artifact-name || 'patchgate' }}-task{,~*}
        path: ${{ steps.setup.outputs.task }}

    - id: run
      name: Run patchgate
      if: inputs.command != 'wake'
      shell: bash
      env:
        PGATE_BINARY: ${{ steps.setup.outputs.binary }}
        PGATE_FOLDER: ${{ steps.setup.outputs.artifact }}
        PGATE_TASK_FOLDER: ${{ steps.setup.outputs.task }}
        PGATE_COMMAND: ${{ inputs.command }}
        PGATE_TASK: ${{ inputs.task }}
        PGATE_PLAN: ${{ inputs.plan }}
        PGATE_RUN: ${{ inputs.run }}
        PGATE_AGENT: ${{ inputs.agent }}
        PGATE_AGENT_KEY: ${{ inputs.agent-key }}
        PGATE_AGENT_URL: ${{ inputs.agent-url }}
        PGATE_SETUP: ${{ inputs.setup }}
        PGATE_MODEL: ${{ inputs.model }}
        PGATE_MAX_COST: ${{ inputs.max-cost }}
        PGATE_MAX_TURNS: ${{ inputs.max-turns }}
        PGATE_NETWORK: ${{ inputs.network }}
        PGATE_ISOLATION: ${{ inputs.isolation }}
        PGATE_REPO: ${{ inputs.working-directory }}
        PGATE_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        PGATE_RUN_ID: ${{ inputs.run-id }}
        PGATE_ENDED_RUN: ${{ github.event.workflow_run.id }}
        PGATE_OWN: ${{ steps.own.outcome }}
        PGATE_FIRST: ${{ steps.first.outcome }}
        PGATE_SECOND: ${{ steps.second.outcome }}
        PGATE_ARTIFACT: ${{ inputs.artifact }}
        PGATE_PATHS: ${{ inputs.paths }}
        # What execute starts could read this step's variables. So it gets only the name of a credential that it was given.
        PGATE_TOKEN: ${{ inputs.command != 'execute' && inputs.token || '' }}
        PGATE_COMMENT_TOKEN: ${{ inputs.command != 'execute' && inputs.comment-token || '' }}
        PGATE_SIGNING_KEY: ${{ inputs.command != 'execute' && inputs.signing-key || '' }}
        PGATE_CREDENTIAL: ${{ inputs.token && 'token' || inputs.comment-token && 'comment-token' || inputs.signing-key && 'signing-key' || '' }}
        PATCHGATE_RELEASE_TOKEN: ""
        # act, and so Gitea's runner, also makes a variable of each input.
        INPUT_TOKEN: ""
        INPUT_AGENT-KEY: ""
        INPUT_COMMENT-TOKEN: ""
        INPUT_SIGNING-KEY: ""
        INPUT_GITHUB-TOKEN: ""
        # FLAG VARIABLES
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh"

    - id: end
      name: End the second user, and take its artifact
      if: always() && steps.run.outputs.isolated
      shell: bash
      env:
        PGATE_ISOLATED: ${{ steps.run.outputs.isolated }}
        PGATE_FOLDER: ${{ steps.setup.outputs.artifact }}
      run: bash "$GITHUB_ACTION_PATH/action/agent/end.sh"

    - name: Upload the task
      if: inputs.command == 'plan' && inputs.task == 'true' && steps.run.outputs.has-work == 'true'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.artifact-name || 'patchgate' }}-task${{ github.run_attempt > 1 && format('~{0}', github.run_attempt) || '' }}
        path: ${{ steps.setup.outputs.task }}
        overwrite: true

    # Of two artifacts with one name, the server may hand out the older. So a later attempt has its own.
    - name: Upload this attempt's artifact
      if: always() && inputs.command == 'execute' && steps.setup.outputs.artifact != '' && github.run_attempt > 1
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.artifact-name || 'patchgate' }}~${{ github.run_attempt }}
        path: ${{ steps.setup.outputs.artifact }}
        overwrite: true

    - name: Upload the artifact
      if: always() && inputs.command == 'execute' && steps.setup.outputs.artifact != ''
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.artifact-name || 'patchgate' }}
        path: ${{ steps.setup.outputs.artifact }}
        overwrite: true
