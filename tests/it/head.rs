//! What `execute` makes of a command that moves `HEAD`, or leaves work elsewhere in the repository.

use crate::support::forge::{Forge, UPSTREAM};
use crate::support::world::{EDIT, FILES};
use crate::support::{Run, World};

/// `feature` has two commits that `main` lacks, and `main` has one that `feature` lacks.
fn diverged() -> World {
    World::new(&format!(
        "{FILES}; git add -A; git commit -qm start; git branch feature
         echo theirs > src/theirs; echo theirs >> src/b.txt; git add -A; git commit -qm theirs
         git checkout -q feature; echo first > src/first; git add -A; git commit -qm 'feat: first'
         echo second >> src/a.txt; echo second > src/second"
    ))
}

fn execute(world: &World, flags: &str, script: &str) -> Run {
    world.write("command.sh", script);
    world.run(&format!(
        "patchgate execute --out ../out --format json {flags} -- bash -e ../command.sh"
    ))
}

#[track_caller]
fn assert_withheld(world: &World, run: &Run, cause: &str) {
    run.exits(1).says(cause);
    assert!(world.has("out/withheld.patch") && !world.has("out/fix.patch"));
}

#[test]
fn work_on_another_commit_than_the_base_is_withheld() {
    for (script, cause) in [
        ("git checkout -qb fix main", "now stands on"),
        ("git rebase -q main", "now stands on"),
        ("git reset -q --hard main", "now stands on"),
        ("git merge -q --squash main", "would flatten that merge"),
        (
            "git pull -q --no-rebase --no-commit . main; git reset -q",
            "would flatten that merge",
        ),
        (
            "git rebase -q main; git reset -q --soft base",
            "would flatten that merge",
        ),
        (
            "git commit -q --amend -m other; git reset -q --hard HEAD~",
            "would undo that commit",
        ),
        (
            "git checkout -qb fix main; git reset -q --soft base",
            "would undo that commit",
        ),
        (
            "git reset -q --hard HEAD~2; git reset -q base",
            "would undo that commit",
        ),
        ("git checkout -q main~", "would undo that commit"),
        ("git reset -q --hard HEAD~", "would undo that commit"),
        (
            "git reset -q HEAD~; git checkout -q .",
            "would undo that commit",
        ),
        (
            "git reset -q --soft HEAD~; git stash -q",
            "would undo that commit",
        ),
        (
            "git rebase -q --onto HEAD~2 HEAD~",
            "would undo that commit",
        ),
        (
            "git switch -q --orphan none; mkdir src; seq 40 > src/a.txt",
            "cannot be followed",
        ),
        (
            "git checkout -qb fix main; git commit -q --allow-empty -m x; git checkout -q feature; git merge -q --no-edit fix",
            "now stands on",
        ),
    ] {
        for ending in ["", "git add -A; git commit -qm 'fix: x'"] {
            let world = diverged();
            let run = execute(&world, "", &format!("{script}; {EDIT}; {ending}"));
            let is_committed_orphan = script.contains("orphan") && !ending.is_empty();
            assert_withheld(
                &world,
                &run,
                if is_committed_orphan {
                    "would undo"
                } else {
                    cause
                },
            );
        }
    }
}

#[test]
fn a_hard_reset_is_seen_also_when_the_fix_edits_the_only_file_that_it_lost() {
    let world = World::new(&format!(
        "{FILES}; git add -A; git commit -qm start; echo pr >> src/a.txt"
    ));
    let run = execute(&world, "", &format!("git reset -q --hard HEAD~; {EDIT}"));
    assert_withheld(&world, &run, "would undo that commit");
}

