//! What the command did not change stays out of the patch, or passes through it untouched.

use crate::capture::NEXT_TICK;
use crate::support::world::{EDIT, FILES};
use crate::support::{Run, World};

/// Prints a Git LFS pointer to the file `$1`.
const POINTER: &str = r"pointer() { printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n' $({ sha256sum || shasum -a 256; } < $1 | cut -c-64) $(wc -c < $1); }";

fn execute(world: &World, flags: &str, script: &str) -> Run {
    world.write("command.sh", script);
    world.run(&format!(
        "patchgate execute --out ../out --grant all --format json {flags} -- bash -e ../command.sh"
    ))
}

fn statuses(run: &Run) -> Vec<String> {
    let json = run.exits(0).json();
    let changes = json["changes"].as_array().unwrap().iter();
    let row =
        |file: &serde_json::Value| format!("{} {}", file["status"], file["path"]).replace('"', "");
    changes.map(row).collect()
}

#[test]
fn a_merge_round_takes_the_base_branchs_entries_as_they_are() {
    let world = World::new(&format!(
        "{FILES}; {POINTER}; echo '*.gen' > .gitignore; pointer src/a.txt > docs/a.png
         printf '*.png filter=lfs -text\\n*.txt text\\n' > .gitattributes
         git init -q ../sub; git -C ../sub commit -q --allow-empty -m 1; git submodule -q add ../sub sub"
    ));
    world.sh(&format!(
        "{POINTER}; git branch feature; pointer src/b.txt | tee docs/new.png > docs/a.png; echo g > docs/forced.gen
         git -C sub commit -q --allow-empty -m 2; git rm -q docs/d.md; git add -Af
         git update-index --add --cacheinfo 100644,$(printf 'a\\r\\n' | git hash-object -w --stdin),docs/dos.txt
         git commit -qm theirs; git checkout -qf feature; git -C sub checkout -q HEAD~
         echo ours >> src/b.txt; git commit -qam ours"
    ));
    let merged = world.sh("git merge-tree --write-tree feature main");
    for (before, script) in [
        ("", "git merge -q --no-edit main"),
        ("", "git merge -q --no-commit main"),
        (
            "",
            "git merge -q --no-commit main; touch docs/*; git add -A; git commit -qm 'fix: merge'",
        ),
        ("git sparse-checkout set src", "git merge -q --no-edit main"),
    ] {
        world.sh(&format!("git checkout -qf --detach feature; {before}"));
        let run = execute(&world, "--merge main", script);
        assert_eq!(run.is("approved").json()["tree"], merged, "{script}");
        assert_eq!(world.read("out/verdict.txt"), "unverified\n");
    }
}

#[test]
fn a_moved_file_that_is_tracked_but_ignored_is_no_deletion() {
    for script in [
        "git mv old new",
        "mv old new",
        "mv old new; echo more >> new/t.gen",
        "mv old new; git add -A; git commit -qm 'fix: move'",
    ] {
        let world = World::new(
            "mkdir old cache; seq 50 | tee cache/t.gen > old/t.gen; seq 9 > old/x; git add -f old; echo '*.gen' > .gitignore",
        );
        assert_eq!(
            statuses(&execute(&world, "", script)),
            ["renamed new/t.gen", "renamed new/x"],
            "{script}"
        );
        world.sh("git reset -q --hard base; rm -rf new");
        assert_eq!(
            statuses(&execute(&world, "", "rm old/t.gen")),
            ["deleted old/t.gen"]
        );
    }
}

