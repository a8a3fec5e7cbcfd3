//! Which lockfile a pull request unlocks by changing a manifest.

use patchgate_core::finding::Level;
use patchgate_core::plan::Plan;

use crate::support::{Repository, found};

const BY_MANIFEST: &str = "protected.lockfiles.unlock = 'manifest'";

/// A pull request that adds `changed` to a branch with `existing`. Each file holds one blank line.
fn pull(policy: &str, existing: &[&str], changed: &[&str]) -> (Repository, Plan) {
    let mut repository = Repository::new();
    let root = repository.base;
    let mut commit = |parent, paths: &[&str]| {
        let files = Vec::from_iter(paths.iter().map(|path| (*path, "\n")));
        repository.commit(&[parent], "work", &files)
    };
    let main = commit(root, existing);
    let head = commit(main, changed);
    let mut plan = repository.plan(policy);
    plan.move_to(&mut repository.store, head, Some(main))
        .unwrap();
    (repository, plan)
}

fn errors((repository, plan): &mut (Repository, Plan), path: &str) -> Vec<&'static str> {
    let patch =
        format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1,2 @@\n \n+\n");
    found(&repository.judge(plan, &patch), Level::Error)
}

#[test]
fn a_manifest_unlocks_its_nearest_lockfile_even_outside_the_footprint() {
    let existing = ["Cargo.lock", "yarn.lock", "web/yarn.lock", "go.sum", "x"];
    let changed = ["rust/a/Cargo.toml", "web/a/package.json"];
    let mut open = pull(BY_MANIFEST, &existing, &changed);
    for path in ["Cargo.lock", "web/yarn.lock"] {
        assert_eq!(errors(&mut open, path), [""; 0], "{path}");
    }
    for path in ["yarn.lock", "go.sum"] {
        assert_eq!(errors(&mut open, path), ["footprint", "protected-path"]);
    }
    assert_eq!(errors(&mut open, "x"), ["footprint"]);

    let policy = "protected.lockfiles.unlock = 'changed-files'";
    let mut closed = pull(policy, &existing, &changed);
    assert_eq!(
        errors(&mut closed, "Cargo.lock"),
        ["footprint", "protected-path"]
    );
}

#[test]
fn each_kind_of_manifest_has_its_own_lockfile() {
    let pairs = "package.json=yarn.lock deno.json=deno.lock Cargo.toml=Cargo.lock go.mod=go.sum \
        pyproject.toml=uv.lock Pipfile=Pipfile.lock pixi.toml=pixi.lock environment.yml=conda-lock.yml \
        gems.rb=gems.locked composer.json=composer.lock Package.swift=Package.resolved \
        Podfile=Podfile.lock pubspec.yaml=pubspec.lock mix.exs=mix.lock MODULE.bazel=MODULE.bazel.lock \
        conanfile.py=conan.lock flake.nix=flake.lock mise.toml=mise.lock build.gradle=gradle.lockfile \
        Gemfile=Gemfile.lock a.gemspec=Gemfile.lock a.csproj=packages.lock.json";
    let pairs = Vec::from_iter(pairs.split(' ').map(|pair| pair.split_once('=').unwrap()));
    for (manifest, lockfile) in &pairs {
        let mut open = pull(BY_MANIFEST, &[lockfile], &[&format!("a/{manifest}")]);
        assert_eq!(errors(&mut open, lockfile), [""; 0], "{manifest}");
    }
    let lockfiles = ["Gemfile.lock", "packages.lock.json"];
    let mut closed = pull(BY_MANIFEST, &lockfiles, &["a/notes.txt"]);
    for lockfile in lockfiles {
        assert!(errors(&mut closed, lockfile).contains(&"protected-path"));
    }
}

#[test]
fn a_plan_lists_no_single_file_of_a_class_that_is_open_or_needs_a_grant() {
    let (_, plan) = pull("", &["x"], &["package.json", "yarn.lock"]);
    assert_eq!(Vec::from_iter(&plan.unlocks.classes), ["manifests"]);
    assert!(plan.unlocks.files.is_none());
}

const BY_ANY_MANIFEST: &str = "protected.lockfiles.unlock = 'any-manifest'";

#[test]
fn a_lockfile_follows_a_manifest_above_it_only_if_that_governs_it() {
    for (manifest, lockfile, follows) in [
        ("Directory.Packages.props", "a/b/packages.lock.json", true),
        ("a/Directory.Build.props", "a/b/packages.lock.json", true),
        ("go.mod", "tools/go.sum", true),
        ("go.work", "tools/go.sum", true),
        ("build.gradle", "app/gradle.lockfile", true),
        ("gradle/libs.versions.toml", "app/gradle.lockfile", true),
        ("a/go.mod", "ab/go.sum", false),
        ("go.mod", "tools/yarn.lock", false),
        ("package.json", "site/yarn.lock", false),
    ] {
        for (policy, follows) in [(BY_ANY_MANIFEST, follows), (BY_MANIFEST, false)] {
            let policy = format!("{policy}\nprotected.manifests.unlock = 'changed-files'");
            let found = errors(&mut pull(&policy, &[lockfile], &[manifest]), lockfile);
            assert_eq!(!found.contains(&"protected-path"), follows, "{lockfile}");
            assert!(!follows || found.is_empty(), "{lockfile}: {found:?}");
        }
    }
}

#[test]
fn a_governed_lockfile_opens_no_other_class() {
    let policy = format!("{BY_ANY_MANIFEST}\nprotected.workflows.unlock = 'changed-files'");
    let path = ".github/actions/a/go.sum";
    let mut open = pull(&policy, &[path], &["go.mod"]);
    assert_eq!(errors(&mut open, path), ["protected-path"]);
}

#[test]
fn where_every_manifest_may_change_so_may_their_lockfiles() {
    let found = |policy: &str, changed| {
        errors(
            &mut pull(policy, &["a/yarn.lock"], &[changed]),
            "a/yarn.lock",
        )
    };
    let granted = |policy| format!("grant = ['manifests']\n{policy}");
    assert_eq!(found(&granted(BY_ANY_MANIFEST), "a/x"), [""; 0]);
    assert_eq!(found(BY_ANY_MANIFEST, "b/package.json"), [""; 0]);
    assert_eq!(found(BY_ANY_MANIFEST, "a/x"), ["protected-path"]);
    assert_eq!(found(&granted(BY_MANIFEST), "a/x"), ["protected-path"]);
}

#[test]
fn source_areas_confines_a_fix_only_once_the_pull_request_changes_source() {
    let policy = "footprint.pull-request = 'source-areas'";
    let found = |policy, changed| errors(&mut pull(policy, &["src/a"], changed), "src/a");
    assert_eq!(found(policy, &[]), [""; 0]);
    assert_eq!(found(policy, &["web/package.json", "yarn.lock"]), [""; 0]);
    assert_eq!(found(policy, &["yarn.lock", "src/b"]), [""; 0]);
    assert_eq!(found(policy, &["yarn.lock", "web/b"]), ["footprint"]);
    assert_eq!(found("", &["yarn.lock"]), ["footprint"]);

    let (mut repository, mut plan) = pull(policy, &["src/a"], &[]);
    let unrelated = repository.commit(&[], "other", &[("x", "\n")]);
    let head = plan.base;
    plan.move_to(&mut repository.store, head, Some(unrelated))
        .unwrap();
    assert!(plan.has_footprint());
}
