"""Workflows and the policy as the `init` of b7770e7 wrote them, run with today's Action. Never edit them."""

import pytest
from act import act, approval_of, comment_event
from conftest import PROJECT

STORED = PROJECT / "tests/e2e/second-release"


def adopt(repo):
    repo.push(f"mkdir -p .github; cp {STORED}/patchgate.toml .github", "main")


def run(repo, name, event_name, event, **options):
    return act(repo, [name], event_name, event, stored=STORED, **options)[1]


def fifth_line(repo, *branch):
    return repo.place.sh(f"git show {repo.fetch(*branch)}:src/a | sed -n 5p")


@pytest.mark.parametrize("folder", [STORED, STORED / "codex"], ids=["run", "codex"])
def test_they_pass_the_lint(place, folder):
    assert "0 errors and 0 warnings in 4 execute jobs" in place.sh(f"patchgate lint {folder}/workflows")


def test_review_address(repo):
    adopt(repo)
    repo.pull()
    assert run(repo, "review-address", "issue_comment", comment_event(repo))
    assert fifth_line(repo, "feature") == "five" and "patchgate published" in repo.status()


def test_a_strangers_issue_is_held_and_then_approved(repo):
    adopt(repo)
    issue = repo.api("POST", "/issues", {"title": "Spell it"}, "contrib")
    event = {"action": "labeled", "issue": issue, "label": {"name": "autofix"}, "sender": {"login": "owner"}}
    assert run(repo, "issue-autofix", "issues", event) and repo.api("GET", "/pulls") == []
    assert run(repo, "issue-autofix", "issue_comment", comment_event(repo, approval_of(repo)), run_id=2)
    assert fifth_line(repo, "autofix/issue-1") == "five" and len(repo.api("GET", "/pulls")) == 1


def test_autofix(repo):
    adopt(repo)
    head = repo.pull("contrib")
    assert run(repo, "autofix", "pull_request", {"pull_request": {"number": 1, "head": {"sha": head}}}, run_id=5)
    fork = repo.api("GET", "/pulls/1")["head"]["repo"]
    ended = {"id": 5, "event": "pull_request", "conclusion": "success", "head_branch": "feature"}
    event = {"workflow_run": ended | {"head_sha": head, "head_repository": fork, "pull_requests": []}}
    assert run(repo, "autofix-publish", "workflow_run", event, run_id=6)
    assert fifth_line(repo, "feature", "contrib") == "five"


def test_scheduled(repo):
    adopt(repo)
    assert run(repo, "scheduled", "schedule", {})
    assert fifth_line(repo, "autofix/scheduled") == "five" and len(repo.api("GET", "/pulls")) == 1
