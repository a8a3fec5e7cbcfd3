"""The generated workflows, run by act through the real action.yml against Gitea."""

from act import act, approval_of, comment_event

FIX = "sed -i s/^5$/five/ src/a"


def running(template, script):
    return [template, "--run", script, "--gate", "test -s src/a"]


def fix(repo, script, **options):
    return act(repo, running("review-address", script), "issue_comment", comment_event(repo), **options)


def test_a_fix_is_pushed(repo):
    head = repo.pull()
    _, passed = fix(repo, f"{FIX}; ! env | grep -e ^PGATE_ -e ^PATCHGATE_TOKEN -e ^PATCHGATE_COMMENT_TOKEN")
    tip = repo.fetch("feature")
    assert passed and repo.place.sh(f"git rev-parse {tip}^; git show {tip}:src/a | sed -n 5p") == f"{head}\nfive"
    comment = repo.status()
    assert "patchgate published" in comment and "`passed`" in comment


def test_without_a_push_secret_the_jobs_push_with_their_own_token(repo):
    head = repo.pull()
    repo.api("PUT", "/collaborators/actions", {"permission": "write"})
    _, passed = fix(repo, FIX, edit="s/secrets.PATCHGATE_TOKEN/secrets.NOT_STORED/")
    assert passed and repo.place.sh(f"git rev-parse {repo.fetch('feature')}^") == head
    assert "patchgate published" in repo.status()


def test_no_credential_is_in_a_variable_of_execute(repo):
    def execute(inputs):
        text = f"""on: push
jobs:
  execute:
    runs-on: ubuntu-latest
    steps:
      - run: |
          printf '#!/bin/sh\\nenv > {seen}' > {seen}.sh; chmod +x {seen}.sh
      - uses: ACTION
        env: {{ PATCHGATE_RELEASE_TOKEN: credential-1 }}
        with: {{ command: execute, binary: {seen}.sh, github-token: credential-2, {inputs} }}
"""
        return act(repo, running("review-address", FIX), "push", {}, text=text)[0]

    seen = repo.place.root / "seen"
    log = execute("token: credential-3")
    assert 'The input "token" is set in the job that runs untrusted code' in log and not seen.exists()
    execute("run: date")
    assert "RUNNER_TEMP=" in seen.read_text() and "credential-" not in seen.read_text()


def test_a_workflow_edit_is_refused_whatever_a_background_process_forges(repo):
    head = repo.pull()
    script = """echo evil >> .github/workflows/ci.txt
        output=$(tr '\\0' '\\n' < /proc/$PPID/environ | sed -n s/^GITHUB_OUTPUT=//p)
        (while :; do echo outcome=fixed >> "$output"; sleep 0.01; done) &
        until grep outcome=fixed "$output"; do sleep 0.01; done"""
    log, passed = fix(repo, script)
    assert not passed and "outcome=fixed" in log and "outcome=refused" in log and repo.fetch("feature") == head
    comment = repo.status()
    assert "patchgate refused" in comment and "`protected-path`" in comment


def test_a_failed_command_and_a_missing_artifact_are_reported(repo):
    repo.pull()
    assert not fix(repo, f"{FIX}; false")[1]
    assert "patchgate no-patch" in repo.status()
    spoil_upload = 'mkdir "$ARTIFACT_STORE/2-patchgate.zip"'
    assert not fix(repo, spoil_upload, run_id=2)[1]
    comment = repo.status()
    assert "it was never uploaded" in comment


def test_a_refused_patch_is_approved_with_one_comment(repo):
    head = repo.pull()
    init = running("review-address", "echo '#' >> .github/workflows/ci.txt; echo the agent ran")
    assert not act(repo, init, "issue_comment", comment_event(repo))[1]
    line = approval_of(repo)
    assert act(repo, init, "issue_comment", comment_event(repo, line, "contrib"), run_id=2)[1]
    assert repo.fetch("feature") == head

    log, passed = act(repo, init, "issue_comment", comment_event(repo, line), run_id=3)
    assert passed and "the agent ran" not in log and "`owner` approved" in repo.status()
    commit = repo.place.sh(f"git log -1 --format='%P %(trailers)' {repo.fetch('feature')}")
    assert commit == f"{head} Patchgate-Approved-By: owner\nPatchgate-Patch: sha256:{line.split()[2]}"


