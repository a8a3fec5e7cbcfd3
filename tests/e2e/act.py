"""Runs a generated workflow with act, through the real action.yml."""

import json
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from conftest import BIN, PATCHGATE, PROJECT, TOOLS
from model import KEY, Model

ACTION = "example/patchgate@v1"
KEY_NAMES = {
    "codex": "CODEX_API_KEY",
    "claude": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "qwen": "DASHSCOPE_API_KEY",
}
# Where machine.sh shows the test's folder and the tools, and the home of the job's user.
SHARED, SHOWN_TOOLS, HOME = Path("/var/lib/shared"), Path("/var/lib/tools"), Path("/var/lib/job")


def comment_event(repo, body="/fix spell five", user="owner"):
    """Comments on pull request or issue 1, and gives the event that GitHub would send."""
    comment = repo.api("POST", "/issues/1/comments", {"body": body}, user)
    return {"action": "created", "issue": repo.api("GET", "/issues/1"), "comment": comment, "sender": comment["user"]}


def approval_of(repo):
    [line] = re.findall(r"^/fix approve \w+$", repo.status(), re.MULTILINE)
    return line


def act(repo, init, event_name, event, flags=(), run_id=1, file=None, edit="", text=None, stored=None, hosted=False):
    """`init` has that command's arguments, and `edit` is for sed. A `text` is the workflow itself, and
    `stored` is a folder that stands for what `init` writes. With `hosted`, the jobs run as a user with sudo,
    on a machine of their own.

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
    path = f".github/workflows/{'' if stored else 'patchgate-'}{file or init[0]}.yml"
    if text:
        (home / path).write_text(text.replace("ACTION", ACTION))
    shutil.copytree(PROJECT / "tests/e2e/actions", root / "actions", dirs_exist_ok=True)
    seen = SHARED if hosted else root

    texts = [path.read_text() for path in [PROJECT / "action.yml", *home.glob(".github/workflows/*")]]
    pins = set(re.findall(r"uses: (actions/([a-z]+)[a-z-]*@\w+)", "".join(texts)))
    local = [f"{ACTION}={seen}/action", *(f"{pin}={seen}/actions/{name}" for pin, name in pins)]
    variables = repo.variables | {
        "PATCHGATE_BINARY": "/var/lib/patchgate" if hosted else PATCHGATE,
        "ARTIFACT_STORE": seen / "artifacts",
        "GITHUB_RUN_ID": run_id,
    }
    # As on a runner, no secret is in an argument list.
    secrets = {"GITHUB_TOKEN": repo.gitea.tokens["actions"], "PATCHGATE_TOKEN": repo.gitea.tokens["bot"]}
    secrets |= dict.fromkeys([*KEY_NAMES.values(), "AGENT_KEY"], KEY)
    (root / "secrets").write_text("".join(f"{name}={value}\n" for name, value in secrets.items()))
    (root / "secrets").chmod(0o600)
    env = repo.place.env | {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{seen}/none.sock"}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        program, jobs = (SHOWN_TOOLS / "conda/bin", HOME / "jobs") if hosted else (BIN, Path(scratch))
        command = [
            *f"{program}/act {event_name} -W {path} -e {seen}/event.json".split(),
            *f"-P ubuntu-latest=-self-hosted --container-daemon-socket - --action-cache-path {jobs}".split(),
            *["--action-offline-mode", "--no-cache-server", "--no-skip-checkout", f"--secret-file={seen}/secrets"],
            *(f"--local-repository={mapping}" for mapping in local),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *flags,
        ]
        if hosted:
            done = on_machine(repo.place, f"cd {seen}/workflows; {shlex.join(command)}", env)
        else:
            # An agent's isolation would change the real machine, so here sudo fails.
            shutil.copy(shutil.which("false"), f"{scratch}/sudo")
            env["PATH"] = f"{scratch}:{env['PATH']}"
            done = subprocess.run(command, cwd=home, env=env, text=True, capture_output=True, check=False)
    print(done.stdout, done.stderr)
    return done.stdout + done.stderr, done.returncode == 0


def on_machine(place, script, env=None):
    """Runs a script as the job's user of machine.sh, to whom the test's folder belongs meanwhile."""
    registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
    # .ci/run has filled the cache, so the Action installs each agent offline.
    npm = {"npm_config_update_notifier": "false", "npm_config_offline": "true", "npm_config_registry": registry}
    command = ["timeout", "240", "bash", PROJECT / "tests/e2e/machine.sh", place.root, PATCHGATE, script]
    env = (env or place.env) | npm | {"TOOLS": str(TOOLS)}
    return subprocess.run(command, env=env, text=True, capture_output=True, check=False)


def with_inputs(command, inputs):
    """An `edit` that adds inputs of one line each to the step with that command."""
    lines = "".join(f"\n          {name}: {json.dumps(value)}" for name, value in inputs.items())
    escaped = re.sub(r"[\\&/]", r"\\\g<0>", lines).replace("\n", "\\n").replace("'", r"\x27")
    return f"s/^ *command: {command}$/&{escaped}/;"


def run_agent(repo, agent, steps, event_name, event, template="review-address", init=(), inputs=None, **options):
    """Runs the workflow of `init --agent` with the real agent, whose model takes `steps` as in model.py.

    `init` has more flags, `inputs` are added to execute, and the other options are those of `act`.
    Gives the model, with what it was sent; act's log; and whether every job passed.
    """
    with Model(steps) as model:
        url = model.url + ("/v1" if agent in ("codex", "qwen") else "")
        edit = with_inputs("execute", {"agent-url": url} | (inputs or {})) + options.pop("edit", "")
        log, passed = act(
            repo, [template, "--agent", agent, *init], event_name, event, edit=edit, hosted=True, **options
        )
    return model, log, passed
