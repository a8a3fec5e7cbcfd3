"""What the Action keeps from the branch's code, on a machine of the test's own where the job's user has sudo."""

import re
import shlex
import shutil
import ssl
import subprocess
import time

import pytest
from act import act, comment_event, on_machine, with_inputs
from conftest import PROJECT
from model import KEY, Model
from probe import EVERYTHING, NETWORK, NOTHING, add_probe, findings

ASK = 'curl -sS -H "Authorization: Bearer $PATCHGATE_MODEL_KEY" -d {} -w " status %{http_code}\\n" '
ASK_MODEL = ASK + '"$PATCHGATE_MODEL_URL/responses"'
LATER_STEP = "      - run: for file in .git/planted /opt/open/planted; do test ! -e $file || echo later=$file; done"
# All that the Action made must be gone.
END = """PGATE_ISOLATED=$(sed -n s/^isolated=//p ~/output) bash $action/agent/end.sh
cp -R "$PGATE_FOLDER" ~/output /var/lib/shared
sleep 0.2; { getent passwd; ls /var/lib; sudo nft list tables; ps -eo args; } > ~/left
if grep -E 'patchgate-[0-9]|^nginx|^sleep' ~/left; then exit 1; fi
"""


def execute(place, script="bash $action/run.sh || echo exit $?", end=END, before="", **inputs):
    """Runs the Action's scripts without act, and gives their output. The artifact is then in `artifact`."""
    shutil.copytree(PROJECT / "action", place.root / "action")
    place.sh("echo 1 > a; git add -A; git commit -qm a; echo 'Fix it' > ../task")
    inputs = {"command": "execute", "agent_key": KEY, "agent_url": "http://127.0.0.1:9/v1"} | inputs
    (place.root / "inputs").write_text(
        "".join(f"export PGATE_{k.upper()}={shlex.quote(v)}\n" for k, v in inputs.items())
    )
    start = """action=$PWD/action; . ./inputs; cp -R work ~; mkdir -p ~/temp/artifact; cd ~/work
        export GITHUB_WORKSPACE=$PWD RUNNER_TEMP=~/temp GITHUB_OUTPUT=~/output
        export PGATE_BINARY=/var/lib/patchgate PGATE_FOLDER=~/temp/artifact"""
    done = on_machine(place, f"{start}\n{before}\n{script}\n{end}")
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("inputs", "in_setup", "afterwards", "warning"),
    [
        ({}, NETWORK, NOTHING, None),
        ({"network": "open"}, NETWORK, NETWORK, "The network is open"),
        ({"isolation": "off"}, EVERYTHING, EVERYTHING, "Isolation is off"),
    ],
    ids=["default", "open", "off"],
)
def test_a_probe_in_each_place_where_the_branchs_code_runs(repo, second_host, inputs, in_setup, afterwards, warning):
    add_probe(repo.place)
    repo.pull()
    init = [
        "review-address",
        "--setup",
        "bash probe setup",
        "--run",
        f"bash probe command; {ASK_MODEL}; echo x > src/b",
    ]
    init += ["--gate", "bash probe gate; grep five src/b"]
    with Model(["true"]) as model:
        more = {"agent-key": "${{ secrets.AGENT_KEY }}", "agent-url": f"{model.url}/v1"}
        more |= {"repair": "bash probe repair; echo five > src/b", "cleanup": "bash probe cleanup"}
        edit = with_inputs("execute", more | inputs) + f"s,^  # Trusted: judges,{LATER_STEP}\\n&,"
        log, passed = act(repo, init, "issue_comment", comment_event(repo), edit=edit, hosted=True)

    assert passed and "patchgate published" in repo.status() and len(model.requests) == 1
    assert findings(log) == {"setup": in_setup} | dict.fromkeys(["command", "gate", "repair", "cleanup"], afterwards)
    planted = [".git/planted", "/opt/open/planted"] if afterwards == EVERYTHING else []
    assert re.findall(r"\| later=(\S+)", log) == planted
    assert re.findall("The network is open:|Isolation is off:", log) == ([f"{warning}:"] if warning else [])


def test_the_set_up_hands_on_variables_and_has_no_secret_no_model_and_no_workflow_commands(place):
    setup = """echo "setup has [$OTHER$PATCHGATE_MODEL_URL$COPY]"; pgrep nginx || echo no proxy yet
        printf '::error::a\\r::error::b ##[error]c\\n'
        printf 'ONE=1\\nTWO<<END\\n2\\nEND\\n' >> "$GITHUB_ENV"; echo /a/tool >> "$GITHUB_PATH" """
    run = (
        'echo "run has $ONE $TWO ${PATH%%:*} ${#OTHER} [$COPY$ACTIONS_RUNTIME_TOKEN] [$(find /run -name docker.sock)]"'
    )
    before = (
        'export OTHER=another-secret COPY="a $PGATE_AGENT_KEY" ACTIONS_RUNTIME_TOKEN=x; sudo touch /run/docker.sock'
    )
    log = execute(place, before=before, setup=setup, run=run, secret="OTHER")
    assert "setup has []" in log and "no proxy yet" in log and "run has 1 2 /a/tool 14 [] []" in log
    assert "setup: ::error::b" in log and not re.search(r"^::error|##\[", log, re.MULTILINE)


