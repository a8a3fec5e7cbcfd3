//! The commands that `init` takes from a project's files, and `init --try`.

use crate::support::{World, assert_text, token};

const PROJECT: &str = r#"printf '[project]\nname = "p"\n' > pyproject.toml"#;
const HOOKS: &str = "cat > .pre-commit-config.yaml <<'END'
repos:
- repo: https://example.invalid/hooks
  hooks:
  - id: actionlint
  - {id: ruff, args: [--fix]}
  - id: black
  - {id: isort, args: [--check]}
  - {id: nixfmt, stages: [manual]}
  - id: fmt-$(id)
  - id: trailing-whitespace
END";

/// Checks the workflows that `init` writes, without their comments.
fn expect(files: &str, template: &str, present: &[&str], absent: &[&str]) {
    let world = World::new(files);
    let run = world.run(&format!("patchgate init {template}; patchgate lint"));
    run.exits(0).says("Found ");
    let text = world.sh("grep -hv '^ *#' .github/workflows/*.yml");
    assert_text(&text, present, absent);
}

fn package(json: &str) -> String {
    format!("echo '{json}' > package.json")
}

#[test]
fn each_ecosystem_gets_its_set_up_formatter_and_gate() {
    let node = package(r#"{"scripts": {"test": "jest", "format": "x"}}"#);
    let node = |files| format!("{node}; touch {files}");
    for (files, setup, formatter, gate) in [
        (
            "touch Cargo.toml Cargo.lock package.json",
            "cargo fetch --locked",
            "cargo fmt --all",
            "cargo test",
        ),
        (
            "touch go.mod",
            "go-version-file: go.mod",
            "go fmt",
            "go test ./...",
        ),
        (
            "touch uv.lock pytest.ini; echo '[format]' > ruff.toml",
            "uv sync --locked",
            "ruff format",
            "-m pytest",
        ),
        (
            "touch poetry.lock pytest.ini; echo '[tool.black]' > pyproject.toml",
            "poetry install",
            "black .",
            "-m pytest",
        ),
        (
            &node("package-lock.json"),
            "  npm ci",
            "npm run format",
            "npm run test",
        ),
        (
            &node("pnpm-lock.yaml .nvmrc"),
            "node-version-file: .nvmrc",
            "pnpm run format",
            "pnpm run test",
        ),
        (
            &node("yarn.lock .yarnrc.yml"),
            "--immutable",
            "yarn run format",
            "yarn run test",
        ),
        (
            &node("bun.lock"),
            "bun install",
            "bun run format",
            "bun run test",
        ),
        (
            "touch gradlew .java-version; echo spotless > build.gradle",
            "java-version-file",
            "./gradlew --no-daemon spotlessApply",
            "--offline test",
        ),
        (
            "echo spotless-maven-plugin > pom.xml",
            "maven.repo.local",
            "mvn --batch-mode spotless:apply",
            "--offline test",
        ),
        (
            "touch a.sln b.csproj .editorconfig package.json",
            "dotnet restore a.sln",
            "dotnet format a.sln",
            "dotnet test a.sln",
        ),
    ] {
        expect(files, "review-address", &[setup, gate], &[formatter]);
        expect(files, "autofix", &[formatter], &[gate]);
    }
}

#[test]
fn the_formatter_is_the_script_that_writes_or_else_the_projects_own_tool() {
    for (json, formatter) in [
        (
            r#"{"scripts": {"format": "prettier --check .", "format:fix": "prettier -w ."}}"#,
            "npm run format:fix",
        ),
        (
            r#"{"scripts": {"format": "prettier -l .", "prettier": "prettier --write ."}}"#,
            "npm run prettier",
        ),
        (
            r#"{"scripts": {"fmt": "dprint check"}, "devDependencies": {"dprint": "1"}}"#,
            "--no-install dprint fmt",
        ),
        (
            r#"{"packageManager": "pnpm@9.0.0", "devDependencies": {"prettier": "3"}}"#,
            "pnpm exec prettier",
        ),
    ] {
        expect(&package(json), "autofix", &[formatter], &[]);
    }
    let tools =
        r#"touch a.sln; echo '{"tools": {"csharpier": {"version": "1.0.0"}}}' > dotnet-tools.json"#;
    expect(tools, "autofix", &["dotnet csharpier format ."], &[]);
}

#[test]
fn the_set_up_installs_what_the_tests_need() {
    let with = |table| format!("{PROJECT}; printf '{table}' >> pyproject.toml");
    let extra = with(r#"[project.optional-dependencies]\ndocs = []\ntest = ["pytest"]"#);
    let group = with(r#"[dependency-groups]\nqa = ["pytest"]"#);
    for (files, install) in [
        (&*extra, "-e '.[test]'"),
        (&format!("{extra}; touch uv.lock"), "--extra test"),
        (&group, "pip install --group qa"),
        (
            "echo pytest > requirements-dev.txt",
            "-r requirements-dev.txt",
        ),
        (
            r#"echo 'setup(extras_require={"tests": ["pytest"]})' > setup.py"#,
            "-e '.[tests]'",
        ),
    ] {
        let path = r#".venv/bin" >> "$GITHUB_PATH""#;
        expect(files, "review-address", &[install, path], &[]);
    }
}

/// Stand-ins that write down their arguments in the log. Any other tool would need the network.
fn with_tools(files: &str, pre_commit: &str) -> World {
    let world = World::new(files);
    for tool in ["pipx", "black", "ruff", "npm", "cargo", "pre-commit"] {
        let rest = if tool == "pre-commit" { pre_commit } else { "" };
        let script = format!("#!/bin/sh\necho \"ran {tool} $*\"\n{rest}\n");
        world.write(&format!("tools/{tool}"), script);
    }
    world.sh("chmod +x ../tools/*");
    world
}

const TRY: &str = "PATH=$PWD/../tools:$PATH patchgate init --try";

#[test]
fn the_formatters_set_up_takes_the_pinned_version_and_survives_a_stale_lockfile() {
    let lock = r#"echo '[format]' > ruff.toml; printf '[[package]]\nname = "ruff"\nversion = "0.5.1"' > uv.lock"#;
    let node = package(r#"{"scripts": {"format": "x"}}"#) + "; touch package-lock.json";
    for (files, install) in [
        (lock, "ran pipx install ruff==0.5.1"),
        (
            "touch setup.py; echo 'black[jupyter] == 24.1 # x' > format-requirements.txt",
            "ran pipx install black==24.1",
        ),
        (&node, "ran npm install --no-save"),
        ("touch Cargo.toml Cargo.lock", "ran cargo fmt --version"),
    ] {
        let run = with_tools(files, "").run(&format!("{TRY} --gate true"));
        run.says(install).says("stays clean");
    }
}

#[test]
fn nothing_is_guessed() {
    for files in [
        "touch README",
        "echo '[tool.black]' > pyproject.toml",
        &format!("{PROJECT}; echo '[tool.ruff]' >> pyproject.toml"),
        &package("[1]"),
        &package(r#"{"scripts": {"test": "echo no test specified", "format": "prettier -c ."}}"#),
        "echo '[' > .pre-commit-config.yaml",
    ] {
        let run = with_tools(files, "").run(TRY);
        run.exits(1).never_says("Running");
        run.says("no formatter was found")
            .says("Name yours with --gate");
    }
}

#[test]
fn only_hooks_that_fix_are_run_and_only_a_broken_one_fails() {
    let tried = |pre_commit| with_tools(HOOKS, pre_commit).run(&format!("{TRY} --gate true"));
    let run = tried("");
    run.exits(0)
        .says("--all-files black")
        .says("--all-files trailing-whitespace");
    for hook in ["actionlint", "isort", "nixfmt", "fmt-"] {
        run.never_says(hook);
    }
    tried(r#"[ "$3" != ruff ]"#).exits(0);
    tried(r#"[ "$3" != black ] || [ -e new ] || { touch new; exit 1; }"#)
        .says("changes a clean tree:\n    new\n");
    tried(r#"[ "$3" != black ]"#)
        .exits(1)
        .says("problem: the formatter failed");
    tried(r#"[ "$3" != ruff ] || exit 3"#)
        .exits(1)
        .says("problem: the formatter failed");
}

#[test]
fn hooks_that_only_tidy_leave_the_language_its_formatter() {
    let hooks = "touch Cargo.toml; echo 'repos: [{hooks: [{id: end-of-file-fixer}]}]' > .pre-commit-config.yaml";
    expect(
        hooks,
        "autofix",
        &["fix end-of-file-fixer", "cargo fmt --all"],
        &[],
    );
}

#[test]
fn a_trial_hands_on_the_set_ups_variables_and_no_token_or_home() {
    let mut world = World::new("touch a");
    for name in ["PATCHGATE_TOKEN", "GITHUB_TOKEN", "CODEX_API_KEY"] {
        world.set(name, &token(1));
    }
    let sealed = r#"test -z "$PATCHGATE_TOKEN$GITHUB_TOKEN$CODEX_API_KEY$(git remote)""#;
    let setup = format!(
        r#"{sealed}; touch ~/mark left-out; ln -s /bin/sh "$RUNNER_TEMP/mine"
           echo "$RUNNER_TEMP" >> "$GITHUB_PATH"; printf "A=1\nB<<END\n2\nEND\n" >> "$GITHUB_ENV""#
    );
    let step = format!(r#"{sealed} && test "$A$B" = 12 && test ! -e ~/mark && mine -c true"#);
    let run = world.run(&format!(
        "patchgate init --try --setup '{setup}' --run '{step}' --gate '{step}'"
    ));
    run.exits(0).says("stays clean").says("the gate passes");
    world.run("test -e ~/mark").exits(1);
}

#[test]
fn a_trial_names_each_failure_and_leaves_the_repository_alone() {
    let world = World::new("touch a b");
    let run = world.run(
        "patchgate init --try --run 'echo x > a; rm b; touch c' --gate 'test -e b' --gate false",
    );
    run.exits(1).says("    a\n    b\n").says("    c\n");
    run.says("the gate `false` failed");
    let run = world.run("patchgate init --try --setup false --run true --gate true");
    run.exits(1)
        .says("the formatter's set-up failed")
        .says("the gate's set-up failed");
    assert_eq!(world.sh("git status --porcelain --ignored"), "");
    let run = world.run("mkdir ../bare; patchgate init --try --repo ../bare --gate true");
    run.says("a Git checkout that has a commit");
}
