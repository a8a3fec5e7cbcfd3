//! The keys with which a policy refuses less, and the policy that `init` writes with them.

use crate::support::forge::{Forge, UPSTREAM};
use crate::support::world::{EDIT, FILES};
use crate::support::{World, assert_text};

#[test]
fn a_profile_merges_tables_replaces_lists_and_yields_to_flags() {
    let world = World::new(FILES);
    world.policy(
        "grant = ['workflows']\n[growth]\nnet-lines = 1\nfiles = 1\n[profile.wide]\ngrant = []\ngrowth.net-lines = 9\n[profile.empty]",
    );
    let grow = "seq 5 >> src/a.txt";
    world.check(grow, "").refused("growth");
    world.check(grow, "--profile empty").refused("growth");
    world
        .check(grow, "--profile wide")
        .is("approved")
        .says("profile wide");
    world
        .check(grow, "--profile wide --max-net-lines 2")
        .refused("growth");
    world
        .check("touch a .github/workflows/b", "--profile wide")
        .refused("growth protected-path");
    world
        .check(grow, "--profile wid")
        .exits(2)
        .says("It has these: empty, wide");
    let run = world.run("patchgate execute --out ../out --profile newer");
    run.exits(0).says("no profile `newer`");
}

#[test]
fn a_mistake_in_a_new_key_gives_its_line() {
    let world = World::new(FILES);
    for (policy, said) in [
        (
            "[profile.a.growth]\nnet-line = 1",
            "line 2: unknown key `net-line`",
        ),
        (
            "[profile.a]\ngrant = ['lockfile']",
            "line 2: unknown grant `lockfile`",
        ),
        (
            "\n[profile.a.profile.b]",
            "line 2: a profile cannot hold `profile`",
        ),
        ("[grant-for]\nall = ['x']", "line 2: unknown grant `all`"),
        (
            "\n[protected.manifests]\nunlock = 'manifest'",
            "cannot follow a manifest",
        ),
        (
            "[commit]\ntrailers = ['Patchgate-Approved-By: ann']",
            "line 2",
        ),
        ("[commit]\ntrailers = [\"A: b\\nC\"]", "is not a trailer"),
    ] {
        world.write("p.toml", policy);
        world
            .check_text("", "--policy ../p.toml")
            .exits(2)
            .says(said);
    }
}

#[test]
fn extra_widens_a_footprint_and_creates_none() {
    let forge = Forge::with_pull("footprint.extra = ['**/*.md']");
    forge.world.check("touch anywhere", "").is("approved");
    forge.round("echo x >> docs/d.md").is("published");
    forge
        .round("touch docs/e.txt")
        .refused("footprint")
        .says("extra = [");
    forge.round("touch AGENTS.md").refused("protected-path");
}

#[test]
fn a_grant_by_path_holds_there_alone_and_frees_a_binary_from_added_bytes() {
    let world = World::new(FILES);
    world.policy(
        "growth.added-bytes = 100\n[grant-for]\nbinary = ['**/*.png']\ngithub = ['.github/*.md']",
    );
    world
        .check("head -c 999 /dev/zero > docs/a.png; touch .github/a.md", "")
        .is("approved");
    world
        .check("head -c 999 /dev/zero > docs/a.exe", "")
        .refused("file-kind growth");
    world.check("seq 99 > docs/a.png", "").refused("growth");
    world
        .check("touch .github/a.yml", "")
        .refused("protected-path");
}

#[test]
fn a_lockfile_follows_a_manifest_that_it_locks() {
    let forge = Forge::new(&format!(
        "{FILES}; mkdir -p p/a p/b; echo 'protected.lockfiles.unlock = \"manifest\"' > .github/patchgate.toml
         touch Cargo.lock yarn.lock p/b/yarn.lock p/b/poetry.lock; echo {{}} > p/a/package.json"
    ));
    forge.open_pull("echo >> p/a/package.json; echo '#' > p/b/poetry.lock");
    forge
        .round("echo '#' | tee -a yarn.lock p/b/poetry.lock")
        .is("published");
    assert_text(
        &forge.comment(),
        &[
            "unlocked by what the pull request changes",
            "`yarn.lock` (`lockfiles`)",
        ],
        &[],
    );
    forge
        .round("echo '#' >> Cargo.lock")
        .refused("footprint protected-path");
    forge
        .round("echo '#' >> p/b/yarn.lock")
        .refused("protected-path");
    forge
        .round("echo 'resolved https://t.invalid/a' >> yarn.lock")
        .refused("dependency");
}

#[test]
fn an_unlocked_file_is_read_as_its_tool_reads_it() {
    let world = World::new(&format!(
        "{FILES}; cd src; touch pom.xml requirements.txt yarn.lock"
    ));
    world.policy("grant = ['binary', 'symlink']\nprotected.lockfiles.unlock = 'pull-request'");
    world.sh(
        r"git checkout -qb feature; cd src; echo a | tee requirements.txt yarn.lock
          printf '<a>\n<v>1.0</v>\n</a>\n' > pom.xml; git commit -qam bump",
    );
    let check = |edit: &str| world.check(edit, "--base-branch main");
    check(r"sed -i 's/1.0/1.1/; s/$/\r/' src/pom.xml").is("approved");
    check(r"printf '\377\376b\0' > src/requirements.txt").is("approved");
    for edit in [
        r"printf '\377\376\n resolved x\n' > src/yarn.lock",
        r"printf 'abc\0' > src/yarn.lock",
        "ln -sf notes src/requirements.txt",
    ] {
        check(edit).refused("dependency").says("cannot be checked");
    }
}

