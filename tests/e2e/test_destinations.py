"""Scheduled pull requests, second attempts, suggestions and the way of the artifact, under act against Gitea."""

import re

import pytest
from act import act
from conftest import eventually

FIX = "sed -i s/^5$/five/ src/a"
ENDED = {"id": 99, "event": "push", "head_sha": "1" * 40}
NO_SECRET = ["--secret=PATCHGATE_TOKEN="]
# Each leg plans, executes and publishes for one issue. The lint would refuse it; only the artifacts matter here.
MATRIX = """on: [workflow_dispatch, workflow_run]
jobs:
  execute:
    runs-on: ubuntu-latest
    strategy: { max-parallel: 1, matrix: { issue: [1, 2] } }
    steps:
      - id: plan
        uses: ACTION
        with: { command: plan, issue: "${{ matrix.issue }}", token: "${{ secrets.PATCHGATE_TOKEN }}" }
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1
        with: { ref: "${{ steps.plan.outputs.base }}" }
      - uses: ACTION
        with:
          command: execute
          plan: ${{ steps.plan.outputs.plan }}
          artifact-name: NAME
          run: echo ${{ matrix.issue }} > src/new
  publish:
    needs: execute
    runs-on: ubuntu-latest
    strategy: { fail-fast: false, max-parallel: 1, matrix: { issue: [1, 2] } }
    steps:
      - id: plan
        uses: ACTION
        with: { command: plan, issue: "${{ matrix.issue }}", token: "${{ secrets.PATCHGATE_TOKEN }}" }
      - uses: ACTION
        with:
          command: publish
          plan: ${{ steps.plan.outputs.plan }}
          artifact-name: NAME
          token: ${{ secrets.PATCHGATE_TOKEN }}
"""


def test_a_weekly_pull_request_is_refreshed_until_a_person_touches_it(repo):
    def weekly(script, run_id):
        return act(repo, ["scheduled", "--run", script], "schedule", {"schedule": "x"}, run_id=run_id)[1]

    assert weekly("echo 1 > yarn.lock", 1)
    main = repo.push("echo x > x", "main")
    assert weekly("echo 2 > yarn.lock", 2)
    tip = repo.fetch("autofix/scheduled")
    assert repo.place.sh(f"git rev-parse {tip}^; git show {tip}:yarn.lock") == f"{main}\n2"
    assert len(repo.api("GET", "/pulls?state=all")) == 1

    assert weekly("true", 3) and "no longer needed" in repo.status()
    theirs = repo.push(f"git checkout -q {tip}; echo y > y", "autofix/scheduled")
    assert not weekly("echo 3 > yarn.lock", 4) and "somebody else has pushed" in repo.status()
    assert repo.fetch("autofix/scheduled") == theirs


def test_a_second_attempt_at_an_issue(repo):
    repo.api("POST", "/issues", {"title": "Spell it"})

    def label(run_id):
        event = {"action": "labeled", "label": {"name": "autofix"}, "sender": {"login": "owner"}}
        init = ["issue-autofix", "--run", f'cat "$PATCHGATE_TASK"; {FIX}']
        log, passed = act(repo, init, "issues", event | {"issue": repo.api("GET", "/issues/1")}, run_id=run_id)
        assert passed
        return log

    label(1)
    assert "# Task" not in label(2) and "has a pull request" in repo.status() and "The fix is in #2" in repo.status()
    repo.api("POST", "/issues/2/comments", {"body": "Wrong layer"})
    repo.api("PATCH", "/pulls/2", {"state": "closed"})
    repo.api("DELETE", "/branches/autofix/issue-1")
    assert "| Wrong layer" in label(3)
    [pull] = repo.api("GET", "/pulls?state=open")
    assert pull["head"]["ref"] == "autofix/issue-1-2"


class Formatter:
    """The workflows of `init autofix`, on a pull request from a fork."""

    def __init__(self, repo, script=FIX):
        self.repo, self.head, self.init = repo, repo.pull("contrib"), ["autofix", "--run", script]
        event = {"pull_request": {"number": 1, "head": {"sha": self.head}}}
        assert act(repo, self.init, "pull_request", event, run_id=5)[1]

    def publish(self, flags=()):
        run = {"id": 5, "event": "pull_request", "conclusion": "success", "head_branch": "feature"}
        fork = self.repo.api("GET", "/pulls/1")["head"]["repo"]
        event = {"workflow_run": run | {"head_sha": self.head, "head_repository": fork, "pull_requests": []}}
        return act(self.repo, self.init, "workflow_run", event, flags, run_id=6, file="autofix-publish")


def test_a_formatter_suggests_with_no_secret_and_pushes_with_one(repo):
    formatter = Formatter(repo)
    log, passed = formatter.publish(NO_SECRET)
    assert passed and "outcome=suggested" in log and repo.fetch("feature", "contrib") == formatter.head
    [patch] = re.findall(r"```diff\n(.*?)```", repo.status(), re.DOTALL)
    by_hand = repo.place.sh('printf %s "$PATCH" | git apply --index; git write-tree', PATCH=patch)

    assert formatter.publish()[1]
    tip = repo.fetch("feature", "contrib")
    expected = f"{formatter.head} {by_hand} style: apply the formatter"
    assert repo.place.sh(f"git log -1 --format='%P %T %s' {tip}") == expected


def test_a_formatter_ends_quietly_with_nothing_to_fix_or_nobody_to_tell(repo):
    formatter = Formatter(repo, "true")
    log, passed = formatter.publish(NO_SECRET)
    assert passed and "outcome=no-change" in log
    moved = repo.push("echo y > y", "feature", "contrib")
    eventually(lambda: repo.api("GET", "/pulls/1")["head"]["sha"] == moved)
    for state in ("open", "closed"):
        repo.api("PATCH", "/pulls/1", {"state": state})
        log, passed = formatter.publish(NO_SECRET)
        assert passed and "outcome=skipped" in log and repo.comments() == []


@pytest.mark.parametrize(("fault", "said"), [("outage", "its download failed"), ("digest", "its digest is wrong")])
def test_a_failed_download_is_not_taken_for_a_missing_upload(repo, fault, said):
    formatter = Formatter(repo)
    assert not formatter.publish([f"--env=DOWNLOAD_FAULT={fault}"])[1]
    assert said in repo.status() and repo.fetch("feature", "contrib") == formatter.head


def test_the_legs_of_a_matrix_fail_by_name_unless_each_has_its_artifact(repo):
    for title in ("One", "Two"):
        repo.api("POST", "/issues", {"title": title})
    log, passed = act(repo, ["scheduled"], "workflow_dispatch", {}, text=MATRIX.replace("NAME", "shared"))
    assert not passed and "the artifact was made for" in log and len(repo.api("GET", "/pulls")) == 1

    # All of this runs under workflow_run, and the run that ended has no artifact.
    own = MATRIX.replace("NAME", "leg-${{ matrix.issue }}")
    assert act(repo, ["scheduled"], "workflow_run", {"workflow_run": ENDED}, run_id=2, text=own)[1]
    for number in (1, 2):
        assert repo.place.sh(f"git show {repo.fetch(f'autofix/issue-{number}')}:src/new") == str(number)
