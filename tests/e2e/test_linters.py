"""Other people's linters, on the templates, the Action and our own workflows."""

import json
import re
import subprocess

import pytest
from conftest import BIN, PROJECT, TOOLS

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
    # This one tries `execute` alone, and so publishes nothing.
    place.sh("rm .github/workflows/live-runner.yml")
    # Our own workflows have no split, which is no pass. Beside one, they must add no finding.
    assert "0 errors and 0 warnings" in place.sh("patchgate init; patchgate lint")


# The package is made for a bundler, so the hook gives its JSON files the attribute that Node.js asks for.
PARSE = """
import { readFileSync } from "node:fs";
import { register } from "node:module";
register(`data:text/javascript,export const load = (url, context, next) =>
  next(url, url.endsWith(".json") ? { ...context, importAttributes: { type: "json" } } : context)`);
const { parseWorkflow, convertWorkflowTemplate, NoOperationTraceWriter } = await import("@actions/workflow-parser");
const { parseAction, convertActionTemplate } = await import("@actions/workflow-parser/actions/index");
for (const name of process.argv.slice(1)) {
  const [parse, convert] = name.endsWith("/action.yml")
    ? [parseAction, convertActionTemplate] : [parseWorkflow, convertWorkflowTemplate];
  const { context, value } = parse({ name, content: readFileSync(name, "utf8") }, new NoOperationTraceWriter());
  if (value) await convert(context, value);
  for (const error of context.errors.getErrors()) console.log(error.message);
}
"""


def githubs_objections(files):
    assert files
    command = [TOOLS / "node22/bin/node", "--input-type=module", "--eval", PARSE, *files]
    return subprocess.check_output(command, cwd=TOOLS / "parser", text=True).splitlines()


@pytest.mark.parametrize("flags", ["", "--app", "--no-environments --run 'make fix' --gate 'make test'"])
def test_githubs_parser_takes_the_templates(place, flags):
    place.sh(f"patchgate init review-address issue-autofix autofix scheduled {flags}")
    # The published parser does not know `cache-mode` yet, and would stop short of its later checks.
    place.sh("sed -i '/^ *cache-mode:/d' .github/workflows/*.yml")
    assert githubs_objections(list(place.work.glob(".github/workflows/*.yml"))) == []


def test_githubs_parser_takes_the_action_and_our_own_workflows():
    assert githubs_objections([PROJECT / "action.yml", *PROJECT.glob(".github/workflows/*.yml")]) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("action.yml", "inputs.command", "secrets.command"),
        (".github/workflows/release.yml", "needs: check", "needs: nothing"),
    ],
)
def test_githubs_parser_sees_a_mistake(tmp_path, path, old, new):
    file = tmp_path / (PROJECT / path).name
    file.write_text((PROJECT / path).read_text().replace(old, new))
    assert githubs_objections([file])


def test_ci_and_the_release_pin_one_rust():
    files = [".ci/run", ".github/workflows/ci.yml", ".github/workflows/release.yml"]
    [pin] = {re.findall(r"(?:rust=|RUSTUP_TOOLCHAIN: )([\d.]+)", (PROJECT / file).read_text())[0] for file in files}
    assert f'rust-version = "{pin.rsplit(".", 1)[0]}"' in (PROJECT / "Cargo.toml").read_text()
