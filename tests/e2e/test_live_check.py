"""The live check, as far as real Gitea goes."""

import re
from pathlib import Path

from act import ACTION, act
from conftest import PATCHGATE, PROJECT, URL

ONLY_ON_GITHUB = {"reply", "resolution", "suggestion", "signature", "isolation", "failed log", "attempts"}


def live_check(repo, binary=PATCHGATE, user="bot"):
    summary = repo.place.root / "summary"
    env = repo.variables | {"GH_TOKEN": repo.gitea.tokens[user], "GITHUB_STEP_SUMMARY": str(summary)}
    script = f"SCRIPT_PID=$$ exec {PROJECT}/scripts/live-check.sh {binary}"
    done = repo.place.run(script, GITHUB_ACTIONS="true", **env)
    lines = [line.split(maxsplit=1) for line in done.stdout.splitlines() if not line.startswith(" ")]
    assert summary.read_text() == "".join(f"- **{result}** {text}\n" for result, text in lines), done.stderr
    assert repo.gitea.tokens[user] not in done.stdout + done.stderr
    assert repo.place.sh(f"git ls-remote --heads {URL}/owner/{repo.name}.git | cut -f2") == "refs/heads/main"
    assert repo.place.sh(f"git ls-remote {URL}/owner/{repo.name}.git 'refs/patchgate/*'") == ""
    assert repo.api("GET", "/pulls?state=open") == repo.api("GET", "/issues?state=open") == []
    return done, {text.split(":")[0]: result for result, text in lines}


def having(results, wanted):
    return {name for name, result in results.items() if result == wanted}


def test_every_assumption_holds_that_gitea_can_show(repo):
    done, results = live_check(repo)
    assert done.returncode == 0, done.stdout + done.stderr
    assert having(results, "n/a") == ONLY_ON_GITHUB
    assert having(results, "ok") >= {"push", "blob filter", "tree filter", "lease", "thread", "clean-up"}
    assert having(results, "ok") >= {"ledger", "failed status", "hold", "approval", "new pull request", "doctor"}


def test_a_failure_names_its_assumption_and_the_rest_still_runs(repo):
    config = Path(repo.gitea.database).parent / f"gitea-repositories/owner/{repo.name}.git/config"
    config.write_text(config.read_text() + '[uploadpackfilter "tree"]\nallow = false\n')
    done, results = live_check(repo)
    assert done.returncode == 1 and having(results, "FAIL") == {"tree filter"}, done.stdout
    assert "should need less than" in done.stdout and results["lease"] == "ok"


def test_a_cancelled_check_cleans_up_and_fails(repo):
    wrapper = repo.place.root / "wrapper"
    wrapper.write_text("#!/bin/sh\nkill -TERM $SCRIPT_PID\nexit 1\n")
    wrapper.chmod(0o755)
    done, results = live_check(repo, wrapper)
    assert done.returncode == 1 and results == {"set-up": "ok", "clean-up": "ok"}


def test_a_token_that_cannot_push_stops_at_the_set_up(repo):
    done, results = live_check(repo, user="contrib")
    assert done.returncode == 1 and results["set-up"] == "FAIL" and "push" not in results


def on_runner(repo, flags=(), inputs=""):
    """Runs live-runner.yml, and gives the jobs that passed."""
    text = (PROJECT / ".github/workflows/live-runner.yml").read_text()
    text = text.replace("uses: ./", f"uses: {ACTION}").replace("ubuntu-24.04", "ubuntu-latest")
    text = text.replace("${{ github.sha }}", "main").replace("command: execute", f"command: execute{inputs}")
    log, _ = act(repo, ["scheduled"], "workflow_dispatch", {}, flags, text=text, hosted=True)
    return log, set(re.findall(r"\[live-runner/([\w-]+) *\] .*Job succeeded", log))


def add_runner_files(repo):
    files = "scripts/live-runner.sh tests/e2e/model.py"
    repo.push(f"(cd {PROJECT}; cp --parents {files} {repo.place.work})", "main")


def test_the_runners_part_over_two_attempts(repo):
    add_runner_files(repo)
    assert on_runner(repo)[1] == {"agent", "artifact"}
    assert on_runner(repo, ["--env=GITHUB_RUN_ATTEMPT=2"])[1] == {"agent", "artifact", "fails-once"}


def test_the_runners_part_fails_without_isolation(repo):
    add_runner_files(repo)
    log, passed = on_runner(repo, inputs='\n          isolation: "off"')
    assert passed == set() and "within reach: key sudo network" in log
