//! What `execute` captures, in every kind of checkout.

use crate::support::world::{EDIT, FILES};
use crate::support::{Run, World};

/// Waits until the clock of file times has moved on. `execute` reads change times, which nothing can set.
pub const NEXT_TICK: &str =
    "touch $ROOT/tick; until touch $ROOT/tock; [ $ROOT/tock -nt $ROOT/tick ]; do :; done";

fn execute(world: &World, script: &str) -> Run {
    world.write("command.sh", script);
    world.run("patchgate execute --grant all --earlier-edits include --format json -- bash -e $ROOT/command.sh")
}

/// Replaces the checkout with what `script` makes in its place from `../origin`.
fn checkout(world: &World, script: &str) {
    world.sh(&format!(
        "cd ..; mv repo origin; git -C origin config uploadpack.allowFilter true; {script}"
    ));
}

#[test]
fn every_kind_of_change_is_taken() {
    let world = World::new(&format!(
        "{FILES}; echo '*.log' > .gitignore; echo f > file; mkdir dir; echo d > dir/d"
    ));
    world.sh("echo early >> src/b.txt; echo staged > staged; git add staged; echo later > intent; git add -N intent");
    let run = execute(
        &world,
        &format!(
            r"{EDIT}; git commit -qam 'fix: own commit'; git checkout -qb elsewhere; rm docs/d.md; printf '\0\1' > bin; chmod +x src/b.txt
            echo x > ignored.log; echo y > forced.log; git add -f forced.log; git commit -qm second
            rm file; mkdir file; echo n > file/n; rm -r dir; ln -s src dir; echo x > ./-rf; echo x > ':(top)*'; mkfifo pipe"
        ),
    );
    let tree = world.sh("git add -A -- . ':!patchgate-out'; git write-tree");
    assert_eq!(
        (&run.exits(0).json()["tree"], &run.json()["subject"]),
        (&tree.clone().into(), &"fix: own commit".into())
    );
    assert_eq!(world.read("repo/patchgate-out/verdict.txt"), "unverified\n");
    let by_git = world.sh("git worktree add -q --detach ../am base; cd ../am; git am -q ../repo/patchgate-out/fix.patch; git log -1 --format='%T %s'");
    assert_eq!(by_git, format!("{tree} fix: own commit"));
}

#[test]
fn with_no_command_earlier_edits_are_the_change() {
    let world = World::new(FILES);
    world.write("repo/patchgate-out/withheld.patch", "old");
    world.run("patchgate execute").exits(0).says("no-change");
    assert_eq!(
        (
            world.read("repo/patchgate-out/fix.patch"),
            world.has("repo/patchgate-out/withheld.patch")
        ),
        (String::new(), false)
    );
    world.sh(&format!(
        "git update-index --assume-unchanged src/a.txt; {EDIT}; rm -r patchgate-out"
    ));
    for _ in 0..2 {
        assert_eq!(
            world
                .run("cd docs; patchgate execute --out .. --format json")
                .exits(0)
                .paths("changes"),
            ["src/a.txt"]
        );
    }
}

#[test]
fn it_stops_at_the_start_on_another_head() {
    let world = World::new(FILES);
    world.sh("git commit -q --allow-empty -m 'test merge'");
    world
        .run("patchgate execute --base base -- touch ../ran")
        .exits(2)
        .says("actions/checkout `ref: ");
    assert!(!world.has("ran"));
}

#[test]
fn line_endings_follow_attributes_and_settings() {
    let world = World::new(
        r"printf 'a\r\n' > old.txt; git add old.txt; git commit -qm old; printf '*.txt text\n*.bat eol=crlf\n' > .gitattributes
        printf 'a\r\n' > run.bat; git add .gitattributes run.bat; git commit -qm attributes; git update-index --assume-unchanged old.txt",
    );
    world.sh("git update-index --no-assume-unchanged old.txt; git config core.autocrlf input");
    let run = execute(
        &world,
        r"touch old.txt; printf 'a\r\nb\r\n' > run.bat; printf 'n\r\n' > auto",
    );
    assert_eq!(run.exits(0).paths("changes"), ["auto", "run.bat"]);
    assert!(!world.read("repo/patchgate-out/fix.patch").contains('\r'));
}

