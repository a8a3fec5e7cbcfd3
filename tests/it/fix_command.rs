//! `/fix`, and the head that its author saw.

use crate::support::assert_text;
use crate::support::forge::{Forge, UPSTREAM};

const TASK: &str = "--task ../task.md";

#[test]
fn the_words_after_it_are_the_request() {
    let mut forge = Forge::under_review("");
    forge.comment_event("author", "/Fix\r\nspell twenty");
    let present = ["## Request 1 by author\n\n```text\nspell twenty\n```"];
    assert_text(&forge.task("").unwrap(), &present, &["/Fix"]);
}

#[test]
fn a_longer_word_a_stranger_or_nothing_to_do_starts_nothing() {
    let mut forge = Forge::under_review("");
    forge.comment_event("author", "/fix");
    assert_eq!(forge.task(""), None);
    assert_text(
        &forge.status(),
        &["Nothing is new", "write it after `/fix`"],
        &[],
    );

    forge.api().add_review("author", "Needs work");
    forge.comment_event("stranger", "/fix it");
    assert_eq!(forge.task(""), None);
    assert_eq!(forge.task("--actor stranger"), None);

    forge.comment_event("author", "/fixtures are wrong");
    assert_eq!(forge.task(""), None);
    assert_eq!(forge.api().comments.len(), 4);
}

#[test]
fn a_commit_after_it_pins_the_head() {
    let mut forge = Forge::under_review("");
    let seen = forge.upstream("rev-parse feature");
    for id in [&seen[..], &seen[..20].to_uppercase()] {
        forge.comment_event("author", &format!("/fix {id} please"));
        assert_eq!(forge.plan(TASK)["base"], seen);
    }
    let tip = forge.world.push_other(UPSTREAM, "feature", "echo x > x");
    for id in [&seen[..20], &seen[..]] {
        forge.comment_event("author", &format!("/fix {id} please"));
        forge
            .try_plan(TASK)
            .is("stale")
            .says(&format!("/fix {tip}"));
    }
    assert_eq!(
        forge.plan(&format!("{TASK} --on-moved replay"))["base"],
        seen
    );
}

#[test]
fn a_request_for_another_head_is_not_carried_out_later() {
    let forge = Forge::under_review("");
    let request = format!("/fix {} delete it", forge.upstream("rev-parse feature"));
    forge.api().add_comment("1", "author", &request.into());
    forge.world.push_other(UPSTREAM, "feature", "echo x > x");
    assert_eq!(forge.task("--pr 1"), None);
}

#[test]
fn a_fork_that_was_pushed_to_since_is_refused_with_advice() {
    let mut forge = Forge::with_fork();
    let note_push = |forge: &Forge| {
        let mut api = forge.api();
        api.pulls[0]["head"]["repo"]["pushed_at"] = api.tick().into();
    };
    note_push(&forge);
    forge.comment_event("author", "/fix it");
    forge.task("").unwrap();

    // First the API lags behind the push, and then it has caught up.
    let tip = forge
        .world
        .push_other("contrib/demo.git", "main", "echo x > x");
    let advice = format!("/fix {tip}");
    forge.try_plan(TASK).refused("target").says(&advice);
    forge.comment_event("author", &format!("/fix {} it", &tip[..20]));
    forge.api().pulls[0]["head"]["sha"] = tip.clone().into();
    note_push(&forge);
    forge.try_plan(TASK).refused("target").says(&advice);
    assert_text(&forge.status(), &[&advice], &["working"]);

    forge.comment_event("author", &format!("{advice} it"));
    note_push(&forge);
    assert_eq!(forge.plan(TASK)["base"], tip);
}
