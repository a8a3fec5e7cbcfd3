//! Work that is not in the patch never passes for a finished fix, and is not lost.

use std::io::{BufRead, BufReader};

use crate::support::forge::{Forge, answering, resolving};
use crate::support::world::{EDIT, FILES};
use crate::support::{Run, World, assert_text};

fn execute(world: &World, flags: &str, script: &str) -> Run {
    world.write("command.sh", script);
    world.run(&format!(
        "patchgate execute --out ../out --format json {flags} -- bash -e ../command.sh"
    ))
}

fn with_task() -> Forge {
    let forge = Forge::under_review("");
    forge.api().add_thread("src/a.txt", "author", "Spell it");
    forge.task("--pr 1").unwrap();
    forge
}

const HALF: &str = "echo half >> src/b.txt; echo new > src/new";
const COMMIT: &str = "git add -A; git commit -qm 'fix: half'";

/// Each way to leave `HALF` elsewhere, with a repair that brings it back and one that gives it up.
fn ways_to_leave_work() -> [(String, &'static str, &'static str); 5] {
    let remove = "git worktree remove --force ../w";
    let copy = "cp ../w/src/b.txt ../w/src/new src";
    [
        (
            format!("{HALF}; git stash -qu"),
            "git stash pop",
            "git stash drop",
        ),
        (
            format!("git checkout -qb side; {HALF}; {COMMIT}; git checkout -q main"),
            "git merge side",
            "git branch -D side",
        ),
        (
            format!("git checkout -q --detach; {HALF}; {COMMIT}; git checkout -q main"),
            "git cherry-pick HEAD@{1}",
            "git cherry-pick HEAD@{1}; git revert --no-edit HEAD",
        ),
        (
            format!("git worktree add -q --detach ../w; (cd ../w; {HALF})"),
            copy,
            remove,
        ),
        (
            format!("git worktree add -q --detach ../w; (cd ../w; {HALF}; {COMMIT})"),
            copy,
            remove,
        ),
    ]
}

