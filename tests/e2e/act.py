"""Runs a generated workflow with act, through the real action.yml."""

import json
import re
import shlex
import shutil
import subprocess
import tempfile

from conftest import BIN, PATCHGATE, PROJECT

ACTION = "example/patchgate@v1"


def comment_event(repo, body="/fix spell five", user="owner"):
    """Comments on pull request or issue 1, and gives the event that GitHub would send."""
    comment = repo.api("POST", "/issues/1/comments", {"body": body}, user)
    return {"action": "created", "issue": repo.api("GET", "/issues/1"), "comment": comment, "sender": comment["user"]}


def approval_of(repo):
    [line] = re.findall(r"^/fix approve \w+$", repo.status(), re.MULTILINE)
    return line


def act(repo, init, event_name, event, flags=(), run_id=1, file=None, edit="", text=None, stored=None):
    """`init` has that command's arguments, and `edit` is for sed. A `text` is the workflow itself, and
    `stored` is a folder that stands for what `init` writes.

    Gives act's log, and whether every job passed.
    """
    root = repo.place.root
    action, home = root / "action", root / "workflows"
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(PROJECT / "action", action / "action", dirs_exist_ok=True)
    shutil.copy(PROJECT / "action.yml", action)
    (root / "artifacts").mkdir(exist_ok=True)
    (root / "event.json").write_text(json.dumps(event))
    write = f"cp -r {stored} .github" if stored else f"patchgate init {shlex.join(init)} --action {ACTION}"
    repo.place.sh(
        f"""git init -q {home}; cd {home}; {write}
        sed -i -e '{edit}' -e /cache-mode/d -e 's/, deployment: false//' .github/workflows/*  # act lacks these keys
        git add -A; git commit -qm workflows"""
    )
    if text:
        (home / f".github/workflows/{init[0]}.yml").write_text(text.replace("ACTION", ACTION))
    # The templates set up a hosted runner with sudo, which must not touch this machine.
    (root / "bin").mkdir(exist_ok=True)
    shutil.copy(shutil.which("true"), root / "bin/sudo")

    texts = [path.read_text() for path in [PROJECT / "action.yml", *home.glob(".github/workflows/*")]]
    pins = set(re.findall(r"uses: (actions/([a-z]+)[a-z-]*@\w+)", "".join(texts)))
    local = [f"{ACTION}={action}", *(f"{pin}={PROJECT}/tests/e2e/actions/{name}" for pin, name in pins)]
    variables = repo.variables | {
        "PATCHGATE_BINARY": PATCHGATE,
        "ARTIFACT_STORE": root / "artifacts",
        "GITHUB_RUN_ID": run_id,
    }
    env = repo.place.env | {
        "ACT_DISABLE_VERSION_CHECK": "1",
        "DOCKER_HOST": f"unix://{root}/none.sock",
        "PATH": f"{root}/bin:{repo.place.env['PATH']}",
    }
    # As on a hosted runner, RUNNER_TEMP is outside /tmp. Codex's sandbox does not start from there.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as jobs:
        command = [
            *f"{BIN}/act {event_name} -W .github/workflows/{file or init[0]}.yml -e {root}/event.json".split(),
            *f"-P ubuntu-latest=-self-hosted --container-daemon-socket - --action-cache-path {jobs}".split(),
            *["--action-offline-mode", "--no-cache-server", "--no-skip-checkout"],
            f"--secret=GITHUB_TOKEN={repo.gitea.tokens['actions']}",
            f"--secret=PATCHGATE_TOKEN={repo.gitea.tokens['bot']}",
            *(f"--local-repository={mapping}" for mapping in local),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *flags,
        ]
        done = subprocess.run(command, cwd=home, env=env, text=True, capture_output=True, check=False)
    print(done.stdout, done.stderr)
    return done.stdout + done.stderr, done.returncode == 0