def test_no_agent_runs_after_a_failed_set_up(place):
    log = execute(place, setup="false", run="echo the agent ran")
    assert '"setup" failed' in log and "exit 2" in log and "the agent ran" not in log


def test_only_regular_files_come_back_and_no_process_stays(place):
    setup = """out=~/../out; setsid sleep 100 & ln -s /var/lib/shared/inputs $out/link; mkfifo $out/pipe
        mkdir $out/folder; echo {} > $out/more.json"""
    execute(place, setup=setup, run="echo 2 > a")
    names = {file.name for file in (place.root / "artifact").iterdir()}
    assert {"fix.patch", "more.json"} <= names and not names & {"link", "pipe", "folder"}
    assert "verdict=unverified" in (place.root / "output").read_text()


@pytest.mark.parametrize("signal", ["TERM", "KILL"])
def test_a_cancel_leaves_an_artifact(place, signal):
    script = f"""bash $action/run.sh > ~/log 2>&1 &
        until grep -q '^| started' ~/log; do kill -0 $!; sleep 0.1; done
        kill -{signal} $!; wait $! || true; cat ~/log"""
    log = execute(place, script, run="echo 2 > a; echo started; sleep 100")
    assert "+2" in (place.root / "artifact/withheld.patch").read_text()
    assert ("was cancelled" in log) == (signal == "TERM")


@pytest.mark.parametrize(
    ("before", "cause"),
    [
        ("sudo rm /etc/sudoers.d/job", "sudo is missing, or asks for a password"),
        ("sudo mount --bind /dev/null /usr/sbin/nginx", "nginx is missing"),
        ("sudo mount --bind /bin/false /usr/sbin/nft", "root may not use nftables"),
    ],
)
def test_a_runner_that_cannot_isolate_names_the_cause(place, before, cause):
    log = execute(place, before=before, end="", setup="echo the branch ran", run="echo the branch ran")
    assert f"cannot isolate the agent: {cause}" in log and "exit 2" in log and "the branch ran" not in log


def test_the_proxy_passes_on_only_requests_for_the_model(place):
    others = ["-X GET $PATCHGATE_MODEL_URL/responses", "$PATCHGATE_MODEL_URL/files"]
    others += ["--path-as-is $PATCHGATE_MODEL_URL/files/../responses"]
    with Model(["true"]) as model:
        run = "; ".join([ASK_MODEL, *(ASK + other for other in others)])
        log = execute(place, run=run, agent_url=f"{model.url}/gateway/v1/", agent_key=f"{KEY}\n")
    assert re.findall(r" status (\d+)", log) == ["200", "426", "404", "404"]
    assert model.paths == ["/gateway/v1/responses"]


@pytest.mark.parametrize("is_trusted", [True, False])
def test_the_key_goes_only_to_a_server_with_a_trusted_certificate(place, is_trusted):
    files = [place.root / "cert", place.root / "key"]
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -out cert -keyout key"
    subprocess.run(make.split(), cwd=place.root, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*files)
    with Model(["true"], tls=context) as model:
        before = "export SSL_CERT_FILE=/var/lib/shared/cert" if is_trusted else ""
        log = execute(place, before=before, run=ASK_MODEL, agent_url=f"https://localhost:{model.server_port}/v1")
    assert len(model.requests) == is_trusted and ("certificate verify error" in log) != is_trusted


def test_a_wrong_key_shows_within_seconds(place):
    start = time.monotonic()
    with Model(["true"], key="another-key") as model:
        log = execute(place, agent="claude", agent_url=model.url, task="/var/lib/shared/task")
    assert "refused the key" in log and "exit 1" in log and KEY not in log
    assert time.monotonic() - start < 45


def test_the_spending_cap_stops_a_model_that_would_go_on(place):
    with Model(["true"]) as model:
        log = execute(place, agent="claude", agent_url=model.url, task="/var/lib/shared/task", max_cost="0.001")
    assert "error_max_budget_usd" in log and "exit 1" in log and len(model.requests) < 5


def test_an_agent_that_needs_a_newer_node_says_so(place):
    before = "printf '#!/bin/sh\\necho 20' > /opt/open/node; chmod +x /opt/open/node"
    log = execute(place, before=before, end="", agent="qwen", task="/var/lib/shared/task")
    assert "qwen needs Node.js 22 or newer" in log and "exit 2" in log


def test_without_a_key_the_set_up_runs_as_the_jobs_user_and_its_edits_stay_out(place):
    setup = 'echo set-up >> a; touch ~/kept; echo ONE=1 >> "$GITHUB_ENV"'
    run = 'test -e ~/kept; echo "$(id -un) has $ONE" > b'
    end = 'cp -R "$PGATE_FOLDER" /var/lib/shared'
    log = execute(place, end=end, agent_key="", agent_url="", setup=setup, run=run)
    patch = (place.root / "artifact/fix.patch").read_text()
    assert "+job has 1" in patch and "set-up" not in patch and "::warning" not in log


def test_a_rust_project_can_add_to_its_own_copy_of_the_toolchain(place):
    (place.work / "Cargo.toml").touch()
    before = "mkdir ~/.rustup; echo stable > ~/.rustup/toolchain"
    log = execute(
        place, before=before, setup='echo rustfmt >> "$RUSTUP_HOME/toolchain"', run='xargs < "$RUSTUP_HOME/toolchain"'
    )
    assert "| stable rustfmt" in log
