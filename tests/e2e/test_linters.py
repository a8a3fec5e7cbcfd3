"""Other people's linters, on the templates, the Action and our own workflows."""

import json
import re

import pytest
from conftest import BIN, PROJECT

GUARDED = [".github/workflows/patchgate-review-address.yml", ".github/workflows/patchgate-scheduled.yml"]


def lint(place):
    found = place.run(f"{BIN}/actionlint -shellcheck {BIN}/shellcheck -format '{{{{json .}}}}'")
    # actionlint does not know `cache-mode` yet. It is in exactly the workflows whose events could write the cache.
    said = sorted((one["filepath"], one["message"].split(" for ")[0]) for one in json.loads(found.stdout))
    guarded = [path for path in GUARDED if (place.work / path).exists()]
    assert said == [(path, 'unexpected key "cache-mode"') for path in guarded]
    place.sh(f"{BIN}/zizmor --offline --strict-collection .")
    return set(re.findall(r"zizmor: ignore\[(.*?)\]", place.run("grep -r zizmor: --include '*.yml' .").stdout))


@pytest.mark.parametrize(
    ("flags", "exceptions"),
    [
        ("", {"dangerous-triggers", "unpinned-uses"}),
        ("--agent claude --setup 'npm ci'", {"dangerous-triggers", "unpinned-uses"}),
        ("--app", {"dangerous-triggers", "unpinned-uses"}),
        (f"--action acme/patchgate@{'1' * 40} --run 'make fix' --gate 'make test'", {"dangerous-triggers"}),
    ],
)
def test_the_templates(place, flags, exceptions):
    place.sh(f"patchgate init review-address issue-autofix autofix scheduled {flags}; patchgate lint")
    assert lint(place) == exceptions


@pytest.mark.parametrize(
    "files", ["Cargo.toml", "go.mod", "uv.lock", "poetry.lock", "setup.py", "package.json pnpm-lock.yaml .nvmrc"]
)
def test_each_ecosystems_steps(place, files):
    assert "Found" in place.sh(f"touch {files}; patchgate init issue-autofix autofix scheduled")
    assert lint(place) == {"dangerous-triggers", "unpinned-uses"}


def test_without_environments_zizmor_objects_to_that_alone(place):
    place.sh("patchgate init issue-autofix autofix --no-environments")
    place.sh(f"{BIN}/actionlint -shellcheck {BIN}/shellcheck")
    found = json.loads(place.run(f"{BIN}/zizmor --offline --format json .").stdout)
    assert {one["ident"] for one in found if not one["ignored"]} == {"secrets-outside-env"}


def test_the_manuals_scheduled_scan(place):
    [scan] = re.findall(r"```yaml\n(.*?)```", (PROJECT / "docs/agents.md").read_text(), re.DOTALL)
    place.sh("patchgate init review-address")
    (place.work / ".github/workflows/scan.yml").write_text(scan)
    assert lint(place) == {"dangerous-triggers", "unpinned-uses"} and "0 errors and 0 warnings" in place.sh(
        "patchgate lint"
    )


def test_the_action_and_our_own_workflows(place):
    place.sh(f"cp -r {PROJECT}/.github {PROJECT}/action.yml .")
    assert lint(place) == set()
    # Our own workflows have no split, which is no pass. Beside one, they must add no finding.
    assert "0 errors and 0 warnings" in place.sh("patchgate init; patchgate lint")
