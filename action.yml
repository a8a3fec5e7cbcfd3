name: patchgate
description: Let an agent or a formatter push fixes without ever being near the push token
branding:
  icon: shield
  color: green

inputs:
  command:
    description: "plan, execute, publish, finish, check or lint."
    required: true
  token:
    description: "plan, publish: the push token. Never give it to execute."
  comment-token:
    description: "plan, publish, finish: the token that reads checks and posts comments, best the job's own. By default, `token`."
  task:
    description: "plan, execute: true collects the feedback and carries it to execute as an artifact. Any other value is a file."
  plan:
    description: "execute, publish, finish, check: the `plan` output of the plan job. One that arrives empty is an error."
    default: none
  binary:
    description: "A patchgate binary to run, in place of a release archive or a build."
  run:
    description: "execute: the bash script that makes the fix. With none, the edits of earlier steps are the fix."
  working-directory:
    description: "execute, check: the checkout, if actions/checkout was given a `path`."
  ok-exit:
    description: "execute: exit codes of the script or the repair that count as success, one a line."
  earlier-edits:
    description: "execute: leave-out or include, for what earlier steps changed in the checkout. With `run`, leave-out is the default."
  leave-out:
    description: "execute: globs to keep out of the patch, one a line."
  on-refused:
    description: "execute: keep or leave-out, for a file that the policy refuses."
  force-git-safety:
    description: "execute: true overrides diff.external for the script even where it is not set yet."
  gate:
    description: "execute: commands that must pass, one a line. Each line has its own shell."
  repair:
    description: "execute: a command to run after a red gate or a refusal."
  repair-attempts:
    description: "execute: how often the repair may run."
  cleanup:
    description: "execute: a command to run after every step, such as one that removes containers."
  timeout:
    description: "execute: the time limit for the script and for each repair, such as 90m."
  gate-timeout:
    description: "execute: the time limit for each gate."
  secret:
    description: "execute: names of variables for the script and the repair alone, one a line."
  keep-home:
    description: "execute: true keeps the runner's HOME."
  scope:
    description: "execute: auto, cgroup or process-group."
  pr:
    description: "plan: the pull request. By default it comes from the event."
  issue:
    description: "plan: the issue. By default it comes from the event."
  new-pr:
    description: "plan: true plans a pull request without an issue, from `branch`. A later run refreshes it."
  title:
    description: "plan: the title of a new pull request."
  actor:
    description: "plan: refuse unless this user has write access."
  approve:
    description: "plan: the digest of a held or refused patch that the actor approves. By default it comes from a `/fix approve` comment."
  repository:
    description: "plan: the repository, as OWNER/NAME."
  draft:
    description: "plan: true opens a new pull request as a draft."
  label:
    description: "plan: labels for a new pull request, one a line."
  reviewer:
    description: "plan: reviewers for a new pull request, one a line."
  branch:
    description: "plan: the branch of a new pull request. publish without a plan: the branch to push to."
  base-branch:
    description: "plan, publish: the branch that a new branch starts from, or that is merged. execute, check: judge as for a pull request into it."
  merge:
    description: "plan: tip, if-conflicts or a commit. Without a plan: the second parent."
  on-moved:
    description: "plan, publish: stale or replay."
  on-unpushable:
    description: "plan, publish: fail or suggest, for a pull request that takes no push."
  on-outdated:
    description: "plan, publish: fail or skip, for a pull request that was merged, closed or moved."
  sign:
    description: "plan, publish: ssh or github."
  signing-key:
    description: "publish: the private key for `sign: ssh`."
  comment:
    description: "plan, publish: update, new, problems or off."
  bot-login:
    description: "plan, publish: the login that the token comments as, where the server does not tell."
  http-timeout:
    description: "plan, publish: how long a server may stay silent."
  max-wait:
    description: "plan, publish: how long a request may wait for rate limits and a busy server."
  policy:
    description: "A policy file, in place of the default branch's."
  profile:
    description: "The profile of the policy to lay over the rest of it."
  allow:
    description: "Globs to add to the footprint, one a line."
  grant:
    description: "Classes and file kinds to permit, one a line."
  max-net-lines:
    description: "The budget of added less deleted lines."
  message:
    description: "The commit message."
  author:
    description: "The commit's author, as NAME <EMAIL>."
  base:
    description: "Without a plan: the commit that the fix is made on."
  remote:
    description: "publish without a plan: the repository to push to."
  create:
    description: "publish without a plan: true creates the branch."
  dry-run:
    description: "publish: true does everything but write."
  artifact:
    description: "publish, check: a path to read, in place of downloading the artifact."
  artifact-name:
    description: "The artifact's name. Give each leg of a matrix its own, in all its steps. By default, patchgate."
  paths:
    description: "lint: workflow files or folders, one a line."
  format:
    description: "text or json; for lint also annotations or sarif."
  verbose:
    description: "true logs each request, with its time and size."
  run-id:
    description: "publish, check: the run that holds the artifact. By default this run or, on workflow_run, the one that ended."
  github-token:
    description: "publish, check: a token with `actions: read`, for the artifact of another run."
    default: ${{ github.token }}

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
    value: ${{ steps.run.outputs.verdict }}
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
    - id: setup
      name: Get patchgate
      shell: bash
      env:
        PGATE_BINARY: ${{ inputs.binary }}
        PGATE_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        PGATE_DOWNLOADS: ${{ (inputs.command == 'publish' || inputs.command == 'check') && inputs.artifact == '' }}
      run: bash "$GITHUB_ACTION_PATH/action/setup.sh"

    # On workflow_run, execute may have run here or in the run that ended. A pattern may match nothing.
    - id: own
      name: Look for the artifact in this run
      if: steps.setup.outputs.downloads && !inputs.run-id && github.event.workflow_run.id
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.artifact-name || 'patchgate' }}
        merge-multiple: true
        path: ${{ steps.setup.outputs.artifact }}/own
        skip-decompress: true

    - id: found
      name: See what arrived
      if: steps.own.outcome == 'success'
      shell: bash
      env:
        FOLDER: ${{ steps.setup.outputs.artifact }}/own
      run: if compgen -G "$FOLDER/*" > /dev/null; then echo "here=true" >> "$GITHUB_OUTPUT"; fi

    # A missing artifact is an outcome that patchgate reports, so this step may fail.
    - id: first
      name: Download the artifact
      if: steps.setup.outputs.downloads && !steps.found.outputs.here
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: ${{ inputs.artifact-name || 'patchgate' }}
        path: ${{ steps.setup.outputs.artifact }}/first
        skip-decompress: true
        run-id: ${{ inputs.run-id || github.event.workflow_run.id || github.run_id }}
        github-token: ${{ (inputs.run-id || github.event.workflow_run.id) && inputs.github-token || '' }}

    # With a pattern, this fails only if there is an artifact and it cannot be had whole.
    - id: second
      name: Try the download again
      if: steps.first.outcome == 'failure'
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.artifact-name || 'patchgate' }}
        merge-multiple: true
        path: ${{ steps.setup.outputs.artifact }}/second
        skip-decompress: true
        run-id: ${{ inputs.run-id || github.event.workflow_run.id || github.run_id }}
        github-token: ${{ (inputs.run-id || github.event.workflow_run.id) && inputs.github-token || '' }}

    - name: Download the task
      if: inputs.command == 'execute' && inputs.task == 'true'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: ${{ inputs.artifact-name || 'patchgate' }}-task
        path: ${{ steps.setup.outputs.task }}

    - id: run
      name: Run patchgate
      shell: bash
      env:
        PGATE_BINARY: ${{ steps.setup.outputs.binary }}
        PGATE_FOLDER: ${{ steps.setup.outputs.artifact }}
        PGATE_TASK_FOLDER: ${{ steps.setup.outputs.task }}
        PGATE_COMMAND: ${{ inputs.command }}
        PGATE_TOKEN: ${{ inputs.token }}
        PGATE_COMMENT_TOKEN: ${{ inputs.comment-token }}
        PGATE_TASK: ${{ inputs.task }}
        PGATE_PLAN: ${{ inputs.plan }}
        PGATE_RUN: ${{ inputs.run }}
        PGATE_REPO: ${{ inputs.working-directory }}
        PGATE_OK_EXIT: ${{ inputs.ok-exit }}
        PGATE_EARLIER_EDITS: ${{ inputs.earlier-edits }}
        PGATE_FORCE_GIT_SAFETY: ${{ inputs.force-git-safety }}
        PGATE_LEAVE_OUT: ${{ inputs.leave-out }}
        PGATE_ON_REFUSED: ${{ inputs.on-refused }}
        PGATE_APPROVE: ${{ inputs.approve }}
        PGATE_PROFILE: ${{ inputs.profile }}
        PGATE_NEW_PR: ${{ inputs.new-pr }}
        PGATE_TITLE: ${{ inputs.title }}
        PGATE_ON_UNPUSHABLE: ${{ inputs.on-unpushable }}
        PGATE_ON_OUTDATED: ${{ inputs.on-outdated }}
        PGATE_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        PGATE_RUN_ID: ${{ inputs.run-id }}
        PGATE_ENDED_RUN: ${{ github.event.workflow_run.id }}
        PGATE_OWN: ${{ steps.own.outcome }}
        PGATE_FIRST: ${{ steps.first.outcome }}
        PGATE_SECOND: ${{ steps.second.outcome }}
        PGATE_GATE: ${{ inputs.gate }}
        PGATE_REPAIR: ${{ inputs.repair }}
        PGATE_REPAIR_ATTEMPTS: ${{ inputs.repair-attempts }}
        PGATE_CLEANUP: ${{ inputs.cleanup }}
        PGATE_TIMEOUT: ${{ inputs.timeout }}
        PGATE_GATE_TIMEOUT: ${{ inputs.gate-timeout }}
        PGATE_SECRET: ${{ inputs.secret }}
        PGATE_KEEP_HOME: ${{ inputs.keep-home }}
        PGATE_SCOPE: ${{ inputs.scope }}
        PGATE_PR: ${{ inputs.pr }}
        PGATE_ISSUE: ${{ inputs.issue }}
        PGATE_ACTOR: ${{ inputs.actor }}
        PGATE_REPOSITORY: ${{ inputs.repository }}
        PGATE_DRAFT: ${{ inputs.draft }}
        PGATE_LABEL: ${{ inputs.label }}
        PGATE_REVIEWER: ${{ inputs.reviewer }}
        PGATE_BRANCH: ${{ inputs.branch }}
        PGATE_BASE_BRANCH: ${{ inputs.base-branch }}
        PGATE_MERGE: ${{ inputs.merge }}
        PGATE_ON_MOVED: ${{ inputs.on-moved }}
        PGATE_SIGN: ${{ inputs.sign }}
        PGATE_SIGNING_KEY: ${{ inputs.signing-key }}
        PGATE_COMMENT: ${{ inputs.comment }}
        PGATE_BOT_LOGIN: ${{ inputs.bot-login }}
        PGATE_HTTP_TIMEOUT: ${{ inputs.http-timeout }}
        PGATE_MAX_WAIT: ${{ inputs.max-wait }}
        PGATE_POLICY: ${{ inputs.policy }}
        PGATE_ALLOW: ${{ inputs.allow }}
        PGATE_GRANT: ${{ inputs.grant }}
        PGATE_MAX_NET_LINES: ${{ inputs.max-net-lines }}
        PGATE_MESSAGE: ${{ inputs.message }}
        PGATE_AUTHOR: ${{ inputs.author }}
        PGATE_BASE: ${{ inputs.base }}
        PGATE_REMOTE: ${{ inputs.remote }}
        PGATE_CREATE: ${{ inputs.create }}
        PGATE_DRY_RUN: ${{ inputs.dry-run }}
        PGATE_ARTIFACT: ${{ inputs.artifact }}
        PGATE_PATHS: ${{ inputs.paths }}
        PGATE_FORMAT: ${{ inputs.format }}
        PGATE_VERBOSE: ${{ inputs.verbose }}
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh"

    - name: Upload the task
      if: inputs.command == 'plan' && inputs.task == 'true' && steps.run.outputs.has-work == 'true'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.artifact-name || 'patchgate' }}-task
        path: ${{ steps.setup.outputs.task }}
        overwrite: true

    # The name holds no attempt number, so a re-run of the publish job alone still finds it.
    - name: Upload the artifact
      if: always() && inputs.command == 'execute' && steps.setup.outputs.artifact != ''
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.artifact-name || 'patchgate' }}
        path: ${{ steps.setup.outputs.artifact }}
        overwrite: true