#[test]
fn the_checkouts_that_ci_makes() {
    for script in [
        "git clone -q --depth 1 file://$ROOT/origin repo; git -C repo checkout -q --detach; git -C repo branch -qD main",
        "git clone -q --filter=blob:none file://$ROOT/origin repo",
        "git clone -q --filter=blob:none --sparse file://$ROOT/origin repo; git -C repo sparse-checkout set src",
        "git clone -q origin repo; git -C repo sparse-checkout set --sparse-index src",
        "git clone -q origin repo; git -C repo update-index --split-index --index-version 4",
        "git clone -q --shared origin repo",
        "git -C origin worktree add -q --detach ../repo",
        "git clone -q --separate-git-dir=elsewhere origin repo; rm elsewhere/index",
    ] {
        let world = World::new(FILES);
        world.policy("[growth]\nfiles = 7");
        checkout(&world, script);
        assert_eq!(
            execute(&world, &format!("{EDIT}; echo n > src/n"))
                .is("approved")
                .paths("changes"),
            ["src/a.txt", "src/n"],
            "{script}"
        );
    }
}

#[test]
fn a_file_written_outside_the_sparse_cone_is_taken() {
    let world = World::new(FILES);
    world.sh("git sparse-checkout set src");
    assert_eq!(
        execute(&world, "mkdir docs; echo new > docs/d.md")
            .is("approved")
            .paths("changes"),
        ["docs/d.md"]
    );
}

#[test]
fn a_changed_git_folder_hides_nothing_and_runs_nothing() {
    let world = World::new(&format!(
        "{FILES}; git init -q ../sub; (cd ../sub; echo s > s; git add s; git commit -qm s); git submodule -q add ../sub sub"
    ));
    world.write(
        "mark",
        "#!/bin/sh\necho >> \"$(dirname \"$0\")/ran\"; cat\n",
    );
    let script = format!(
        "git update-index --skip-worktree src/a.txt; {EDIT}; echo hidden >> .git/info/exclude; echo h > hidden; touch sub/s
         git replace HEAD $(git commit-tree -m other $(git mktree < /dev/null)); chmod +x ../mark
         for dir in .git .git/modules/sub; do
           mkdir -p $dir/hooks $dir/info; cp ../mark $dir/hooks/post-index-change; echo '* filter=m diff=m' > $dir/info/attributes
           for key in filter.m.clean diff.m.textconv diff.external core.fsmonitor; do git config -f $dir/config $key $ROOT/mark; done
         done"
    );
    assert_eq!(
        execute(&world, &script)
            .is("approved")
            .never_says("submodule")
            .paths("changes"),
        ["hidden", "src/a.txt"]
    );
    assert!(!world.has("ran"));
    world.sh("git add -A < /dev/null");
    assert!(
        world.has("ran"),
        "the markers must be ones that git does run"
    );
}

#[test]
fn what_cannot_be_captured_is_a_clear_error() {
    for (script, cause) in [
        ("rm -rf .git; echo x >> src/a.txt", "checkout's `.git`"),
        ("mkfifo src/.gitignore", ".gitignore is not a regular file"),
    ] {
        let world = World::new(FILES);
        execute(
            &world,
            &format!("echo planted > patchgate-out/fix.patch; {script}"),
        )
        .exits(4)
        .says(cause);
        assert!(
            !world.has("repo/patchgate-out/fix.patch")
                && world.read("repo/patchgate-out/verdict.txt") == "command-failed\n"
        );
    }
}

