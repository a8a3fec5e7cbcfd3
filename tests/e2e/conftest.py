"""A real Gitea on loopback, and a sealed place to work in. Run by .ci/run."""

import base64
import itertools
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ["TOOLS"])
BIN = TOOLS / "conda/bin"
PATCHGATE = os.environ["PATCHGATE"]
URL = "http://127.0.0.1:3917"

SETTINGS = {
    "server": {"HTTP_ADDR": "127.0.0.1", "HTTP_PORT": 3917, "ROOT_URL": URL, "OFFLINE_MODE": True, "DISABLE_SSH": True},
    "database": {"DB_TYPE": "sqlite3", "SQLITE_JOURNAL_MODE": "WAL"},
    "security": {"INSTALL_LOCK": True, "PASSWORD_HASH_ALGO": "pbkdf2_v1"},
    "cron.update_checker": {"ENABLED": False},
    "actions": {"ENABLED": False},
    "indexer": {"ISSUE_INDEXER_TYPE": "db"},
    "log": {"LEVEL": "Warn"},
}


def eventually(attempt):
    """Gitea starts, and takes in a push, in the background."""
    for _ in range(600):
        try:
            if result := attempt():
                return result
        except (urllib.error.URLError, ConnectionError):
            pass
        time.sleep(0.1)
    raise AssertionError("it never happened")


class Gitea:
    def __init__(self, tokens, database):
        self.tokens, self.database = tokens, database
        self.names = (f"demo{n}" for n in itertools.count())

    def api(self, user, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.tokens[user]}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{URL}/api/v1{path}", data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.loads(reply.read() or "null")

    def add_signing_key(self, user, public_key):
        key = self.api(user, "POST", "/user/keys", {"title": "signing", "key": public_key})
        # Proving ownership of a key is offered only in the web interface.
        with sqlite3.connect(self.database) as database:
            database.execute("UPDATE public_key SET verified = 1 WHERE id = ?", (key["id"],))


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    """act reaches outwards at every start, so nothing here may run with a way out."""
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []


@pytest.fixture(scope="session")
def gitea():
    with tempfile.TemporaryDirectory() as home:
        # Gitea will not run as root, and that other user must be able to reach the program.
        user = "nobody" if os.geteuid() == 0 else None
        name = user or subprocess.check_output(["id", "-un"], text=True).strip()
        program = shutil.copy(BIN / "gitea", home)
        sections = (f"[{s}]\n" + "".join(f"{k} = {v}\n" for k, v in keys.items()) for s, keys in SETTINGS.items())
        Path(home, "app.ini").write_text(f"RUN_USER = {name}\nWORK_PATH = {home}\n" + "".join(sections))
        if user:
            for path in (home, f"{home}/app.ini"):
                shutil.chown(path, user)
        command = [program, "-w", home, "-c", f"{home}/app.ini"]
        options = {"user": user, "cwd": home, "env": {"PATH": os.environ["PATH"], "HOME": home, "USER": name}}

        def admin(words):
            return subprocess.check_output(command + words.split(), text=True, **options).strip()

        admin("migrate")
        tokens = {}
        # `actions` stands in for a job's own token: it may comment, and not push.
        for login in ("owner", "bot", "contrib", "actions"):
            who = f"--username {login} --email {login}@example.invalid"
            admin(f"admin user create {who} --random-password --must-change-password=false")
            scopes = "write:repository,write:issue,write:user"
            tokens[login] = admin(f"admin user generate-access-token --username {login} --scopes {scopes} --raw")
        server = subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, **options)
        try:
            forge = Gitea(tokens, f"{home}/data/gitea.db")
            eventually(lambda: forge.api("owner", "GET", "/user"))
            yield forge
        finally:
            server.terminate()
            server.wait()