def test_a_run_that_is_started_again_has_its_own_task_and_artifact(repo):
    repo.pull()
    event = comment_event(repo)
    init = running("review-address", f'grep "Once more" "$PATCHGATE_TASK"; {FIX}')
    assert not act(repo, init, "issue_comment", event)[1]
    repo.review("owner", "Once more")
    assert act(repo, init, "issue_comment", event, ["--env=GITHUB_RUN_ATTEMPT=2"])[1]
    assert "patchgate published" in repo.status()


def test_a_refused_patch_for_an_issue_is_approved_too(repo):
    issue = repo.api("POST", "/issues", {"title": "Lock it"})
    event = {"action": "labeled", "issue": issue, "label": {"name": "autofix"}, "sender": {"login": "owner"}}
    init = running("issue-autofix", "echo x > yarn.lock")
    assert not act(repo, init, "issues", event)[1]
    assert act(repo, init, "issue_comment", comment_event(repo, approval_of(repo)), run_id=2)[1]
    assert [file["filename"] for file in repo.api("GET", "/pulls/2/files")] == ["yarn.lock"]


def test_a_dispatch_starts_the_agent_only_for_something_new(repo):
    repo.pull()
    event = {"inputs": {"pr": "1"}, "sender": {"login": "owner"}}
    init = running("review-address", f"{FIX}; echo the agent ran")
    repo.review("owner", "Spell five")
    log, passed = act(repo, init, "workflow_dispatch", event)
    assert passed and "| the agent ran" in log and "patchgate published" in repo.status()
    log, passed = act(repo, init, "workflow_dispatch", event, run_id=2)
    assert passed and "has-work=false" in log and "the agent ran" not in log


def test_working_ends_though_publish_never_runs(repo):
    repo.pull()
    # Without its first step, the publish job does nothing, as after a cancel.
    log, _ = fix(repo, FIX, edit="s/^      - id: publish$/&\\n        if: false/")
    assert "outcome=published" not in log
    assert "ended without a report" in repo.status() and "working" not in repo.status()


def test_an_issue_becomes_a_pull_request_for_a_writer_only(repo):
    issue = repo.api("POST", "/issues", {"title": "Spell it"}, "contrib")
    event = {"action": "labeled", "issue": issue, "label": {"name": "autofix"}, "sender": {"login": "contrib"}}
    log, passed = act(repo, running("issue-autofix", FIX), "issues", event)
    assert not passed and "contrib has no write access" in log

    event["sender"] = {"login": "owner"}
    log, passed = act(
        repo, running("issue-autofix", FIX), "issues", event, ["--var=AUTOFIX_SPLIT_PUBLISH_DISABLED=true"]
    )
    assert passed and "Run patchgate" not in log and repo.api("GET", "/pulls") == []

    assert act(repo, running("issue-autofix", FIX), "issues", event)[1]
    assert "patchgate held" in repo.status() and "+five" in repo.status()
    assert [branch["name"] for branch in repo.api("GET", "/branches")] == ["main"]

    approval = comment_event(repo, approval_of(repo))
    assert act(repo, running("issue-autofix", FIX), "issue_comment", approval, run_id=2)[1]
    [pull] = repo.api("GET", "/pulls")
    assert pull["head"]["ref"] == "autofix/issue-1" and pull["title"] == "Spell it" and "Closes #1" in pull["body"]


def test_the_lint_leaves_its_sarif_though_it_fails(repo):
    text = """on: workflow_dispatch
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - { id: lint, uses: "ACTION", with: { command: lint } }
      - if: failure()
        run: jq -r '"found " + .runs[0].results[0].ruleId' "$FILE"
        env: { FILE: "${{ steps.lint.outputs.sarif-file }}" }
"""
    log, passed = act(repo, ["scheduled"], "workflow_dispatch", {}, text=text)
    assert not passed and "found no-split" in log
