"""A pull request that is tended, through the generated workflows. Gitea's statuses stand in for checks."""

import itertools
import json
import re

import pytest
from act import act, comment_event, run_agent
from conftest import PROJECT
from model import answer

REPOSITORY = {"default_branch": "main"}
WORKFLOW_REF = ".github/workflows/patchgate-review-address.yml@refs/heads/main"


def listed(number, body="", comment="", review="", **more):
    said = {"comments": {"nodes": [{"body": comment}]}, "reviews": {"nodes": [{"body": review}]}}
    return {"number": number, "isCrossRepository": False, "mergeable": "UNKNOWN", "body": body} | said | more


def stand_in_gh(place, pulls, policy=None):
    """Puts a `gh` on PATH that lists `pulls`, and gives the file in which it notes each dispatch."""
    found = {"policy": policy and {"text": policy}, "pullRequests": {"nodes": pulls}}
    (place.root / "pulls.json").write_text(json.dumps({"data": {"repository": found}}))
    gh, calls = place.root / "bin/gh", place.root / "dispatches"
    gh.parent.mkdir()
    gh.write_text(f"""#!/bin/sh -e
test -n "$GH_TOKEN"
if [ "$1" = api ]; then cat {place.root}/pulls.json; else echo "$*" >> {calls}; [ "$9" != pr=13 ]; fi
""")
    gh.chmod(0o755)
    place.env["PATH"] = f"{gh.parent}:{place.env['PATH']}"
    return calls


def ended(event, **more):
    run = {"id": 999, "name": "CI", "event": event, "conclusion": "success", "head_branch": "feature"}
    return {"action": "completed", "workflow_run": run | {"pull_requests": []} | more, "repository": REPOSITORY}


@pytest.mark.parametrize(
    ("policy", "woken"),
    [
        (None, [13, 2, 3, 4]),
        ('[feedback]\nauto = "on-request" # or auto = "always"', [13, 2, 3, 4]),
        ('[feedback]\nauto = "always"', [13, 2, 3, 4, 5]),
    ],
)
def test_wake_starts_those_that_may_conflict_and_may_be_tended(place, policy, woken):
    pulls = [
        listed(13, comment="/fix auto"),
        listed(2, review="/Fix: auto", mergeable="CONFLICTING"),
        listed(3, comment="<!-- patchgate:status -->\nDone"),
        listed(4, body="Text\n<!-- patchgate:pull-request -->"),
        listed(5, comment="Try /fix auto"),
        listed(6, comment="/fix auto", mergeable="MERGEABLE"),
        listed(7, comment="/fix auto", isCrossRepository=True),
    ]
    calls = stand_in_gh(place, pulls, policy)
    env = {"GITHUB_REPOSITORY": "o/r", "GITHUB_REF_NAME": "main", "GITHUB_WORKFLOW_REF": f"o/r/{WORKFLOW_REF}"}
    # The first dispatch fails, which must not cost the others theirs.
    assert place.run(f"bash {PROJECT}/action/wake.sh", GH_TOKEN="dummy", **env).returncode == 1
    assert calls.read_text().splitlines() == [
        f"workflow run patchgate-review-address.yml --repo o/r --ref main -f pr={number} -f only-auto=true"
        for number in woken
    ]


def test_a_run_that_is_no_pull_requests_costs_no_job(repo):
    skipped = ended("pull_request_review_comment", conclusion="skipped")
    for event in [ended("push", head_branch="main"), ended("schedule"), skipped]:
        log, passed = act(repo, ["review-address"], "workflow_run", event)
        assert passed and "Set up job" not in log
    for body, runs in [("/fix it", True), ("Thanks", False)]:
        event = {"comment": {"body": body}, "pull_request": {"number": 1}}
        log, passed = act(repo, ["review-address"], "pull_request_review_comment", event, file="review-relay")
        assert passed and ("Set up job" in log) == runs


def test_one_pull_requests_life(repo):
    repo.push("echo '{name: CI, on: push}' > .github/workflows/ci.yml; patchgate init review-address", "main")
    base, head = repo.fetch("main"), repo.pull()
    repo.variables["GITHUB_WORKFLOW_REF"] = f"owner/{repo.name}/{WORKFLOW_REF}"
    run_ids = itertools.count(1)

    def run(event_name, event, steps=()):
        """Gives what the model was sent."""
        model, log, passed = run_agent(repo, "codex", steps, event_name, event, run_id=next(run_ids))
        assert passed and "Run patchgate" in log and bool(model.requests) == bool(steps)
        return "".join(model.requests)

    def run_ended(event, steps=(), **more):
        source = repo.api("GET", "")
        more |= {"head_sha": repo.fetch("feature"), "head_repository": source, "repository": source}
        return run("workflow_run", ended(event, **more) | {"sender": {"login": "owner"}}, steps)

    def ci(state, steps=()):
        status = {"context": "CI", "state": state, "description": f"The spelling test is a {state}"}
        repo.api("POST", f"/statuses/{repo.fetch('feature')}", status)
        return run_ended("push", steps, conclusion=state)

    run("issue_comment", comment_event(repo, "/fix auto"))

    assert "The spelling test is a failure" in ci("failure", ["sed -i s/^5$/five/ src/a", answer("Spelled five.")])
    assert repo.place.sh(f"git rev-parse {repo.fetch('feature')}^") == head

    repo.review("owner", "Please spell out 6")
    steps = ["sed -i s/^6$/six/ src/a", answer("Spelled six.", message="fix: spell six")]
    assert "Please spell out 6" in run_ended(
        "pull_request_review", steps, name="patchgate-review-relay", display_title="1"
    )
    reviewed = repo.fetch("feature")

    main = repo.push(f"git checkout -q {base}; echo main >> src/a", "main")
    calls = stand_in_gh(repo.place, [listed(1, comment=repo.comments()[0])])
    assert act(repo, ["review-address"], "push", {"ref": "refs/heads/main", "repository": REPOSITORY})[1]
    inputs = dict(re.findall(r"-f (\S+)=(\S+)", calls.read_text()))
    steps = ["git status --short; sed -i '/^[<=>]/d' src/a; git add src/a", answer("Merged.", message="Merge main")]
    assert "UU src/a" in run("workflow_dispatch", {"inputs": inputs, "sender": {"login": "actions"}}, steps)
    tip = repo.fetch("feature")
    assert repo.place.sh(f"git log -1 --format=%P {tip}") == f"{reviewed} {main}"
    assert repo.place.sh(f"git show {tip}:src/a | grep '[a-z]'").split() == ["five", "six", "feature", "main"]

    count = len(repo.comments())
    ci("success")
    comments = repo.comments()
    assert "checks passed" in repo.status() and len(comments) == count

    ci("success")
    assert repo.comments() == comments and repo.fetch("feature") == tip
