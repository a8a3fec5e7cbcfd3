//! Tables over `decide` and `admit`.

use patchgate_core::error::{Error, Failure};
use patchgate_core::finding::Cause;
use patchgate_core::git::TRAILER;
use patchgate_core::plan::OnMoved;
use patchgate_round::decide::{self, Decision};
use patchgate_round::effects::Effect;
use patchgate_round::observed::{Access, Found, Place};
use patchgate_round::run::Ending;
use patchgate_round::trigger::Trigger;
use serde_json::{Value, json};

use crate::scene::{STRANGER, Scene, WRITER, pull};

fn by(sender: &str, mut event: Value) -> Value {
    event["sender"] = json!({ "login": sender });
    event
}

fn ending<T>(
    scene: &Scene,
    result: Result<T, Error>,
    of_plan: impl Fn(T) -> &'static str,
) -> &'static str {
    match result {
        Ok(decision) => of_plan(decision),
        Err(Error::Usage(_)) => "usage",
        Err(Error::Stop(stop)) => Ending::stopped(stop, None, &scene.request.delivery)
            .outcome()
            .name(),
    }
}

#[test]
fn only_a_writers_act_on_the_pull_request_chooses_its_description() {
    for (name, action, sender, actor, is_heard) in [
        ("pull_request_target", "labeled", WRITER, None, true),
        ("pull_request_target", "opened", STRANGER, None, false),
        ("pull_request_review", "submitted", WRITER, None, true),
        ("workflow_dispatch", "", WRITER, None, true),
        ("workflow_dispatch", "", "github-actions[bot]", None, false),
        (
            "workflow_dispatch",
            "",
            "github-actions[bot]",
            Some(WRITER),
            true,
        ),
        ("push", "", WRITER, None, false),
        ("push", "", WRITER, Some(WRITER), false),
        ("status", "", WRITER, None, false),
        ("schedule", "", WRITER, Some(WRITER), false),
        ("", "labeled", WRITER, None, false),
    ] {
        let mut scene = Scene::of_pull("owner/demo");
        scene.say(WRITER, "Rename it");
        scene.request.actor = actor.map(Into::into);
        let about = pull("owner/demo", scene.observed.tip.unwrap());
        let event = by(sender, json!({ "action": action, "pull_request": about }));
        let task = scene.decide(name, &event).ok().unwrap().task.unwrap();
        assert_eq!(
            task.markdown.contains("Their words"),
            is_heard,
            "{name} {sender} {actor:?}"
        );
    }
}

#[test]
fn an_act_on_a_fork_means_the_head_that_was_seen() {
    for (name, action) in [
        ("pull_request_target", "labeled"),
        ("pull_request_review", "submitted"),
    ] {
        for (from, on_moved, expected) in [
            ("guest/demo", OnMoved::Stale, "stale"),
            ("guest/demo", OnMoved::Replay, "seen"),
            ("owner/demo", OnMoved::Stale, "later"),
        ] {
            let mut scene = Scene::of_pull(from);
            let seen = scene.observed.tip.unwrap();
            scene.observed.tip = Some(scene.repository.commit(&[seen], "later", &[("x", "x")]));
            scene.request.delivery.on_moved = on_moved;
            let event = by(
                WRITER,
                json!({ "action": action, "pull_request": pull(from, seen) }),
            );
            let result = scene.decide(name, &event);
            let which = |made: Decision| {
                if made.plan.base == seen {
                    "seen"
                } else {
                    "later"
                }
            };
            assert_eq!(ending(&scene, result, which), expected, "{name} {from}");
        }
    }
}

#[test]
fn an_orphan_gets_its_pull_request_only_if_the_rules_pass_it() {
    let trailer = format!("\n\n{TRAILER}{}", "0".repeat(64));
    for (subject, trailer, path, expected) in [
        ("fix: it", trailer.as_str(), "src/a.txt", "opened"),
        ("fix: it", "", "src/a.txt", "stale"),
        ("fix: it", &trailer, ".github/workflows/new.yml", "stale"),
        ("fix: it [skip ci]", &trailer, "src/a.txt", "stale"),
    ] {
        let mut scene = Scene::of_issue(WRITER);
        scene.request.delivery.skips_outdated = true;
        let repository = &mut scene.repository;
        let message = format!("{subject}{trailer}");
        scene.observed.tip =
            Some(repository.commit(&[repository.base], &message, &[(path, "x\n")]));
        let result = scene.decide("workflow_dispatch", &by(WRITER, json!({})));
        let effect = |made: Decision| match made.effects.first() {
            Some(Effect::OpenPull(_)) if !made.plan.task.unwrap().has_work => "opened",
            _ => "other",
        };
        assert_eq!(ending(&scene, result, effect), expected, "{subject} {path}");
    }
}

#[test]
fn a_plan_is_admitted_only_if_its_fix_can_reach_somebody() {
    // The state, edits by maintainers, whether the push is denied, whether suggesting and skipping
    // are asked for, and whether there is a comment token.
    for (state, takes_edits, is_denied, is_lenient, has_comment_token, expected) in [
        ("open", true, false, false, false, "admitted"),
        ("closed", true, true, false, true, "refused"),
        ("closed", true, true, true, true, "skipped"),
        ("open", false, false, false, true, "refused"),
        ("open", false, false, true, true, "admitted"),
        ("open", true, true, false, true, "failed"),
        ("open", true, true, true, true, "admitted"),
        ("open", true, true, true, false, "failed"),
    ] {
        let mut scene = Scene::of_pull("guest/demo");
        scene.request.delivery.may_suggest = is_lenient;
        scene.request.delivery.skips_outdated = is_lenient;
        let mut about = pull("guest/demo", scene.repository.base);
        about["state"] = state.into();
        about["maintainer_can_modify"] = takes_edits.into();
        let denial = Failure::new("", "").because(Cause::Denied);
        let found = Found {
            place: Place::Pull(serde_json::from_value(about).unwrap()),
            access: Access {
                push: if is_denied {
                    Err(denial.into())
                } else {
                    Ok(())
                },
                has_comment_token,
            },
            is_by_a_stranger: false,
        };
        let result = decide::admit(&scene.request, &Trigger::Terminal, &found);
        let case = (state, takes_edits, is_denied, is_lenient, has_comment_token);
        assert_eq!(
            ending(&scene, result, |()| "admitted"),
            expected,
            "{case:?}"
        );
    }
}