#[test]
fn rewriting_commits_with_the_files_in_place_stays_a_fix() {
    let commit = "git commit -qam 'fix: own'";
    for (script, subject) in [
        (
            format!("{EDIT}; git commit -qa --amend --no-edit"),
            "chore: apply automated fix",
        ),
        (
            format!("git reset -q --soft HEAD~2; {EDIT}; {commit}"),
            "fix: own",
        ),
        (
            format!("git merge -q --no-commit main; git merge --abort; {EDIT}; {commit}"),
            "fix: own",
        ),
        (
            format!("git reset -q HEAD~; {EDIT}"),
            "chore: apply automated fix",
        ),
        (
            format!("{EDIT}; git reset -q --soft main; {commit}"),
            "fix: own",
        ),
        (
            format!("git checkout -q main; git checkout -q feature; {EDIT}; {commit}"),
            "fix: own",
        ),
        (
            format!(
                "git checkout -qb side; {EDIT}; {commit}; git checkout -q feature; git merge -q --no-ff --no-edit side"
            ),
            "chore: apply automated fix",
        ),
        (
            format!("{EDIT}; git commit -qa --fixup HEAD~; git rebase -qi --autosquash HEAD~3"),
            "chore: apply automated fix",
        ),
        (
            format!(
                "{EDIT}; git add -A; git reset -q $(git commit-tree -p HEAD -m 'fix: own' $(git write-tree))"
            ),
            "fix: own",
        ),
        (
            format!(
                "git worktree add -qb w ../w; (cd ../w; {EDIT}; {commit}); git merge -q w; git worktree remove ../w; git branch -qd w"
            ),
            "fix: own",
        ),
    ] {
        let run = execute(&diverged(), "", &script);
        assert_eq!(run.exits(0).paths("changes"), ["src/a.txt"], "{script}");
        assert_eq!(run.json()["subject"], subject, "{script}");
        assert_eq!(run.json()["warnings"], serde_json::json!([]), "{script}");
    }
}

#[test]
fn an_amend_may_undo_and_a_soft_reset_may_rewrite_what_the_commit_did() {
    for script in [
        "git rm -q src/second; git commit -q --amend --no-edit",
        "git reset -q --soft HEAD~; echo better > src/second",
        "git reset -q --soft HEAD~; rm src/second; git commit -qam 'fix: without it'",
        "git reset -q --soft main; echo better > src/second",
    ] {
        assert_eq!(
            execute(&diverged(), "", script).exits(0).paths("changes"),
            ["src/second"]
        );
    }
}

#[test]
fn a_shallow_checkout_tells_an_amend_from_a_branch_off_main() {
    let shallow = || {
        let world = diverged();
        world.sh(
            "cd ..; mv repo origin; git clone -q --depth 1 -b feature file://$ROOT/origin repo",
        );
        world
    };
    let amend = format!("{EDIT}; git commit -qa --amend -m 'fix: own'");
    assert_eq!(
        execute(&shallow(), "", &amend).exits(0).paths("changes"),
        ["src/a.txt"]
    );
    let failed_pull = format!("git pull -q --no-rebase origin main || true; {EDIT}");
    execute(&shallow(), "", &failed_pull).exits(0);
    let world = shallow();
    let back =
        "git fetch -q origin main; git checkout -q FETCH_HEAD; git reset -q --soft $PATCHGATE_BASE";
    assert_withheld(&world, &execute(&world, "", back), "would undo");
    for fetch in ["", "--depth 1", "--unshallow"] {
        let world = shallow();
        let script =
            format!("git fetch -q {fetch} origin main; git checkout -qb fix FETCH_HEAD; {EDIT}");
        assert_withheld(&world, &execute(&world, "", &script), "now stands on");
    }
}

#[test]
fn the_repair_is_told_how_to_put_head_right_and_must_put_the_files_right_too() {
    let astray = format!("git checkout -qb fix main; {EDIT}; git commit -qam 'fix: own'");
    let world = diverged();
    // The repair runs the very command that the feedback gives it.
    let repair = "--repair '$(grep -o \"git checkout --detach [0-9a-f]*\" $PATCHGATE_FEEDBACK) && git cherry-pick fix'";
    let run = execute(&world, repair, &astray);
    assert_eq!(
        run.exits(0).never_says("left work").paths("changes"),
        ["src/a.txt"]
    );

    let world = diverged();
    let run = execute(
        &world,
        "--repair 'git reset -q --soft $PATCHGATE_BASE'",
        &astray,
    );
    assert_withheld(&world, &run, "would undo that commit");
}

#[test]
fn an_unmerged_index_is_withheld_until_it_is_resolved() {
    let clash = "echo a > docs/d.md; git stash -q; echo b > docs/d.md; git commit -qam 'fix: b'; git stash pop || true";
    let world = diverged();
    assert_withheld(
        &world,
        &execute(&world, "", clash),
        "`docs/d.md` is still in conflict",
    );
    let repair = "--repair 'grep -q \"git add\" $PATCHGATE_FEEDBACK && echo c > docs/d.md && git add docs && git stash drop'";
    assert_eq!(
        execute(&diverged(), repair, clash)
            .exits(0)
            .paths("changes"),
        ["docs/d.md"]
    );
}

