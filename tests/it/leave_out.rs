//! `execute --leave-out` and `--on-refused leave-out`.

use crate::support::forge::{Forge, UPSTREAM};
use crate::support::world::{EDIT, FILES};
use crate::support::{World, assert_text, token};

const LEAVE_OUT: &str = "--on-refused leave-out";

fn planned() -> Forge {
    let forge = Forge::with_pull("");
    forge.plan("--pr 1");
    forge
}

#[test]
fn refused_files_go_before_the_gates_and_are_named_and_kept() {
    let forge = planned();
    let script = format!(
        r"{EDIT}; echo x > src/yarn.lock; rm docs/d.md; printf 'a\0' > src/blob; mkdir src/aux; echo y > src/aux/f"
    );
    let gate = "--gate 'test -e docs/d.md -a ! -e src/yarn.lock -a ! -e src/blob && grep -q twenty src/a.txt'";
    forge
        .execute_with(&format!("{LEAVE_OUT} {gate}"), &script)
        .exits(0);
    assert!(forge.world.has("repo/src/yarn.lock") && !forge.world.has("repo/docs/d.md"));
    assert_eq!(
        forge.publish("").is("published").paths("changes"),
        ["src/a.txt"]
    );
    assert_text(
        &forge.comment(),
        &[
            "`src/yarn.lock` is left out",
            "`docs/d.md` is left out",
            "src/blob",
            "src/aux/f",
        ],
        &[],
    );

    let whole = forge.world.sh("git add -A; git write-tree");
    let reapplied = "git fetch -q; git reset -q --hard origin/feature; git apply --index ../out/left-out.patch; git write-tree";
    assert_eq!(forge.world.sh(reapplied), whole);
}

#[test]
fn one_large_file_does_not_cost_the_rest_of_what_was_left_out() {
    let world = World::new(FILES);
    world.sh("seq 2000000 > docs/large; echo small > docs/small");
    let run = world.run("patchgate execute --out ../out --leave-out docs/");
    run.exits(0).says("not in left-out.patch: `docs/large`");
    assert_text(&world.read("out/left-out.patch"), &["+small"], &["large"]);
}

#[test]
fn nothing_is_left_out_by_a_policy_that_lacks_the_profile() {
    let world = World::new(FILES);
    world.sh("echo x > yarn.lock");
    world.sh(&format!(
        "patchgate execute --out ../out --profile newer {LEAVE_OUT}"
    ));
    assert_text(&world.read("out/fix.patch"), &["yarn.lock"], &[]);
}

#[test]
fn a_rename_is_never_split() {
    for (flags, rename) in [
        (LEAVE_OUT, "git mv src/b.txt docs/b.txt"),
        ("--leave-out src/b.txt", "git mv src/b.txt src/c.txt"),
        ("--leave-out src/c.txt", "git mv src/b.txt src/c.txt"),
    ] {
        let forge = planned();
        forge
            .execute_with(flags, &format!("{EDIT}; {rename}"))
            .exits(0);
        assert_eq!(
            forge.publish("").is("published").paths("changes"),
            ["src/a.txt"]
        );
    }
}

#[test]
fn what_is_wrong_with_the_content_or_the_size_stays_refused() {
    let forge = planned();
    forge.execute_with(
        LEAVE_OUT,
        r"seq 500 > src/long; printf '\xe2\x80\xae' > src/bidi",
    );
    forge.publish("").refused("growth hidden-text");
}

#[test]
fn a_glob_needs_no_plan_and_a_credential_is_kept_nowhere() {
    let (world, secret) = (World::new(FILES), token(9));
    world.sh(&format!("echo {secret} > a.log; echo plain > docs/b.log"));
    let run = world.run("patchgate execute --out ../out --leave-out '**/*.log'");
    run.exits(0).says("no-change").says("`a.log` is left out");
    assert_text(&world.read("out/left-out.patch"), &["+plain"], &[&secret]);
}

#[test]
fn in_a_merge_round_a_file_goes_back_to_the_merge() {
    let forge = Forge::with_pull("");
    forge
        .world
        .push_other(UPSTREAM, "main", "echo main >> docs/d.md");
    forge.plan("--pr 1 --merge");
    let script = format!("git merge -q $PATCHGATE_MERGE; {EDIT}; echo own >> docs/d.md");
    forge
        .execute_with(
            &format!("{LEAVE_OUT} --gate '! grep own docs/d.md'"),
            &script,
        )
        .exits(0);
    forge.publish("").is("published");
    assert_eq!(forge.upstream("show feature:docs/d.md"), "d\nmain");
}

#[test]
fn a_repair_works_on_the_whole_and_its_result_is_trimmed_again() {
    let forge = planned();
    let flags =
        format!("{LEAVE_OUT} --gate 'test -e src/ok' --repair 'test -e docs/new && touch src/ok'");
    forge
        .execute_with(&flags, &format!("{EDIT}; echo new > docs/new"))
        .exits(0);
    assert_eq!(
        forge.publish("").is("published").paths("changes"),
        ["src/a.txt", "src/ok"]
    );
}