#[test]
fn work_left_elsewhere_withholds_the_patch_and_is_in_the_artifact() {
    for (script, ..) in ways_to_leave_work() {
        let world = World::new(FILES);
        let run = execute(&world, "--repair true", &format!("{script}; {EDIT}"));
        run.exits(1).says("left work in");
        assert!(!world.has("out/fix.patch"), "{script}");
        let restored = world.sh("git clone -q . ../clone; cd ../clone; git checkout -q base
             git apply ../out/withheld.patch ../out/elsewhere.patch; git status --porcelain");
        assert_eq!(
            restored, "M src/a.txt\n M src/b.txt\n?? src/new",
            "{script}"
        );
    }
}

#[test]
fn the_repair_is_told_of_it_and_may_bring_it_back_or_give_it_up() {
    for (script, bring_back, give_up) in ways_to_leave_work() {
        for (repair, paths) in [
            (bring_back, &["src/a.txt", "src/b.txt", "src/new"][..]),
            (give_up, &["src/a.txt"]),
        ] {
            let world = World::new(FILES);
            let flags = format!("--repair 'grep -q \"left work\" $PATCHGATE_FEEDBACK && {repair}'");
            let run = execute(&world, &flags, &format!("{script}; {EDIT}"));
            assert_eq!(run.exits(0).paths("changes"), paths, "{script}: {repair}");
            assert!(!world.has("out/elsewhere.patch"));
        }
    }
}

#[test]
fn a_stash_that_was_applied_and_then_reworked_is_not_left() {
    let script = "echo y >> src/a.txt; git stash -q; git stash apply -q; sed -i s/y/z/ src/a.txt";
    execute(&World::new(FILES), "", script).exits(0);
}

#[test]
fn picking_only_the_last_commit_of_a_side_branch_leaves_the_first_behind() {
    let world = World::new(FILES);
    let script = format!(
        "git checkout -qb side; {HALF}; {COMMIT}; {EDIT}; git commit -qam 'fix: rest'
         git checkout -q main; git cherry-pick side"
    );
    execute(&world, "", &script).exits(1).says("`side`");
    assert_text(&world.read("out/elsewhere.patch"), &["+half"], &[]);
}

#[test]
fn what_a_stash_sweeps_up_from_earlier_steps_is_no_work_and_is_not_uploaded() {
    for (script, code) in [("true", 0), (HALF, 1)] {
        let world = World::new(&format!("{FILES}; echo hidden > .gitignore"));
        world.sh("echo private | tee .env hidden >> docs/d.md");
        execute(&world, "", &format!("{script}; git stash -qa; {EDIT}")).exits(code);
        assert_text(&world.sh("cat ../out/*"), &["+twenty"], &["private"]);
    }
}

#[test]
fn an_empty_patch_with_work_outside_it_is_not_done() {
    for (flags, script) in [
        ("--on-refused leave-out", "echo e >> docs/d.md"),
        ("--leave-out src/", EDIT),
        ("", &format!("{EDIT}; git stash -q")),
        (
            "",
            "mkdir src/lib; echo x > src/lib/a.py; echo '*' > src/lib/.gitignore",
        ),
        ("", "git init -q src/tool; echo x > src/tool/x"),
    ] {
        let forge = with_task();
        let script = format!("{script}\n{}", answering(&resolving(&["T0"])));
        forge.execute_with(flags, &script).exits(1);
        forge.publish("").is("no-patch");
        assert_text(&forge.status(), &[], &["replied", "nothing to change"]);
        assert_text(&forge.task("--pr 1").unwrap(), &["Spell it"], &[]);
    }
}

#[test]
fn only_a_formatter_stays_green_and_only_when_all_was_unwanted() {
    let forge = Forge::with_pull("");
    forge.plan("--pr 1");
    let flags = "--on-refused leave-out";
    forge.execute_with(flags, "echo e >> docs/d.md").exits(0);
    forge.publish("").is("no-change");
    let script = format!("{EDIT}; git stash -q; echo e >> docs/d.md");
    forge.execute_with(flags, &script).exits(1);
    forge.publish("").is("no-patch");
}

#[test]
fn a_repair_that_undoes_a_refused_fix_does_not_make_its_answer_true() {
    let forge = with_task();
    let script = format!("echo e >> docs/d.md\n{}", answering(&resolving(&["T0"])));
    forge.execute_with("--repair 'git checkout .'", &script);
    forge.publish("").refused("footprint");
}

#[test]
fn a_new_source_file_that_git_ignores_is_named_and_kept_but_no_cache_is() {
    let world = World::new(&format!(
        "{FILES}; mkdir web; touch web/package.json web/app.ts
         printf '%s\\n' lib/ build/ '*.js' '*.log' '*.pyc' node_modules target env .tox local.py > .gitignore"
    ));
    world.sh("echo private > local.py");
    let sources = ["lib/a.py", "src/build/b.py", "src/c.js"];
    let caches = [
        "a.log",
        "src/__pycache__/a.pyc",
        "web/node_modules/x/i.js",
        "web/build/i.js",
        "web/app.js",
        "build/lib/a.py",
        "target/debug/out.rs",
        "env/pyvenv.cfg",
        "env/site.py",
        ".tox/a.py",
        "local.py",
    ];
    let script = format!(
        "{EDIT}; for file in {} {}; do mkdir -p $(dirname $file); echo x >> $file; done",
        sources.join(" "),
        caches.join(" ")
    );
    let run = execute(
        &world,
        "--gate 'touch by-gate.js; test -e ../ok' --repair 'touch ../ok'",
        &script,
    );
    assert_eq!(run.exits(0).paths("changes"), ["src/a.txt"]);
    assert_eq!(run.json()["verdict"], "unverified");
    for text in [
        run.out,
        world.read("out/report.md"),
        world.read("out/left-out.patch"),
    ] {
        assert_text(&text, &sources, &caches);
        assert_text(&text, &[], &["`by-gate.js`", "private"]);
    }
}

#[test]
fn a_new_file_in_a_folder_that_an_earlier_step_made_is_the_commands() {
    for earlier in [
        "mkdir gen; echo old > gen/old",
        "mkdir gen; seq 9 > gen/old; rm docs/d.md",
        "mkdir gen; mv docs/d.md gen",
        "mkdir gen; cp src/b.txt gen/old; rm src/b.txt",
    ] {
        let world = World::new(FILES);
        world.sh(earlier);
        let run = execute(&world, "", "echo new > gen/new");
        assert_eq!(run.exits(0).paths("changes"), ["gen/new"], "{earlier}");
        assert_eq!(run.json()["warnings"], serde_json::json!([]));
    }
}

#[test]
fn left_out_edits_come_back_after_ctrl_c() {
    let world = World::new(FILES);
    world.sh(&format!("{EDIT}; echo mine >> docs/d.md"));
    let gate = "! grep mine docs/d.md && echo waiting && sleep 600";
    let mut child = world.spawn(&format!(
        "execute --out ../out --leave-out docs/ --gate '{gate}'"
    ));
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "| waiting"));
    world.sh(&format!("kill -INT {}", child.id()));
    assert!(lines.count() > 0 && !child.wait().unwrap().success());
    assert_eq!(world.read("repo/docs/d.md"), "d\nmine\n");
}

#[test]
fn a_gate_fails_with_any_part_of_its_pipe() {
    for gate in ["false | tee /dev/null", "false\ntrue"] {
        let run = execute(&World::new(FILES), &format!("--gate '{gate}'"), EDIT);
        assert_eq!(run.exits(1).json()["verdict"], "gate-failed");
    }
}

#[test]
fn a_gate_that_is_only_cd_stops_the_run_before_the_command() {
    let world = World::new(FILES);
    let run = execute(&world, "--gate 'cd src' --gate true", "touch ../ran");
    run.exits(2).says("`cd src`").says("its own shell");
    assert!(!world.has("ran"));
}

#[test]
fn a_gate_that_changes_the_fix_has_not_verified_it() {
    for (gate, changed) in [
        ("echo x >> src/a.txt", Some("src/a.txt")),
        (
            "echo x >> src/b.txt; git commit -qam gate",
            Some("src/b.txt"),
        ),
        ("rm src/new", Some("src/new")),
        ("git checkout base docs", Some("docs/d.md")),
        ("touch src/a.txt coverage.xml; echo x >> earlier.log", None),
    ] {
        let world = World::new(FILES);
        world.sh("touch earlier.log");
        let script = format!("{EDIT}; echo new > src/new; rm docs/d.md");
        let run = execute(&world, &format!("--gate '{gate}'"), &script);
        let verdict = if changed.is_some() {
            "unverified"
        } else {
            "passed"
        };
        assert_eq!(run.exits(0).json()["verdict"], verdict, "{gate}");
        if let Some(path) = changed {
            let note = format!("gate changed `{path}`");
            assert_text(&world.read("out/report.md"), &[&note], &[]);
        }
    }
}