#[test]
fn a_newer_main_than_planned_is_withheld() {
    for merge in [
        "git merge -q --no-edit origin/main",
        "git merge -q --no-commit origin/main",
        "git merge -q --no-edit $PATCHGATE_MERGE; git merge -q --no-commit origin/main",
        "git rebase -q origin/main",
    ] {
        let forge = Forge::with_pull("");
        forge
            .world
            .push_other(UPSTREAM, "main", "echo 1 > src/planned");
        forge.plan("--pr 1 --merge");
        forge
            .world
            .push_other(UPSTREAM, "main", "echo 2 > src/newer");
        forge.execute(merge).exits(1).says("git merge");
        forge.publish("").is("no-patch");
    }
}

#[test]
fn work_in_a_stash_a_side_branch_or_another_work_tree_is_named() {
    for (script, place) in [
        (format!("{EDIT}; git stash -q"), "the stash"),
        ("touch new; git stash -qu".into(), "the stash"),
        (
            format!("git checkout -q --detach; {EDIT}; git commit -qam x; git checkout -q feature"),
            "the commit ",
        ),
        (
            format!("git checkout -qb side; {EDIT}; git commit -qam x; git checkout -q feature"),
            "the branch `side`",
        ),
        (
            format!("git worktree add -q --detach ../w; cd ../w; {EDIT}"),
            "the work tree `",
        ),
        (
            format!("git worktree add -q --detach ../w; cd ../w; {EDIT}; git commit -qam x"),
            "the work tree `",
        ),
    ] {
        let world = diverged();
        execute(&world, "", &script)
            .exits(1)
            .says(&format!("left work in {place}"));
        assert!(world.read("out/report.md").contains("left work in"));
        execute(
            &world,
            "",
            "git branch empty; git worktree add -q --detach ../clean",
        )
        .never_says("left work");
    }
}

#[test]
fn the_message_is_not_that_of_an_undone_attempt() {
    let wrong = "echo wrong >> docs/d.md; git commit -qam 'fix: wrong'";
    let right = format!("{EDIT}; git commit -qam 'fix: right'");
    for script in [
        format!("{wrong}; git revert --no-edit HEAD; {right}"),
        format!("{wrong}; git reset -q --hard HEAD~; {right}"),
        format!("{wrong}; git checkout -q base docs; echo right >> docs/d.md; {right}"),
        format!("{wrong}; {right}; git checkout -q base docs"),
        format!("git commit -q --allow-empty -m 'chore: start'; {right}; {wrong}"),
    ] {
        assert_eq!(
            execute(&diverged(), "", &script).json()["subject"],
            "fix: right",
            "{script}"
        );
    }
    let attempt = "echo wrong >> docs/d.md; echo 'fix: wrong' > $PATCHGATE_MESSAGE";
    for (repair, subject) in [
        ("git checkout -q docs", "fix: right"),
        (
            "git checkout -q docs; echo right >> docs/d.md",
            "fix: right",
        ),
        ("true", "fix: wrong"),
    ] {
        let world = diverged();
        world.write("repair.sh", format!("{repair}; {right}"));
        let flags = "--gate 'grep -q twenty src/a.txt' --repair 'sh ../repair.sh'";
        assert_eq!(
            execute(&world, flags, attempt).exits(0).json()["subject"],
            subject
        );
    }
}

#[test]
fn work_that_did_reach_the_files_is_not_called_left() {
    let gate = "--gate 'touch by-gate; git stash -qu; test -e ../fixed' --repair 'touch ../fixed'";
    for (flags, script) in [
        (
            "",
            format!("{EDIT}; touch new; git stash -qu; git stash apply -q; echo more >> src/a.txt"),
        ),
        (
            "",
            format!("git checkout -q --orphan alone; {EDIT}; git commit -qam 'fix: x'"),
        ),
        (gate, EDIT.into()),
    ] {
        execute(&diverged(), flags, &script)
            .exits(0)
            .never_says("left work");
    }
}

#[test]
fn a_planned_merge_that_git_has_forgotten_still_counts() {
    for (script, subject) in [
        (
            "git merge -q --no-commit main; git stash -q; git stash pop -q",
            "chore: apply automated fix",
        ),
        (
            "git merge -q --no-edit main; git reset -q --soft HEAD~; git commit -qm 'fix: flat'",
            "fix: flat",
        ),
        (
            "git merge -q --no-commit main; git commit -qm 'fix: merge main'",
            "fix: merge main",
        ),
    ] {
        let run = execute(&diverged(), "--merge main", script);
        assert_eq!(run.is("approved").paths("changes"), [""; 0], "{script}");
        assert_eq!(run.json()["subject"], subject);
    }
    let world = diverged();
    let aborted = format!("git merge -q --no-commit main; git merge --abort; {EDIT}");
    assert_withheld(
        &world,
        &execute(&world, "--merge main", &aborted),
        "did not merge",
    );
}