#[test]
fn a_sparse_checkout_by_the_command_deletes_nothing_and_hides_nothing() {
    for (before, script, expected) in [
        (
            "",
            format!("git sparse-checkout set src; {EDIT}"),
            "modified src/a.txt",
        ),
        (
            "",
            format!("git sparse-checkout set --sparse-index src; {EDIT}"),
            "modified src/a.txt",
        ),
        (
            "",
            format!("{EDIT}; git commit -qam 'fix: x'; git sparse-checkout set docs"),
            "modified src/a.txt",
        ),
        (
            "git sparse-checkout set src",
            "git sparse-checkout disable; rm docs/d.md".into(),
            "deleted docs/d.md",
        ),
    ] {
        let world = World::new(FILES);
        world.sh(before);
        assert_eq!(
            statuses(&execute(&world, "", &script)),
            [expected],
            "{script}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_that_cannot_be_read_is_no_deletion() {
    // Root reads anything, unless it gives that up.
    let confined =
        "[ $(id -u) != 0 ] || confine='setpriv --bounding-set -dac_override,-dac_read_search'";
    for (script, code) in [
        ("chmod 0 docs", 1),
        ("chmod 400 docs", 1),
        ("mkdir -m 0 volume", 0),
    ] {
        let world = World::new(FILES);
        let run = world.run(&format!(
            "{confined}; $confine $PATCHGATE execute --format json -- sh -c '{EDIT}; {script}'"
        ));
        world.sh("chmod -R u+rwx .");
        assert_eq!(
            run.exits(code).says("cannot be read").paths("changes"),
            ["src/a.txt"]
        );
    }
}

#[test]
fn an_untouched_second_checkout_withholds_nothing() {
    let world = World::new(FILES);
    world.sh("git init -q tools; cd tools; echo t > t; git add t; git commit -qm t");
    world.sh(NEXT_TICK);
    let moved = ["renamed docs/e.md"];
    let run = execute(
        &world,
        "",
        "mv docs/d.md docs/e.md; git add -A 2> /dev/null",
    );
    assert_eq!(statuses(run.never_says("tools")), moved);
    world.sh("git reset -q");
    assert_eq!(
        statuses(&world.run("patchgate execute --out ../out --format json")),
        moved
    );
    execute(&world, "", "echo x >> tools/t")
        .exits(1)
        .says("`tools` is a nested repository");
}

#[test]
fn a_filter_counts_only_where_it_is_configured() {
    let world = World::new(&format!(
        "{FILES}; echo '*.txt filter=strip' > .gitattributes"
    ));
    assert_eq!(statuses(&execute(&world, "", EDIT)), ["modified src/a.txt"]);
    let installs = format!("git checkout -q .; git config filter.strip.clean cat; {EDIT}");
    execute(&world, "", &installs)
        .exits(1)
        .says("another filter");
}

#[test]
fn a_moved_file_keeps_its_blob_under_lfs_and_with_crlf() {
    let world = World::new(&format!(
        "{POINTER}; seq 9 > ../content; pointer ../content > smudged.big; seq 8 > ../other; pointer ../other > bare.big
         printf 'a\\r\\n' > dos.txt; git add -A; git commit -qm first; printf '*.big filter=lfs\\n*.txt text\\n' > ../attributes"
    ));
    world.sh("cp ../attributes .gitattributes; git add .gitattributes; git commit -qm attributes; cp ../content smudged.big");
    let run = execute(&world, "", "mkdir to; mv *.big dos.txt to");
    assert_eq!(
        statuses(&run),
        [
            "renamed to/bare.big",
            "renamed to/dos.txt",
            "renamed to/smudged.big"
        ]
    );
    assert!(!world.read("out/fix.patch").contains("\n@@"));
}

#[test]
fn earlier_edits_are_named_or_left_out() {
    let earlier =
        "echo {} > login.json; chmod +x src/b.txt; echo earlier >> src/a.txt; rm docs/d.md";
    let command = format!("{EDIT}; echo more >> src/b.txt; git add -A; git commit -qm 'fix: own'");
    let world = World::new(FILES);
    world.sh(earlier);
    let run = execute(&world, "--earlier-edits include", &command);
    run.says("before the command started: `docs/d.md`, `login.json`, `src/a.txt`, `src/b.txt`");
    assert_eq!(run.exits(0).paths("changes").len(), 4);

    world.sh("git reset -q --hard base");
    let alone = world.patch(&format!("{EDIT}; echo more >> src/b.txt"));
    world.sh(earlier);
    let run = execute(&world, "--gate 'test -e login.json'", &command);
    assert_eq!(run.exits(0).json()["tree"], alone);
    assert_eq!(run.json()["warnings"], serde_json::json!([]));
    world
        .run("patchgate execute --earlier-edits leave-out")
        .exits(2)
        .says("without a command");
}

#[test]
fn a_change_on_top_of_an_earlier_edit_is_named_and_never_publishes_that() {
    for (script, code, note) in [
        (
            "echo refreshed > login.json",
            0,
            "leaves out what an earlier step made",
        ),
        (
            "mv login.json moved.json",
            0,
            "leaves out what an earlier step made",
        ),
        (
            "echo own >> docs/d.md",
            1,
            "cannot be told from an earlier step's in `docs/d.md`",
        ),
    ] {
        let world = World::new(FILES);
        world.sh("echo {} > login.json; echo earlier > docs/d.md");
        let run = execute(
            &world,
            "--earlier-edits leave-out",
            &format!("{EDIT}; {script}"),
        );
        assert!(
            !run.exits(code)
                .says(note)
                .paths("changes")
                .iter()
                .any(|path| path.ends_with(".json"))
        );
        // Withheld work keeps the command's part, even with the earlier one beside it.
        assert!(code == 0 || world.read("out/withheld.patch").contains("+own"));
    }
}

#[test]
fn the_output_folder_and_our_own_log_join_no_commit() {
    let world = World::new(FILES);
    world.sh(&format!(
        "patchgate execute --out nested/out -- sh -c '{EDIT}' > nohup.out"
    ));
    assert!(
        !world
            .read("repo/nested/out/fix.patch")
            .contains("nohup.out")
    );
    assert_eq!(
        world.sh("git status --porcelain"),
        "M src/a.txt\n?? nohup.out"
    );
}

#[test]
fn a_cleared_or_missing_temporary_folder_loses_nothing() {
    let flags = "--gate 'test -e fixed && mktemp' --repair 'touch fixed; rm -rf $ROOT/tmp'";
    let world = World::new(FILES);
    let run = execute(&world, flags, &format!("{EDIT}; rm -rf $ROOT/tmp/*"));
    assert_eq!(run.exits(0).paths("changes"), ["fixed", "src/a.txt"]);

    let mut world = World::new(FILES);
    world.set("TMPDIR", "/dev/null");
    assert_eq!(
        execute(&world, "--gate mktemp", EDIT)
            .exits(0)
            .paths("changes"),
        ["src/a.txt"]
    );
    assert_eq!(world.sh("ls .git | grep -c patchgate || true"), "0");
}

#[test]
fn a_checkout_elsewhere_and_a_fixer_that_exits_1() {
    let world = World::new(FILES);
    let run = |flags: &str| {
        world.run(&format!(
            "git reset -q --hard; cd ..; patchgate execute --repo repo {flags} --format json -- sh -c '{EDIT}; exit 1'"
        ))
    };
    let accepted = run("--ok-exit 3 --ok-exit 1 --gate 'test -d src'");
    assert_eq!(accepted.exits(0).paths("changes"), ["src/a.txt"]);
    assert_eq!(world.read("patchgate-out/verdict.txt"), "passed\n");
    run("--ok-exit 3").exits(1);
    run("--ok-exit 1 --gate false").exits(1).says("gate-failed");
    world
        .run("patchgate execute --repo nowhere")
        .exits(2)
        .says("nowhere is not a folder");
}

#[test]
fn a_repair_can_take_a_tangled_earlier_edit_out() {
    let world = World::new(FILES);
    world.sh("echo earlier >> docs/d.md");
    let flags =
        "--earlier-edits leave-out --repair 'sed -i.bak /earlier/d docs/d.md; rm docs/*.bak'";
    execute(&world, flags, "echo own >> docs/d.md").exits(0);
    assert!(world.read("out/fix.patch").contains("\n d\n+own\n"));
}

#[test]
fn an_earlier_file_that_the_command_stops_ignoring_is_still_an_earlier_one() {
    for script in [": > .gitignore", "git add -Af"] {
        for (flags, is_taken) in [("", false), ("--earlier-edits include", true)] {
            let world = World::new(&format!("{FILES}; echo login.json > .gitignore"));
            world.sh("echo {} > login.json");
            world.sh(NEXT_TICK);
            let run = execute(&world, flags, &format!("mv docs moved; {script}"));
            let paths = run.exits(0).says("`login.json`").paths("changes");
            assert_eq!(paths.contains(&"login.json".into()), is_taken);
            assert!(paths.contains(&"moved/d.md".into()));
        }
    }
}

#[test]
fn a_tracked_ignored_file_is_found_under_a_new_name_or_with_an_edit() {
    for (script, place) in [
        (
            "mkdir lib; mv build lib; echo y >> lib/build/k.js",
            "lib/build/k.js",
        ),
        ("mv src/t.log docs/u.log", "docs/u.log"),
    ] {
        let world = World::new(&format!(
            "{FILES}; mkdir build; echo k > build/k.js; echo t > src/t.log; git add -A; printf 'build/\\n*.log\\n' > .gitignore"
        ));
        assert!(
            execute(&world, "", script)
                .exits(0)
                .paths("changes")
                .contains(&place.into())
        );
    }
}

#[test]
fn a_clean_work_tree_inside_the_checkout_withholds_nothing() {
    let world = World::new(FILES);
    let run = execute(
        &world,
        "",
        "git worktree add -q --detach .trees/other; git mv docs/d.md docs/e.md",
    );
    assert_eq!(statuses(&run), ["renamed docs/e.md"]);
    execute(&world, "", "mv src/b.txt .trees/other")
        .exits(1)
        .says("work may have moved in there");
}

#[test]
fn a_new_file_stays_in_the_patch_after_a_gate_rewrote_or_removed_it() {
    for gate in ["git stash -qu; git stash pop -q", "git clean -qfd"] {
        let flags = format!("--gate '{gate}; grep -q twenty src/a.txt' --repair '{EDIT}'");
        let run = execute(&World::new(FILES), &flags, "echo new > src/new");
        assert_eq!(
            run.exits(0).never_says("a gate wrote").paths("changes"),
            ["src/a.txt", "src/new"]
        );
    }
}
