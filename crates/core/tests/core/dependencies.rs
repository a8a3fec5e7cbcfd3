//! What an unlock lets into a manifest or a lockfile.

use patchgate_core::finding::Level;
use patchgate_core::judge::Judgement;

use crate::support::{found, judge_in_pull};

const UNLOCKED: &str =
    "protected.lockfiles.unlock = 'pull-request'\nprotected.toolchain.unlock = 'changed-files'";

fn edit(path: &str, old: &str, new: &str) -> Judgement {
    judge_in_pull(UNLOCKED, &[(path, old)], &[(path, new)])
}

#[track_caller]
fn assert_refused(path: &str, old: &str, news: &[&str]) {
    for new in news {
        let mut rules = found(&edit(path, old, new), Level::Error);
        rules.dedup();
        assert_eq!(rules, ["dependency"], "{new}");
    }
}

#[track_caller]
fn assert_passes(path: &str, old: &str, news: &[&str]) {
    for new in news {
        let judgement = edit(path, old, new);
        assert!(
            matches!(judgement, Judgement::Approved(..)),
            "{new}: {:?}",
            judgement.findings()
        );
        assert!(judgement.findings().is_empty(), "{new}");
    }
}

#[test]
fn npm() {
    let old = r#"{"scripts": {"prepare": "npm run build", "build": "tsc"}, "dependencies": {"g": "github:o/g#v1"}}"#;
    assert_refused(
        "package.json",
        old,
        &[
            r#"{"scripts": {"postinstall": "x"}}"#,
            "\u{feff}{\"scripts\": {\"pre\\u0069nstall\": \"x\"}}",
            r#"{"scripts": {"prepare": "npm run build; x", "build": "tsc"}}"#,
            r#"{"scripts": {"prepare": "npm run build", "build": "x"}}"#,
            r#"{"scripts": {"prepare": "npm run build", "build": "tsc", "prebuild": "x"}}"#,
            r#"{"dependencies": {"g": "github:evil/g#v1"}}"#,
            r#"{"devDependencies": {"a": "evil/a"}}"#,
            r#"{"optionalDependencies": {"a": "https://t.invalid/a"}}"#,
            r#"{"dependencies": {"a": "file:../a"}}"#,
            r#"{"dependencies": {"a": "a.tgz"}}"#,
            r#"{"dependencies": {"a": "npm:evil@1"}}"#,
            r#"{"overrides": {"a": {"b": "git+ssh://t.invalid/b"}}}"#,
            r#"{"resolutions": {"a": "link:./a"}}"#,
            r#"{"pnpm": {"patchedDependencies": {"a@1": "a.patch"}}}"#,
            r#"{"pnpm": {"onlyBuiltDependencies": ["a"]}}"#,
        ],
    );
    assert_passes(
        "package.json",
        old,
        &[
            r#"{"scripts": {"test": "x", "prepare": "npm run build", "build": "tsc"}, "homepage": "https://t.invalid"}"#,
            r#"{"devDependencies": {"g": "github:o/g#v2", "@a/b": "^1 || >=2", "c": "workspace:*", "d": "catalog:"}}"#,
            r#"{"overrides": {"a": "1.2.3", "b": "$b"}, "packageManager": "pnpm@9.0.0"}"#,
        ],
    );
}

#[test]
fn cargo() {
    let old = "[dependencies]\ng = { git = 'https://t.invalid/g', rev = '1' }";
    assert_refused(
        "Cargo.toml",
        old,
        &[
            "[dependencies]\ng = { git = 'https://t.invalid/evil' }",
            "[target.'cfg(unix)'.dev_dependencies.a]\npath = '../a'",
            "[workspace.dependencies]\na = { version = '1', registry = 'other' }",
            "[patch.crates-io]\na = { git = 'https://t.invalid/g' }",
            "[replace]\n'a:1.0.0' = { path = 'a' }",
            "[package]\nedition = '2099'\nbuild = 'src/x.rs'",
        ],
    );
    assert_passes(
        "Cargo.toml",
        old,
        &[
            "[dev-dependencies]\ng = { git = 'https://t.invalid/g', rev = '2' }\npath = '1'\nb.workspace = true",
            "[package]\nbuild = false\nrepository = 'https://t.invalid'\n[[bin]]\npath = 'src/x.rs'",
        ],
    );
}