class Place:
    """A scratch folder with its own HOME. Commands start in `work/`."""

    def __init__(self, root):
        self.root = root
        self.work = root / "work"
        self.work.mkdir()
        (root / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.env = {
            "PATH": f"{Path(PATCHGATE).parent}:{os.environ['PATH']}",
            "HOME": str(root),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.sh("git init -q -b main")

    def run(self, script, **env):
        command = ["bash", "-ec", script]
        return subprocess.run(command, cwd=self.work, env=self.env | env, text=True, capture_output=True, check=False)

    def sh(self, script, **env):
        done = self.run(script, **env)
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout.strip()


class Repository:
    """A repository of `owner` on Gitea, to which `bot` may write."""

    def __init__(self, gitea, place):
        self.gitea, self.place, self.name = gitea, place, next(gitea.names)
        gitea.api("owner", "POST", "/user/repos", {"name": self.name, "default_branch": "main"})
        self.api("PUT", "/collaborators/bot", {"permission": "write"})
        self.variables = {
            "GITHUB_SERVER_URL": URL,
            "GITHUB_API_URL": f"{URL}/api/v1",
            "GITHUB_GRAPHQL_URL": f"{URL}/api/graphql",
            "GITHUB_REPOSITORY": f"owner/{self.name}",
        }
        place.sh("mkdir -p src .github/workflows; seq 30 > src/a; echo '#' > .github/workflows/ci.txt")
        place.sh("patchgate init; rm .github/workflows/*.yml")
        self.push("", "main")

    def api(self, method, path, body=None, user="owner"):
        return self.gitea.api(user, method, f"/repos/owner/{self.name}{path}", body)

    def push(self, edit, branch, user="owner"):
        basic = base64.b64encode(f"x:{self.gitea.tokens[user]}".encode()).decode()
        push = f"git -c http.extraHeader='Authorization: Basic {basic}' push -q {URL}/{user}/{self.name}.git"
        self.place.sh(f"{edit}\ngit add -A; git commit -qm work; {push} HEAD:refs/heads/{branch}")
        head = self.place.sh("git rev-parse HEAD")
        route = f"/repos/{user}/{self.name}"
        eventually(lambda: self.gitea.api(user, "GET", f"{route}/branches/{branch}")["commit"]["id"] == head)
        eventually(lambda: not self.gitea.api(user, "GET", route)["empty"])
        return head

    def pull(self, user="owner"):
        """Opens pull request 1, from a fork unless the user is the owner, and gives its head."""
        if user != "owner":
            self.api("POST", "/forks", {}, user)
        head = self.push("echo feature >> src/a", "feature", user)
        self.api("POST", "/pulls", {"title": "Feature", "head": f"{user}:feature", "base": "main"}, user)
        self.api("PATCH", "/pulls/1", {"allow_maintainer_edit": True}, user)
        return head

    def fetch(self, branch, user="owner"):
        return self.place.sh(f"git fetch -q {URL}/{user}/{self.name}.git {branch}; git rev-parse FETCH_HEAD")

    def comments(self, number=1):
        return [comment["body"] for comment in self.api("GET", f"/issues/{number}/comments")]

    def status(self):
        """The last of our comments."""
        return [body for body in self.comments() if body.startswith("<!-- patchgate:status")][-1]

    def review(self, user, body, line=31):
        comments = [{"path": "src/a", "body": body, "new_position": line}]
        return self.api("POST", "/pulls/1/reviews", {"event": "COMMENT", "comments": comments}, user)


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


@pytest.fixture
def repo(gitea, place):
    return Repository(gitea, place)


@pytest.fixture
def second_host():
    """A host of the test's own, in another network namespace, and a stand-in for the resolver on loopback."""
    serve = """import socket, sys
server = socket.create_server(("::", 80), family=socket.AF_INET6, dualstack_ipv6=True)
print(flush=True)
sys.stdin.read()"""
    command = ["unshare", "--net", sys.executable, "-c", serve]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as host, socket.create_server(("127.0.0.53", 53)):
        host.stdout.readline()
        script = f"""ip link add near type veth peer name far netns {host.pid}
            up() {{ $1 ip addr add 192.0.2.$3/24 dev $2; $1 ip addr add 2001:db8::$3/64 dev $2 nodad; $1 ip link set $2 up; }}
            up env near 1; up 'nsenter -n -t {host.pid}' far 2"""
        subprocess.run(["bash", "-ec", script], check=True)
        yield
        subprocess.run(["ip", "link", "delete", "near"], check=True)
