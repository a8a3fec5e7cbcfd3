//! `plan --new-pr`: one pull request that later runs refresh.

use serde_json::json;

use crate::support::forge::{Forge, UPSTREAM};
use crate::support::http::{Reply, Request};
use crate::support::world::FILES;
use crate::support::{Run, assert_text};

const NEW_PR: &str = "--new-pr --branch bot/weekly";

fn refresh(forge: &Forge, text: &str) -> Run {
    forge.plan(&format!(
        "{NEW_PR} --title Weekly --label deps --reviewer ann --draft"
    ));
    forge.execute(&format!(
        "echo {text} > docs/d.md; echo Now {text}. > $PATCHGATE_REPORT"
    ));
    forge.publish("")
}

fn opened() -> Forge {
    let forge = Forge::new(FILES);
    refresh(&forge, "one").is("published");
    forge
}

fn tip(forge: &Forge) -> String {
    forge.upstream("rev-parse bot/weekly")
}

#[test]
fn a_later_run_replaces_the_commit_in_the_same_pull_request() {
    let forge = opened();
    let pull = forge.api().pulls[0].clone();
    assert_eq!(
        json!([pull["title"], pull["draft"], forge.api().labels[0]]),
        json!(["Weekly", true, ["deps"]])
    );
    assert_text(pull["body"].as_str().unwrap(), &["Now one."], &["Closes"]);

    let main = forge.world.push_other(UPSTREAM, "main", "echo x > x");
    refresh(&forge, "two").is("published");
    forge.publish("").is("already-published");
    assert_eq!(forge.upstream("rev-parse bot/weekly^"), main);
    let api = forge.api().clone();
    assert_eq!(
        (api.pulls.len(), api.reviewers.len(), api.comments.len()),
        (1, 1, 1)
    );
    assert_text(api.pulls[0]["body"].as_str().unwrap(), &["Now two."], &[]);
}

#[test]
fn an_equal_tree_pushes_nothing_even_on_another_base() {
    let forge = opened();
    let before = tip(&forge);
    forge.world.push_other(UPSTREAM, "main", "");
    refresh(&forge, "one").is("already-published");
    assert_eq!(tip(&forge), before);
}

#[test]
fn a_commit_that_somebody_added_or_amended_is_never_replaced() {
    for touch in [
        "git commit -q --allow-empty -m mine",
        "echo x > x; git add x; git commit -q --amend --no-edit",
        "git commit -q --amend --no-edit",
    ] {
        let forge = opened();
        forge.plan(NEW_PR);
        forge.execute("echo two > docs/d.md");
        forge.world.sh(&format!(
            "git checkout -qf origin/bot/weekly; {touch}; git push -qf origin HEAD:bot/weekly"
        ));
        let theirs = tip(&forge);
        forge
            .publish("")
            .is("stale")
            .says("somebody else has pushed");
        forge
            .try_plan(&format!("{NEW_PR} --comment update"))
            .is("stale");
        assert_text(
            &forge.comment(),
            &["somebody else has pushed", "delete the branch"],
            &[],
        );
        assert_eq!(tip(&forge), theirs);

        forge.upstream("branch -D bot/weekly");
        forge.api().pulls[0]["state"] = "closed".into();
        refresh(&forge, "two").is("published");
        assert_eq!(forge.api().pulls.len(), 2);
    }
}

#[test]
fn nor_is_one_that_arrives_during_the_push_or_that_a_forged_plan_names() {
    let forge = opened();
    let ours = tip(&forge);
    forge.plan(NEW_PR);
    forge.execute("echo two > docs/d.md");
    let theirs = forge.world.push_other(UPSTREAM, "bot/weekly", "echo x > x");
    let plan = forge.world.read("plan.json");
    forge.world.write("plan.json", plan.replace(&ours, &theirs));
    forge.publish("").is("stale");

    forge.world.write("plan.json", plan);
    forge.upstream(&format!("update-ref refs/heads/bot/weekly {ours}"));
    let mut race = forge.world.shell(&format!(
        "git -C ../{UPSTREAM} update-ref refs/heads/bot/weekly {theirs}"
    ));
    forge.hub.once(Request::is_push, move |request, real| {
        race.output().unwrap();
        real(request)
    });
    forge.publish("").is("stale");
    assert_eq!(
        (
            tip(&forge),
            forge.upstream("rev-parse refs/patchgate/bot%2Fweekly")
        ),
        (theirs, ours)
    );
}

#[test]
fn a_rerun_of_an_old_run_does_not_undo_a_newer_one() {
    let forge = opened();
    forge
        .world
        .sh("cp -r ../out ../old; cp ../plan.json ../old.json");
    refresh(&forge, "two").is("published");
    forge
        .world
        .run("patchgate publish ../old --plan ../old.json --format json")
        .is("stale");
}