#[test]
fn what_a_patch_cannot_carry_is_reported() {
    let world = World::new(&format!(
        "{FILES}; git init -q ../sub; (cd ../sub; echo s > s; git add s; git commit -qm s); git submodule -q add ../sub sub"
    ));
    // As Git LFS leaves things: a pointer in the tree, the content on disk.
    let digest: String = <sha2::Sha256 as sha2::Digest>::digest("content\n")
        .iter()
        .map(|b| format!("{b:02x}"))
        .collect();
    world.sh(&format!(
        "echo '*.big filter=lfs' > .gitattributes
         for name in kept changed; do printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:{digest}\\nsize 8\\n' > $name.big; done
         git add -A; git commit -qm lfs; echo content | tee kept.big > changed.big"
    ));
    let run = execute(
        &world,
        &format!(
            "{EDIT}; touch kept.big; echo other > changed.big; echo n > new.big; git init -q nested; echo x >> sub/s"
        ),
    );
    assert_eq!(
        run.exits(1).never_says("kept.big").paths("changes"),
        ["src/a.txt"]
    );
    for note in [
        "`changed.big` is stored through Git LFS",
        "`new.big` is stored",
        "`nested` is a nested repository",
        "`sub` is a submodule with edits",
    ] {
        run.says(note);
        assert!(
            world.read("repo/patchgate-out/report.md").contains(note),
            "{note}"
        );
    }
}

#[test]
fn half_of_a_move_is_withheld_and_a_change_to_the_index_alone_is_named() {
    let world = World::new(FILES);
    execute(&world, &format!("{EDIT}; git init -q tool"))
        .exits(0)
        .says("nested repository");
    execute(&world, "mv docs/d.md tool")
        .exits(1)
        .says("nested repository");
    execute(
        &world,
        "git reset -q --hard; rm -rf tool; git update-index --chmod=+x src/b.txt; git commit -qm 'fix: mode'",
    )
    .exits(1)
    .says("commits change `src/b.txt`");
}

#[test]
fn any_message_reads_back_whole() {
    let world = World::new(FILES);
    world.bare_remote();
    let from = format!("From {} Mon Sep 17 00:00:00 2001", "1".repeat(40));
    let quoted = crate::support::new_file("smuggled", "x");
    for (n, body) in [
        "a\n---\nb",
        quoted.trim_end(),
        &from,
        "é\n\n\n  indented\n-- \nsignature",
        "From: x\nSubject: y",
    ]
    .into_iter()
    .enumerate()
    {
        let message = format!("fix: [x] =?utf-8?q?a?= {n}\n\n{body}");
        world.write("message", &message);
        execute(&world, &format!("{EDIT}; cp ../message $PATCHGATE_MESSAGE")).is("approved");
        world.sh(&format!(
            "patchgate publish --remote ../remote.git --branch b{n} --create --base $(git rev-parse HEAD)"
        ));
        assert!(
            world
                .remote(&format!("log -1 --format=%B b{n}"))
                .starts_with(&format!("{message}\n")),
            "{message}"
        );
        assert_eq!(world.sh("git reset -q --hard; git am -q patchgate-out/fix.patch; git diff --name-only base; git reset -q --hard base"), "src/a.txt");
    }
}

#[test]
fn the_callers_own_ignore_file_hides_only_what_was_there_before() {
    for setup in [
        "mkdir -p ~/.config/git; echo '*.local' > ~/.config/git/ignore",
        "echo '*.local' > ~/x; git config --global core.excludesFile '~/x'",
    ] {
        let world = World::new(&format!("{FILES}; echo '!kept.local' > .gitignore"));
        world.sh(&format!(
            "{setup}; touch private.local edited.local kept.local early; {NEXT_TICK}"
        ));
        let run = execute(&world, "touch new.local; echo x >> edited.local");
        assert_eq!(
            run.is("approved").paths("changes"),
            ["early", "edited.local", "kept.local", "new.local"]
        );
    }
}

#[test]
fn the_output_folder_costs_no_work_and_joins_no_patch() {
    let world = World::new(&format!("{FILES}; echo mine > docs/report.md"));
    world
        .run("patchgate execute --out docs -- true")
        .exits(2)
        .says("a file of the repository");
    assert_eq!(world.read("repo/docs/report.md"), "mine\n");
    execute(&world, EDIT).exits(0);
    let run = world
        .run("patchgate execute --out src --earlier-edits include --format json -- touch src/new");
    assert_eq!(run.exits(0).paths("changes"), ["src/a.txt", "src/new"]);
}