#[test]
fn a_conflict_in_an_unlocked_manifest_may_keep_what_either_side_has() {
    let manifest = |lines: &str| {
        format!("printf '[package]\nbuild = \"b.rs\"\n[dependencies]\n{lines}\n' > src/Cargo.toml")
    };
    let forge = Forge::new(&format!("{FILES}; {}", manifest(r#"a = "1""#)));
    forge.open_pull(&manifest(r#"a = "2"\nb.path = "b""#));
    let theirs = manifest(r#"a = "3"\nc.path = "c""#);
    forge.world.push_other(UPSTREAM, "main", &theirs);
    forge.plan("--pr 1 --merge");
    let resolve = |lines: &str| {
        forge.execute(&format!(
            "git merge -q $PATCHGATE_MERGE || true; {}",
            manifest(lines)
        ));
        forge.publish("--dry-run")
    };
    resolve(r#"a = "3"\nb.path = "b"\nc.path = "c""#).is("approved");
    resolve(r#"a = "3"\nb.path = "c""#).refused("dependency");
}

#[test]
fn a_dry_run_with_a_base_branch_decides_as_publish_does() {
    let forge = Forge::new(&format!("{FILES}; echo {{}} > src/package.json"));
    forge.open_pull("echo >> src/package.json");
    for edit in [
        "echo >> docs/d.md",
        "echo '{\"scripts\":{\"install\":\"x\"}}' > src/package.json",
        "echo >> src/package.json",
    ] {
        forge.world.sh("git reset -q --hard");
        let local = forge.world.check(edit, "--base-branch main").json();
        let real = forge.round(edit).json();
        for key in ["findings", "unlocked", "has_footprint", "tree"] {
            assert_eq!(local[key], real[key], "{edit}");
        }
    }
}

#[test]
fn a_message_is_mended_and_gets_the_policys_trailers() {
    let forge = Forge::with_pull(
        "[commit]\ndefault-message = 'Apply fixes'\nauthor = 'Bot <b@example.invalid>'\nsign-off = true\ntrailers = ['Assisted-by: a model']",
    );
    for (n, (own, pushed)) in [
        ("", "Apply fixes"),
        (
            "fix: #12 crash [no ci]\\n\\nWhy.",
            "fix: refs #12 crash\n\nWhy.",
        ),
        (
            r"fix: a\n\nCloses: #4 and fixes o/r#5 [skip ci]",
            "fix: a\n\nRefs #4 and Refs o/r#5",
        ),
        (
            r"Spell it\n\nBecause.",
            "Apply fixes\n\nSpell it\n\nBecause.",
        ),
        (
            r"fix: b\n\nSigned-off-by: Ann <a@example.invalid>",
            "fix: b",
        ),
    ]
    .iter()
    .enumerate()
    {
        forge
            .round(&format!(
                "touch src/{n}; printf '{own}' > $PATCHGATE_MESSAGE"
            ))
            .is("published");
        let start = format!(
            "{pushed}\n\nAssisted-by: a model\nSigned-off-by: Bot <b@example.invalid>\nPatchgate-Patch: "
        );
        let message = forge.upstream("log -1 --format=%B feature");
        assert!(message.starts_with(&start), "{message}");
    }
}

#[test]
fn init_reads_the_convention_and_the_workspaces() {
    let world = World::new(
        r#"echo '{"workspaces": ["apps/*", "!apps/old", "tools"]}' > package.json
           printf 'packages:\n  - "packages/**"\n' > pnpm-workspace.yaml
           echo 'workspace.members = ["./crates/*"]' > Cargo.toml; printf 'use (\n\t./cmd/a\n)' > go.work"#,
    );
    let policy = |subject: &str| {
        world.sh(&format!("for n in 1 2 3; do git commit -q --allow-empty -m '{subject}'; done; rm -rf .github; patchgate init"));
        world.read("repo/.github/patchgate.toml")
    };
    let areas = r#"areas = ["apps/*", "cmd/a", "crates/*", "packages/*"]"#;
    assert_text(
        &policy("Add a thing"),
        &[areas, "subject = \"any\""],
        &["chore:"],
    );
    assert_text(
        &policy("fix: a thing"),
        &["subject = \"conventional\""],
        &[],
    );
}

#[test]
fn inits_profiles_keep_agents_out_of_what_runs() {
    let forge = Forge::new(&format!(
        "{FILES}; patchgate init; touch yarn.lock; echo {{}} > src/package.json"
    ));
    forge.open_pull("echo >> src/package.json");
    let check = |profile: &str, edit: &str| {
        forge
            .world
            .check(edit, &format!("--base-branch main --profile {profile}"))
    };
    for profile in ["review-address", "issue-autofix"] {
        for file in [
            "Cargo.lock",
            ".github/workflows/ci.yml",
            "AGENTS.md",
            "src/renovate.json",
            "src/Cargo.toml",
        ] {
            check(profile, &format!("echo '#' >> {file}"))
                .is("refused")
                .says("protected class");
        }
        check(
            profile,
            &format!(
                "{EDIT}; touch docs/e.md .github/pull_request_template.md lib.js; echo >> yarn.lock"
            ),
        )
        .is("approved");
    }
    check("autofix", "echo '#' | tee -a yarn.lock docs/x > /dev/null").is("approved");
}

#[test]
fn init_names_no_profile_that_a_kept_policy_lacks() {
    let world = World::new("");
    world.policy("[profile.issue-autofix]");
    world.sh("patchgate init");
    let workflow = |name: &str| world.read(&format!("repo/.github/workflows/patchgate-{name}.yml"));
    assert_text(
        &workflow("review-address"),
        &["# profile: review-address"],
        &[],
    );
    assert_text(
        &workflow("issue-autofix"),
        &["  profile: issue-autofix"],
        &[],
    );
}