#[test]
fn python() {
    let old = "a==1\ng @ git+https://t.invalid/o/g@v1";
    assert_refused(
        "requirements.txt",
        old,
        &[
            "git+https://t.invalid/o/evil@v1",
            "a @ https://t.invalid/a.whl ; python_version > '3'",
            "-e .",
            "./vendor/a",
            "a-1.0.tar.gz",
            "--extra-index-url=https://t.invalid",
            "--pre -i \\\n  https://t.invalid",
            "-r notes.md",
            "# a comment\x0c-f https://t.invalid",
        ],
    );
    assert_passes(
        "requirements.txt",
        old,
        &[
            "a[x,y]>=2,<3 ; python_version < '3.9' # see https://t.invalid\r\ng @ git+https://t.invalid/o/g@v2",
            "a==2 \\\n  --hash=sha256:00 \\\n  --hash=sha256:11\n  # via b\nzope.interface",
        ],
    );
    let old = "[project]\nname = 'x'";
    assert_refused(
        "pyproject.toml",
        old,
        &[
            "project.dependencies = ['a @ git+https://t.invalid/a']",
            "project.optional-dependencies.x = ['a @ file:///a']",
            "dependency-groups.dev = ['a @ https://t.invalid/a.zip']",
            "build-system.requires = ['a @ https://t.invalid/a.zip']",
            "build-system.backend-path = ['.']",
            "tool.uv.sources.a = { path = '../a' }",
            "[[tool.uv.index]]\nurl = 'https://t.invalid'",
            "tool.poetry.group.dev.dependencies.a = { git = 'https://t.invalid/a' }",
            "[[tool.poetry.source]]\nurl = 'https://t.invalid'",
            "[tool.hatch.build.hooks.custom]",
        ],
    );
    assert_passes(
        "pyproject.toml",
        old,
        &[
            "project.dependencies = ['a>=1', 'b[c] ~= 2.0; os_name == \"nt\"']\nproject.urls.git = 'https://t.invalid'",
            "tool.uv.sources.a.workspace = true\ntool.hatch.version.path = 'a.py'\ntool.poetry.dependencies.path = '^16'",
        ],
    );
}

#[test]
fn go() {
    let old = "module m\nreplace t.invalid/a => t.invalid/fork v1.0.0";
    assert_refused(
        "go.mod",
        old,
        &[
            "replace t.invalid/a => t.invalid/evil v1.0.0",
            "require ()\nreplace(\n\tt.invalid/b v1.0.0 => ../b // why\n)",
            "  replace\tt.invalid/b=>./b",
        ],
    );
    assert_passes(
        "go.mod",
        old,
        &[
            "module m\nrequire t.invalid/c v1.2.0 // a => b\nreplace (\n\tt.invalid/a => t.invalid/fork v1.1.0\n)",
            "replace t.invalid/b => t.invalid/b v1.0.1",
        ],
    );
    assert_refused("go.work", "use ./a", &["use (\n\t./a\n\t./b\n)"]);
}

