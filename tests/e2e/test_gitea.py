"""The command line against real Gitea."""

import json

from conftest import eventually

FIX = "sed -i s/^5$/five/ src/a"


def trusted(repo, arguments, outcome=None, user="bot", **env):
    done = repo.place.run(
        f"patchgate {arguments} --format json", PATCHGATE_TOKEN=repo.gitea.tokens[user], **repo.variables, **env
    )
    assert json.loads(done.stdout).get("outcome") == outcome, done.stdout + done.stderr
    return json.loads(done.stdout)


def prepare(repo, flags, script):
    plan = trusted(repo, f"plan {flags}")
    (repo.place.root / "plan.json").write_text(json.dumps(plan))
    checkout = f"git reset -q --hard; git checkout -q --detach {plan['base']}"
    task = "--task ../task.md" if "task" in plan else ""
    execute = f'patchgate execute --plan ../plan.json --out ../out {task} -- sh -c "$SCRIPT"'
    repo.place.sh(f"{checkout}; {execute}", SCRIPT=script)
    return plan


def publish(repo, outcome, **env):
    return trusted(repo, "publish ../out --plan ../plan.json", outcome, **env)


def test_review_address(repo):
    repo.pull()
    trusted(repo, "plan --pr 1 --actor contrib", "refused")
    prepare(repo, "--pr 1 --actor owner", "echo x >> .github/workflows/ci.txt")
    publish(repo, "refused")
    prepare(repo, "--pr 1", FIX)
    assert publish(repo, "published")["commit"] == repo.fetch("feature")
    publish(repo, "already-published")
    [comment] = repo.comments()
    assert "patchgate already-published" in comment
    repo.api("PATCH", "/pulls/1", {"state": "closed"})
    publish(repo, "refused")


def test_issue_autofix(repo):
    repo.api("POST", "/labels", {"name": "bot", "color": "#000000"})
    repo.api("POST", "/issues", {"title": "Spell it"})
    prepare(repo, "--issue 1 --label bot --reviewer owner --message 'fix: spell it'", FIX)
    assert publish(repo, "published")["warnings"] == []
    publish(repo, "already-published")
    [pull] = repo.api("GET", "/pulls")
    assert (pull["title"], pull["head"]["ref"]) == ("fix: spell it", "autofix/issue-1")
    assert (pull["labels"][0]["name"], pull["requested_reviewers"][0]["login"]) == ("bot", "owner")
    assert "Closes #1" in pull["body"] and len(repo.comments()) == 1


def test_a_fork_takes_a_fix_and_a_merge(repo):
    repo.pull("contrib")
    prepare(repo, "--pr 1", FIX)
    fix = publish(repo, "published")["commit"]
    assert repo.fetch("feature", "contrib") == fix
    eventually(lambda: repo.fetch("refs/pull/1/head") == fix)

    main = repo.push("git reset -q --hard; git checkout -q main^; echo m >> src/a", "main")
    assert prepare(repo, "--pr 1 --merge", "git merge $PATCHGATE_MERGE; sed -i '/^[<=>]/d' src/a")["conflicts"]
    merged = publish(repo, "published")["commit"]
    assert repo.fetch("feature", "contrib") == merged
    assert repo.place.sh(f"git log -1 --format=%P {merged}") == f"{fix} {main}"

    repo.api("PATCH", "/pulls/1", {"allow_maintainer_edit": False}, "contrib")
    assert "edits by maintainers" in trusted(repo, "plan --pr 1", "refused")["findings"][0]["message"]


def test_no_access_and_a_protected_branch(repo):
    repo.pull()
    assert "cannot push" in trusted(repo, "plan --pr 1", "failed", user="contrib")["error"]["message"]
    prepare(repo, "--pr 1", FIX)
    repo.api("POST", "/branch_protections", {"rule_name": "feature", "enable_push": False})
    assert "the branch is protected" in publish(repo, "failed")["error"]["message"]


def test_a_head_that_requires_an_approval(repo):
    repo.pull()
    repo.api("POST", "/branch_protections", {"rule_name": "feature", "enable_push": True, "required_approvals": 1})
    assert "only reviewed changes" in trusted(repo, "plan --pr 1", "refused")["findings"][0]["message"]
    prepare(repo, "--pr 1 --grant protected-branch", FIX)
    publish(repo, "published")


def test_a_signed_commit_passes_git_and_a_branch_that_requires_one(repo):
    place = repo.place
    repo.pull()
    rule = {"rule_name": "feature", "enable_push": True, "require_signed_commits": True}
    repo.api("POST", "/branch_protections", rule)
    place.sh("ssh-keygen -q -t ed25519 -N '' -f ../key; echo \"* $(cat ../key.pub)\" > ../signers")
    repo.gitea.add_signing_key("bot", (place.root / "key.pub").read_text())
    script = f"{FIX}; chmod +x src/a; ln -s a src/link"
    flags = "--pr 1 --grant symlink --author 'Bot <bot@example.invalid>'"
    prepare(repo, flags, script)
    assert "requires signed commits" in publish(repo, "failed")["error"]["message"]

    prepare(repo, f"{flags} --sign ssh", f"rm src/link; {script}")
    commit = publish(repo, "published", PATCHGATE_SIGNING_KEY=(place.root / "key").read_text())["commit"]
    assert repo.fetch("feature") == commit
    place.sh(f"git -c gpg.ssh.allowedSignersFile=../signers verify-commit {commit}")
    assert repo.api("GET", f"/git/commits/{commit}")["commit"]["verification"]["verified"]


def test_a_task_has_every_page_and_its_replies_go_into_the_status_comment(repo):
    repo.pull()
    for n in range(55):
        repo.review("owner", f"line-note-{n}.", line=1 + n % 2)
        repo.api("POST", "/issues/1/comments", {"body": f"comment-{n}."})
    repo.api("POST", "/pulls/1/reviews", {"event": "COMMENT", "body": "A review"})
    repo.api("POST", "/pulls/1/reviews", {"event": "REQUEST_CHANGES", "body": "STRANGER"}, "contrib")
    repo.api("POST", f"/statuses/{repo.fetch('feature')}", {"state": "failure", "context": "ci", "description": "Red"})

    task = "--pr 1 --task ../task.md"
    thread = trusted(repo, f"plan {task}")["task"]["threads"][0]["id"]
    text = (repo.place.root / "task.md").read_text()
    assert all(f"line-note-{n}." in text and f"comment-{n}." in text for n in range(55))
    assert "A review" in text and "Red" in text and "STRANGER" not in text

    answer = json.dumps({"status": "done", "replies": [{"id": thread, "body": "Mended, @owner", "resolve": True}]})
    prepare(repo, task, f"{FIX}; echo '{answer}' > $PATCHGATE_ANSWER")
    assert publish(repo, "published")["warnings"] == []
    assert "> Mended, `@owner`" in repo.status()
    assert not trusted(repo, f"plan {task}")["task"]["has_work"]
    repo.review("owner", "Once more", line=1)
    assert trusted(repo, f"plan {task}")["task"]["has_work"]