#[test]
fn a_crash_after_the_push_wedges_nothing() {
    let forge = Forge::new(FILES);
    forge.hub.once(
        |request| request.method == "POST" && request.path.ends_with("/pulls"),
        |_, _| Reply::new(403, "{}"),
    );
    refresh(&forge, "one").is("failed");
    forge.world.push_other(UPSTREAM, "main", "echo x > x");
    refresh(&forge, "two").is("published");
    assert_eq!(forge.api().pulls.len(), 1);
}

#[test]
fn a_change_that_is_no_longer_needed_is_told_and_one_that_was_closed_stays_closed() {
    let forge = opened();
    forge.api().pulls[0]["state"] = "closed".into();
    refresh(&forge, "one").is("already-published");
    assert_eq!(forge.api().pulls.len(), 1);

    forge.api().pulls[0]["state"] = "open".into();
    forge
        .world
        .push_other(UPSTREAM, "main", "echo one > docs/d.md");
    refresh(&forge, "one").is("no-change");
    assert_text(&forge.comment(), &["no longer needed"], &[]);
}

fn close(forge: &Forge, is_merged: bool) {
    let head = tip(forge);
    let mut api = forge.api();
    let now = api.tick();
    let pull = api.pulls.last_mut().unwrap();
    pull["state"] = "closed".into();
    pull["head"]["sha"] = head.into();
    pull["merged_at"] = is_merged.then_some(now).into();
}

#[test]
fn it_goes_on_once_a_branch_that_a_person_touched_is_merged() {
    for (merge, is_merged_there, outcome) in [
        (
            "git merge -q --no-ff --no-edit FETCH_HEAD",
            false,
            "published",
        ),
        (
            "git merge -q --squash FETCH_HEAD; git commit -qm all",
            true,
            "published",
        ),
        ("true", false, "stale"),
    ] {
        let forge = opened();
        forge.world.push_other(UPSTREAM, "bot/weekly", "echo x > x");
        close(&forge, is_merged_there);
        forge.world.sh(&format!(
            "git checkout -qf main; git fetch -q origin bot/weekly; {merge}; git push -q origin main"
        ));
        if outcome == "stale" {
            forge.try_plan(NEW_PR).is("stale");
        } else {
            refresh(&forge, "two").is(outcome);
            assert_eq!(forge.api().pulls.len(), 2);
        }
    }
}

#[test]
fn what_was_pushed_after_the_merge_is_not_replaced() {
    let forge = opened();
    close(&forge, true);
    forge.world.push_other(UPSTREAM, "bot/weekly", "echo x > x");
    forge.try_plan(NEW_PR).is("stale");
}

#[test]
fn it_goes_on_after_our_own_formatter_unless_that_followed_a_person() {
    let forge = opened();
    forge.round("echo tidy >> docs/d.md").is("published");
    refresh(&forge, "two").is("published");

    forge
        .world
        .push_other(UPSTREAM, "bot/weekly", "echo x > docs/x");
    forge.round("echo tidy >> docs/d.md").is("published");
    forge.try_plan(NEW_PR).is("stale");
}

#[test]
fn it_follows_a_rewritten_base() {
    let forge = opened();
    forge
        .world
        .sh("git checkout -qf main; git commit -q --amend -m rewritten; git push -qf origin main");
    refresh(&forge, "one").is("published");
    assert_eq!(
        forge.upstream("rev-parse bot/weekly^"),
        forge.upstream("rev-parse main")
    );
}

#[test]
fn labels_and_reviewers_are_set_once() {
    let forge = Forge::new(FILES);
    forge.hub.once(
        |request| request.path.ends_with("/labels"),
        |_, _| Reply::new(403, "{}"),
    );
    refresh(&forge, "one").is("published");
    assert_eq!(forge.api().labels.len(), 0);
    for _ in 0..2 {
        forge.publish("").is("already-published");
    }
    refresh(&forge, "two").is("published");
    assert_eq!(forge.api().labels.len(), 1);
    assert_text(&forge.api().pulls[0].to_string(), &[], &["opening"]);
}

#[test]
fn a_rerun_does_not_bring_back_one_that_was_closed() {
    let forge = opened();
    close(&forge, false);
    forge.upstream("branch -D bot/weekly");
    forge.publish("").refused("target").says("was closed");
    assert_eq!(forge.upstream("for-each-ref refs/heads/bot"), "");
    refresh(&forge, "two").is("published");
}

#[test]
fn it_needs_a_branch_of_its_own() {
    let forge = Forge::with_pull("");
    forge.try_plan("--new-pr").exits(2).says("--branch");
    for taken in ["main", "feature"] {
        let run = forge.try_plan(&format!("--new-pr --branch {taken}"));
        run.exits(2).says("Choose another name");
    }
    assert!(forge.api().comments.is_empty());
}

#[test]
fn github_can_sign_it() {
    let forge = opened();
    forge.plan(&format!("{NEW_PR} --sign github"));
    forge.execute("echo two > docs/d.md");
    forge.publish("").is("published");
    assert!(
        forge
            .upstream("cat-file commit bot/weekly")
            .contains("gpgsig")
    );
    refresh(&forge, "three").is("published");
}