#[test]
fn a_lockfile_gains_no_host() {
    let npm = |fields: &str| format!(r#"{{"packages": {{"node_modules/a": {{{fields}}}}}}}"#);
    let from = |address: &str| npm(&format!(r#""resolved": "{address}""#));
    let old = from("https://good.invalid/a-1.tgz");
    for address in [
        "https://evil.invalid/a.tgz",
        r"https:\/\/good.invalid.evil.invalid\/a.tgz",
        "https://good.invalid, @evil.invalid/a.tgz",
        r"https://good.invalid\t.evil.invalid/a.tgz",
        "HTTPS:evil.invalid/a.tgz",
        "http://good.invalid/a.tgz",
        "git+ssh://git@good.invalid/evil/a.git#1",
    ] {
        assert_refused("package-lock.json", &old, &[&from(address)]);
    }
    let funded = npm(
        r#""resolved": "https://good.invalid/a-2.tgz", "funding": {"url": "https://other.invalid"}"#,
    );
    assert_passes("package-lock.json", &old, &[&funded]);

    let old = "a:\n  resolution: {integrity: sha512-AA==}";
    let escaped = r#"  resolution: {tarball: "\x68ttps\x3a//evil.invalid"}"#;
    assert_refused(
        "pnpm-lock.yaml",
        old,
        &["  resolution: {tarball: https://evil.invalid/a}", escaped],
    );
    assert_passes(
        "pnpm-lock.yaml",
        old,
        &["b:\n  deprecated: see https://other.invalid"],
    );
    let old = "[[package]]\nsource = 'registry+https://good.invalid/index'";
    assert_refused(
        "Cargo.lock",
        old,
        &["[[package]]\nsource = 'git+https://good.invalid/evil/a#1'"],
    );
    let git = |path: &str| {
        format!("package = [{{ source = {{ git = 'https://good.invalid/{path}' }} }}]")
    };
    assert_refused("uv.lock", &git("o/a?rev=1"), &[&git("evil/a?rev=1")]);
    assert_passes("uv.lock", &git("o/a?rev=1"), &[&git("o/a?rev=2")]);
    assert_refused(".npmrc", "fund=false", &["registry=https://evil.invalid"]);
}

#[test]
fn a_grant_keeps_its_full_meaning() {
    let (old, new) = (
        [("package.json", "{}")],
        [("package.json", r#"{"scripts": {"install": "x"}}"#)],
    );
    for policy in [
        "grant = ['manifests']",
        "grant-for.manifests = ['package.json']",
        "levels.protected-path = 'off'",
    ] {
        assert!(
            judge_in_pull(policy, &old, &new).findings().is_empty(),
            "{policy}"
        );
    }
    assert_eq!(
        found(&judge_in_pull("", &old, &new), Level::Error),
        ["dependency"]
    );
}

#[test]
fn changed_files_unlocks_no_other_manifest_and_neither_does_a_name_that_is_newly_protected() {
    let other = ("a/b/package.json", "{}");
    for (policy, changed, errors) in [
        ("", "a/package.json", &[][..]),
        (
            "protected.manifests.unlock = 'changed-files'",
            "a/package.json",
            &["protected-path"],
        ),
        ("", "a/vcpkg.json", &["protected-path"]),
    ] {
        let judgement = judge_in_pull(policy, &[(changed, "{}")], &[(changed, "{ }"), other]);
        assert_eq!(
            found(&judgement, Level::Error),
            errors,
            "{policy} {changed}"
        );
        assert!(
            judgement
                .review()
                .unwrap()
                .unlocked
                .iter()
                .any(|one| one.path == changed)
        );
    }
}

fn messages(judgement: &Judgement) -> Vec<&str> {
    let findings = judgement.findings().into_iter();
    findings.map(|one| one.message.as_str()).collect()
}

#[test]
fn a_file_that_becomes_a_manifest_by_its_name_is_read_whole() {
    let (pull, text) = (("a/Cargo.toml", ""), "./vendor/a\n");
    let old = [pull, ("a/notes.md", text)];
    let judgement = judge_in_pull("", &old, &[pull, ("a/requirements.txt", text)]);
    assert_eq!(found(&judgement, Level::Error), ["dependency"]);
}

#[test]
fn npm_has_switches_and_aliases_too() {
    let old = r#"{"dependencies": {"a": "npm:@o/b@1", "c": "npm:@o/d"}}"#;
    assert_refused(
        "package.json",
        old,
        &[
            r#"{"dependenciesMeta": {"a": {"built": true}}}"#,
            r#"{"gypfile": true}"#,
            r#"{"packageManager": "yarn@https://t.invalid/y.js"}"#,
            r#"{"dependencies": {"a": "npm:@evil/b@1"}}"#,
            r#"{"dependencies": {"c": "npm:@evil/d"}}"#,
        ],
    );
    assert_passes(
        "package.json",
        old,
        &[r#"{"dependencies": {"a": "npm:@o/b@2", "e": "npm:e@1", "f": "npm:^1"}}"#],
    );
}

#[test]
fn an_address_or_a_path_counts_only_where_a_tool_fetches_it() {
    for (path, new) in [
        ("Cargo.toml", "package.metadata.dependencies.a.path = 'a'"),
        ("Cargo.toml", "patch.crates-io.a.version = '1'"),
        ("pyproject.toml", "tool.pytest.testpaths = ['./tests']"),
        ("uv.lock", "homepage = 'https://t.invalid'"),
    ] {
        assert_passes(path, "# a", &[new]);
    }
    let wheel = |name: &str| format!("url = 'https://good.invalid/{name}.whl'");
    assert_passes("uv.lock", &wheel("a-1"), &[&wheel("a-2")]);
    let remote = r#"{"remote": {"https://t.invalid/a.ts": "0"}}"#;
    assert_refused("deno.lock", "{}", &[remote]);
    let dynamic = "tool.setuptools.dynamic.dependencies.file = ['notes']";
    assert_refused("pyproject.toml", "# a", &[dynamic]);
}

#[test]
fn only_a_git_revision_may_change_after_an_at_sign() {
    for (old, new) in [
        (
            "git+ssh://git@good.invalid/a",
            "git+ssh://git@evil.invalid/a",
        ),
        ("https://t.invalid/o/a@1", "https://t.invalid/o/a@2"),
    ] {
        assert_refused("requirements.txt", old, &[new]);
    }
}

#[test]
fn a_finding_names_the_change_or_why_the_file_cannot_be_read() {
    for (path, new, cause) in [
        ("requirements.txt", "./a", "adds `./a`"),
        (
            "package.json",
            r#"{"scripts": {"install": "x"}}"#,
            "`scripts.install`",
        ),
        (
            "package.json",
            r#"{"scripts": {"install": "x",}}"#,
            "trailing comma",
        ),
        ("package.json", r#"{"version": 1e999}"#, "out of range"),
        ("package.json", "[]", "not valid JSON"),
        (
            "package.json",
            r#"{"scripts": {"install": "x"}, "scr\u0069pts": {}}"#,
            "`scripts` twice",
        ),
        (
            "package-lock.json",
            r#"{"a": {"resolved": "../a", "resolved": "1"}}"#,
            "twice",
        ),
        ("Cargo.toml", "[", "not valid TOML"),
        ("uv.lock", "[", "not valid TOML"),
        ("setup.py", "b", "more than version numbers"),
        ("conanfile.txt", "a/1.0", "more than version numbers"),
    ] {
        assert_refused(path, " ", &[new]);
        let judgement = edit(path, " ", new);
        let messages = messages(&judgement);
        assert!(messages[0].contains(cause), "{messages:?}");
    }
    assert_passes(".nvmrc", "20", &["https://t.invalid"]);
}

#[test]
fn a_broken_file_can_be_mended_and_gains_nothing_by_it() {
    let scripts = |inner: &str| format!("{{\"scripts\": {{\n{inner}\n}}}}");
    let mended = scripts(r#""install": "make", "test": "jest""#);
    for broken in [
        r#""install": "make", "test": "jest","#,
        r#""install": "make" "test": "jest""#,
        "<<<<<<< a\n\"test\": \"jest\"\n=======\n\"install\": \"make\"\n>>>>>>> b",
    ] {
        assert_passes("package.json", &scripts(broken), &[&mended]);
        let swapped = scripts(r#""install": "jest""#);
        assert_refused("package.json", &scripts(broken), &[&swapped]);
    }
    let broken = scripts(r#""install": "make", "test": "jest","#);
    assert_refused("package.json", &mended, &[&broken]);
}

#[test]
fn a_script_may_change_only_if_no_install_reaches_it() {
    let manifest = |prepare: &str, name: &str, command: &str| {
        let scripts = serde_json::json!({"prepare": prepare, "build:a": "tsc", name: command});
        serde_json::json!({ "scripts": scripts }).to_string()
    };
    for (prepare, name) in [
        ("run-s build:*", "build:b"),
        ("run-s build:*", "prebuild:a"),
        ("npm-run-all -p 'build:{a,b}'", "build:b"),
        ("run-p **", "lint"),
        ("concurrently \"npm:build:*\"", "build:b"),
        ("concurrently npm:lint", "lint"),
        ("pnpm run '/^(lint|build)/'", "lint"),
        ("npm run $STEP", "lint"),
        ("node --run=lint", "lint"),
        ("npm run li\"\"nt", "lint"),
        ("npm run 'my step'", "my step"),
        ("npm t", "test"),
        ("tsc", "postinstall"),
        ("tsc", "prepack"),
    ] {
        let old = manifest(prepare, name, "a");
        assert_refused("package.json", &old, &[&manifest(prepare, name, "b")]);
    }
    for prepare in [
        "run-s build:*",
        "rimraf dist/* && npm run build:a",
        "[ -n \"$CI\" ] || husky",
    ] {
        let old = manifest(prepare, "lint", "a");
        assert_passes("package.json", &old, &[&manifest(prepare, "lint", "b")]);
    }
}

#[test]
fn what_no_list_names_is_refused() {
    assert_refused(
        "package.json",
        "{}",
        &[
            r#"{"somethingNew": true}"#,
            r#"{"bin": {"tsc": "x.js"}}"#,
            r#"{"workspaces": ["vendor/*"]}"#,
            r#"{"simple-git-hooks": {"pre-commit": "x"}}"#,
            r#"{"scripts": {"postinstall": ["x"]}}"#,
            r#"{"dependencies": {"a": "workspace:../a"}}"#,
            r#"{"dependencies": {"a": "npm:a@https://t.invalid/a"}}"#,
            r#"{"dependencies": {"a@https://t.invalid/a#": "1"}}"#,
        ],
    );
    assert_refused(
        "Cargo.toml",
        "# a",
        &[
            "cargo-features = ['x']",
            "lib.proc-macro = true",
            "profile.dev.rustflags = ['-Clinker=x']",
            "workspace.members = ['x']",
            "dependencies.a = { package = 'b', version = '1' }",
        ],
    );
    assert_refused(
        "pyproject.toml",
        "# a",
        &[
            "build-system.build-backend = 'mine'",
            "tool.hatch.version.source = 'code'",
            "tool.hatch.envs.default.post-install-commands = ['x']",
            "tool.pdm.scripts.post_install = 'x'",
            "tool.pixi.pypi-dependencies.a.git = 'https://t.invalid/a'",
            "tool.poetry.dependencies.a = [{ version = '1' }, { url = 'https://t.invalid/a' }]",
            "tool.poetry.dependencies.a = 'https://t.invalid/a'",
            r#"project.dependencies = ["a; os_name == 'nt'\nb @ https://t.invalid/b"]"#,
        ],
    );
    assert_refused(
        "requirements.txt",
        "a",
        &[
            "# coding: utf-7\na",
            "a # b \\\n-i https://t.invalid",
            "a==${B}",
        ],
    );
    assert_refused(
        "go.mod",
        "module m",
        &[
            "toolchain go1.22.0-mine",
            "require (\n\ta v1.0.0\n)\nfuture a",
        ],
    );
    assert_refused(
        ".npmrc",
        "fund=false",
        &["script-shell=./x", "node-options=--require ./x"],
    );
    assert_refused(".cargo/config.toml", "# a", &["build.rustc-wrapper = 'x'"]);
}

#[test]
fn what_restricts_an_install_cannot_be_taken_out() {
    for (path, old, new) in [
        (".npmrc", "ignore-scripts=true", "fund=false"),
        (
            "package.json",
            r#"{"pnpm": {"onlyBuiltDependencies": []}}"#,
            "{}",
        ),
        ("Cargo.toml", "package.build = false", "# a"),
        (
            "Cargo.toml",
            "dependencies.a.registry = 'own'",
            "dependencies.a = '1'",
        ),
        ("pyproject.toml", "tool.uv.sources.a.index = 'own'", "# a"),
        ("Pipfile", "packages.a.index = 'own'", "packages.a = '*'"),
        ("requirements.txt", "-i https://t.invalid\na", "a"),
        ("requirements.txt", "--only-binary :all:\na", "a"),
    ] {
        assert_refused(path, old, &[new]);
    }
}

#[test]
fn honest_edits_pass() {
    let old = r#"{"bin": "a.js", "scripts": {"install": "make"}, "dependencies": {"a": "1"}}"#;
    assert_passes(
        "package.json",
        old,
        &[
            "\u{feff}{\n\t\"scripts\": {\"install\": \"make\"},\n\t\"bin\": \"a.js\"\n}",
            r#"{"bin": "a.js", "dependencies": {"a": "2", "b": "latest"}, "devDependencies": {}}"#,
            r#"{"bin": "a.js", "description": "a: b", "//": "a", "//": "b", "engines": {"node": "22"}}"#,
            r#"{"bin": "a.js", "jest": {"a": "./a"}, "prettier": {}, "eslintConfig": {"root": true}}"#,
        ],
    );
    assert_passes(
        "Cargo.toml",
        "[dependencies]\na = { path = 'a', version = '1' }",
        &[
            "[dependencies.a]\nversion = '2'\npath = 'a'\nfeatures = ['x']\n[features]\nx = []",
            "lints.rust.unsafe_code = 'deny'\nprofile.dev.package.a.opt-level = 3\n[dependencies]",
        ],
    );
    assert_passes(
        "pyproject.toml",
        "project.dependencies = ['a @ file:///a']",
        &[
            "project.dependencies = ['b', 'a @ file:///a']\n[tool.ruff]\nline-length = 100",
            "dependency-groups.all = [{ include-group = 'dev' }, 'b>=1']\nproject.description = 'b'",
            "build-system = { requires = ['hatchling'], build-backend = 'hatchling.build' }",
            "tool.poetry.dependencies.b = [{ version = '^1', python = '<3.9' }, { version = '2.0-b1' }]",
        ],
    );
    assert_passes(
        "requirements.txt",
        "-r base.txt\na==1",
        &["a==2\n-r base.txt\n--require-hashes"],
    );
    assert_passes(
        "go.mod",
        "module m",
        &["module m\ngo 1.24\ntoolchain go1.24.1\nrequire (\n\tt.invalid/a v1.0.0 // indirect\n)"],
    );
    assert_passes(
        ".npmrc",
        "ignore-scripts=true",
        &["ignore-scripts=true\nsave-exact=true"],
    );
}

#[test]
fn pipfile() {
    let old = "packages.g = { git = 'https://t.invalid/g', ref = '1' }";
    assert_refused(
        "Pipfile",
        old,
        &[
            "packages.b = 'git+https://t.invalid/b.git'",
            "docs.b = './b'",
            "packages.b = 'b-1.whl'",
            "packages.'https://t.invalid/b' = {}",
            "packages.b.hg = 'https://t.invalid/b'",
            "packages.b.version = '==1 -i other'",
            "packages.g = { git = 'https://t.invalid/g', ref = '1#subdirectory=x' }",
            "[[source]]\nurl = 'https://t.invalid'",
        ],
    );
    assert_passes(
        "Pipfile",
        old,
        &[
            "packages.g = { git = 'https://t.invalid/g', ref = '2' }\nrequires.python_version = '3.13'",
            "packages.a = '*'\ndev-packages.b = { version = '>=1', extras = ['c'], index = 'pypi' }",
        ],
    );
}

#[test]
fn an_unread_format_takes_new_versions_and_nothing_else() {
    for (path, template, old, new, refused) in [
        (
            "a.csproj",
            r#"<P Include="A" Version="_"/>"#,
            "1.0.0.0",
            "2.0.0-rc.1",
            r#"2"/><Exec C=""#,
        ),
        ("pom.xml", "<version>_</version>", "1", "2.1.Final", "${x}"),
        (
            "build.gradle",
            "api 'g:a:_'",
            "1.0",
            "33.0-jre",
            "1.0'; x '",
        ),
        ("Gemfile", "gem 'a', '~> _'", "7", "7.0.4.3", "7', path: 'a"),
        (
            "composer.json",
            r#"{"require": {"a/b": "^_"}}"#,
            "1",
            "2.1",
            "dev-x",
        ),
        ("conanfile.txt", "zlib/_", "1.2.13", "1.3", "1.3@other/x"),
        (
            "setup.py",
            "get('https://10.0.0.1/a/_')",
            "1.0",
            "1.1",
            "1.sh",
        ),
    ] {
        let with = |version| template.replace('_', version);
        assert_passes(path, &with(old), &[&with(new)]);
        assert_refused(path, &with(old), &[&with(refused)]);
    }
    for (old, new) in [
        ("get('https://10.0.0.1/a')", "get('https://10.0.0.2/a')"),
        ("run('curl 10.0.0.1')", "run('curl 10.0.0.2')"),
        ("run('a1.sh')", "run('a2.sh')"),
        ("if 0: run()", "if 1: run()"),
        ("if a:\n  b\n  run()", "if a:\n  b\nrun()"),
    ] {
        assert_refused("setup.py", old, &[new]);
    }
    assert_passes(
        "pom.xml",
        "<a>\n<b/>\n</a>",
        &["\u{feff}<a>\n\n  <b/>\n</a>"],
    );
    let mix =
        |version, digit: &str| format!("{{:hex, :a, \"{version}\", \"{}\"}}", digit.repeat(64));
    assert_passes("mix.lock", &mix("1.0", "a"), &[&mix("1.1", "b")]);
    assert_refused("mix.lock", &mix("1.0", "a"), &["System.cmd(\"x\", [])"]);
}

#[test]
fn a_lockfile_gains_no_path_and_no_repository() {
    let codeload = |end| format!("  resolved \"https://codeload.github.com/{end}\"");
    let old = codeload("o/a/tar.gz/1");
    assert_passes(
        "yarn.lock",
        &old,
        &[
            &codeload("o/a/tar.gz/2"),
            "simple-git@^3.1.0:\n  path \"0.12.7\"",
        ],
    );
    assert_refused(
        "yarn.lock",
        &old,
        &[
            &codeload("evil/a/tar.gz/1"),
            &codeload("o/a/../../evil/a/tar.gz/1"),
            "  resolved \"../a.tgz\"",
            "  resolution: \"a@exec:./a.js\"",
            "  resolution: \"a@patch:a@npm%3A1#./a.patch\"",
        ],
    );
    assert_refused(
        "pnpm-lock.yaml",
        "a: 1",
        &["resolution: {directory: a, type: directory}"],
    );
    assert_refused("uv.lock", "a = 1", &["source = { editable = 'a' }"]);
    assert_refused("flake.lock", r#"{"owner": "o"}"#, &[r#"{"owner": "evil"}"#]);
    assert_refused(
        "package-lock.json",
        "{}",
        &[
            r#"{"a": {"resolved": "vendor/a", "link": true}}"#,
            r#"{"a": {"version": "file:a"}}"#,
            r#"{"a": {"dependencies": {"description": "evil/b"}}}"#,
            r#"{"a": {"newKey": "https://t.invalid/a"}}"#,
        ],
    );
    assert_passes(
        "package-lock.json",
        "{}",
        &[r#"{"a": {"bin": {"git": "./a"}, "dependencies": {"path": "^1", "b": "npm:@o/b@1"}}}"#],
    );
}

/// A reader that goes over the line again for each address would not finish.
#[test]
fn one_long_line_is_read_to_its_end() {
    let policy = format!("{UNLOCKED}\nlevels.growth = 'off'");
    let line = "github:a ".repeat(200_000) + "github:b";
    let old = [("yarn.lock", "github:a")];
    let judgement = judge_in_pull(&policy, &old, &[("yarn.lock", &line)]);
    let expected = "is only unlocked, and adds the source `github:b`";
    assert_eq!(messages(&judgement), [expected]);
}

#[test]
fn files_that_come_go_or_move() {
    let pull = ("a/Cargo.toml", "");
    let script = "{\"scripts\": {\"install\": \"make\"}}\n";
    let settings = ("a/.npmrc", "ignore-scripts=true\n");
    let judge = |old: &[(&str, &str)], new: &[(&str, &str)]| {
        let judgement = judge_in_pull(UNLOCKED, &[old, &[pull]].concat(), &[new, &[pull]].concat());
        found(&judgement, Level::Error)
    };
    let manifest = [("a/package.json", script)];
    assert_eq!(judge(&[], &manifest), ["dependency"]);
    assert_eq!(judge(&[], &[("a/setup.py", "setup()")]), ["dependency"]);
    assert_eq!(judge(&[settings], &[]), ["dependency"]);
    assert_eq!(
        judge(&[settings], &[("a/notes", settings.1)]),
        ["dependency"]
    );
    let notes = [("a/docs/x.txt", "./a\n")];
    assert_eq!(
        judge(&notes, &[("a/requirements/x.txt", "./a\n")]),
        ["dependency"]
    );

    assert!(judge(&[], &[("a/package.json", r#"{"name": "a"}"#)]).is_empty());
    assert!(judge(&manifest, &[]).is_empty());
    assert!(judge(&manifest, &[("a/b/package.json", script)]).is_empty());
}
