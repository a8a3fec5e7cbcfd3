"""The generated workflows, run by act through the real action.yml against Gitea."""

import json
import re
import shutil
import subprocess

from conftest import BIN, PATCHGATE, PROJECT

ACTION = "example/patchgate@v1"
FIX = "sed -i s/^5$/five/ src/a"
COMMENT = {
    "action": "created",
    "issue": {"number": 1, "pull_request": {"url": "x"}},
    "comment": {"body": "/fix", "author_association": "OWNER"},
    "sender": {"login": "owner"},
}


def act(repo, template, script, event_name, event, flags="", run_id=1, file=None):
    """Runs one workflow, and gives act's log and whether every job passed."""
    root = repo.place.root
    action, home = root / "action", root / "workflows"
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(PROJECT / "action", action / "action", dirs_exist_ok=True)
    shutil.copy(PROJECT / "action.yml", action)
    (root / "artifacts").mkdir(exist_ok=True)
    (root / "event.json").write_text(json.dumps(event))
    repo.place.sh(
        f"""git init -q {home}; cd {home}; patchgate init {template} --action {ACTION} --run "$SCRIPT" --gate 'test -s src/a'
        sed -i /cache-mode/d .github/workflows/*  # act does not know this key yet
        git add -A; git commit -qm workflows""",
        SCRIPT=script,
    )
    texts = [path.read_text() for path in [PROJECT / "action.yml", *home.glob(".github/workflows/*")]]
    pins = set(re.findall(r"uses: (actions/([a-z]+)[a-z-]*@\w+)", "".join(texts)))
    local = [f"{ACTION}={action}", *(f"{pin}={PROJECT}/tests/e2e/actions/{name}" for pin, name in pins)]
    variables = repo.variables | {
        "PATCHGATE_BINARY": PATCHGATE,
        "ARTIFACT_STORE": root / "artifacts",
        "GITHUB_RUN_ID": run_id,
    }
    command = [
        *f"{BIN}/act {event_name} -W .github/workflows/{file or template}.yml -e {root}/event.json {flags}".split(),
        *f"-P ubuntu-latest=-self-hosted --container-daemon-socket - --action-cache-path {root}/act".split(),
        *["--action-offline-mode", "--no-cache-server", "--secret=GITHUB_TOKEN=unused", "--no-skip-checkout"],
        f"--secret=PATCHGATE_TOKEN={repo.gitea.tokens['bot']}",
        *(f"--local-repository={mapping}" for mapping in local),
        *(f"--env={name}={value}" for name, value in variables.items()),
    ]
    env = repo.place.env | {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{root}/none.sock"}
    done = subprocess.run(command, cwd=home, env=env, text=True, capture_output=True, check=False)
    print(done.stdout, done.stderr)
    return done.stdout + done.stderr, done.returncode == 0


def test_a_fix_is_pushed(repo):
    head = repo.pull()
    _, passed = act(
        repo, "review-address", f"{FIX}; ! env | grep -e ^PGATE_ -e ^PATCHGATE_TOKEN", "issue_comment", COMMENT
    )
    tip = repo.fetch("feature")
    assert passed and repo.place.sh(f"git rev-parse {tip}^; git show {tip}:src/a | sed -n 5p") == f"{head}\nfive"
    [comment] = repo.comments()
    assert "patchgate published" in comment and "`passed`" in comment


def test_a_workflow_edit_is_refused_whatever_a_background_process_forges(repo):
    head = repo.pull()
    script = """echo evil >> .github/workflows/ci.txt
        output=$(tr '\\0' '\\n' < /proc/$PPID/environ | sed -n s/^GITHUB_OUTPUT=//p)
        (while :; do echo outcome=fixed >> "$output"; sleep 0.01; done) &
        until grep outcome=fixed "$output"; do sleep 0.01; done"""
    log, passed = act(repo, "review-address", script, "issue_comment", COMMENT)
    assert not passed and "outcome=fixed" in log and "outcome=refused" in log and repo.fetch("feature") == head
    [comment] = repo.comments()
    assert "patchgate refused" in comment and "`protected-path`" in comment


def test_a_failed_command_and_a_missing_artifact_are_reported(repo):
    repo.pull()
    assert not act(repo, "review-address", f"{FIX}; false", "issue_comment", COMMENT)[1]
    assert "patchgate no-patch" in repo.comments()[0]
    spoil_upload = 'mkdir "$ARTIFACT_STORE/2-patchgate.zip"'
    assert not act(repo, "review-address", spoil_upload, "issue_comment", COMMENT, run_id=2)[1]
    [comment] = repo.comments()
    assert "cannot read the artifact" in comment


def test_an_issue_becomes_a_pull_request_for_a_writer_only(repo):
    repo.api("POST", "/issues", {"title": "Spell it"})
    event = {"action": "labeled", "issue": {"number": 1}, "label": {"name": "autofix"}, "sender": {"login": "contrib"}}
    log, passed = act(repo, "issue-autofix", FIX, "issues", event)
    assert not passed and "contrib has no write access" in log

    event["sender"] = {"login": "owner"}
    log, passed = act(repo, "issue-autofix", FIX, "issues", event, "--var AUTOFIX_SPLIT_PUBLISH_DISABLED=true")
    assert passed and "Run patchgate" not in log and repo.api("GET", "/pulls") == []

    assert act(repo, "issue-autofix", FIX, "issues", event)[1]
    [pull] = repo.api("GET", "/pulls")
    assert pull["head"]["ref"] == "autofix/issue-1" and "Closes #1" in pull["body"]


def test_a_forks_formatter_is_published_from_another_run(repo):
    head = repo.pull("contrib")
    assert act(repo, "autofix", FIX, "pull_request", {"pull_request": {"number": 1, "head": {"sha": head}}}, run_id=5)[
        1
    ]
    fork = repo.api("GET", "/pulls/1")["head"]["repo"]
    run = {"id": 5, "event": "pull_request", "conclusion": "success", "head_sha": head, "head_branch": "feature"}
    event = {"workflow_run": run | {"head_repository": fork, "pull_requests": []}}
    assert act(repo, "autofix", FIX, "workflow_run", event, run_id=6, file="autofix-publish")[1]
    tip = repo.fetch("feature", "contrib")
    assert repo.place.sh(f"git log -1 --format='%P %s' {tip}") == f"{head} style: apply the formatter"
