//! A second attempt at an issue.

use crate::support::forge::{Forge, UPSTREAM};
use crate::support::http::Reply;
use crate::support::world::{EDIT, FILES};
use crate::support::{assert_text, runner};

fn attempted() -> Forge {
    let forge = Forge::new(FILES);
    forge.task("--issue 7").unwrap();
    forge.execute(EDIT);
    forge
}

#[test]
fn with_its_pull_request_open_there_is_no_work_but_a_link() {
    let forge = attempted();
    forge.publish("").is("published");
    forge.api().add_comment("7", "author", &"Once more".into());
    forge.world.push_other(UPSTREAM, "main", "echo x > x");
    forge
        .world
        .sh("GITHUB_OUTPUT=../output patchgate plan --issue 7 --task ../task.md");
    let outputs = runner::outputs(&forge.world.read("output"));
    assert_eq!(
        [&outputs["has-work"], &outputs["pr-number"]],
        ["false", "1"]
    );
    assert_text(
        &forge.status(),
        &["has a pull request", " The fix is in #1."],
        &["working"],
    );
}

#[test]
fn after_a_closed_one_it_gets_a_fresh_branch_and_learns_why() {
    let forge = attempted();
    forge.publish("").is("published");
    let first = forge.upstream("rev-parse autofix/issue-7");
    for number in [1, 2] {
        let mut api = forge.api();
        api.add_comment(
            &number.to_string(),
            "author",
            &format!("Wrong layer {number}").into(),
        );
        api.add_comment(&number.to_string(), "stranger", &"EVIL".into());
        api.add_thread("src/a.txt", "author", "Not here");
        api.pulls[number - 1]["state"] = "closed".into();
        api.pulls[number - 1]["closed_at"] = api.tick().into();
        drop(api);

        let present = [
            &format!("#{number} was closed"),
            &format!("Wrong layer {number}"),
            "Wrong layer 1",
            "Not here",
        ];
        assert_text(&forge.task("--issue 7").unwrap(), &present, &["EVIL"]);
        forge.execute(&format!("echo {number} > src/other"));
        assert_eq!(
            forge.publish("").is("published").json()["branch"],
            format!("autofix/issue-7-{}", number + 1)
        );
    }
    assert_eq!(
        (
            forge.api().pulls.len(),
            forge.upstream("rev-parse autofix/issue-7")
        ),
        (3, first)
    );
}

#[test]
fn a_branch_without_its_pull_request_gets_it_after_main_has_moved() {
    let forge = attempted();
    forge.hub.once(
        |request| request.method == "POST" && request.path.ends_with("/pulls"),
        |_, _| Reply::new(403, "{}"),
    );
    forge.publish("").is("failed");
    forge.world.push_other(UPSTREAM, "main", "echo x > x");
    for _ in 0..2 {
        assert_eq!(forge.task("--issue 7 --label bot"), None);
    }
    let api = forge.api().clone();
    assert_eq!((api.pulls.len(), api.labels.len()), (1, 1));
    assert_text(
        &api.pulls[0].to_string(),
        &["autofix/issue-7", "Closes #7"],
        &[],
    );
}

#[test]
fn a_rerun_does_not_bring_back_an_attempt_that_was_closed() {
    let forge = attempted();
    forge.publish("").is("published");
    let later = forge
        .world
        .push_other(UPSTREAM, "autofix/issue-7", "echo x > x");
    forge.api().pulls[0]["head"]["sha"] = later.into();
    forge.api().pulls[0]["state"] = "closed".into();
    forge.publish("").is("already-published");
    forge.upstream("branch -D autofix/issue-7");
    forge.publish("").refused("target");
    assert_eq!(forge.upstream("for-each-ref refs/heads/autofix"), "");
    assert_eq!(forge.api().pulls.len(), 1);
    assert_eq!(forge.statuses().len(), 1);
}

#[test]
fn somebody_elses_branch_of_that_name_gets_none() {
    let forge = Forge::new(FILES);
    for _ in 0..2 {
        forge.world.sh(
            "git commit -q --allow-empty -m a; git push -q origin HEAD:refs/heads/autofix/issue-7",
        );
        forge.try_plan("--issue 7 --task ../task.md").is("stale");
    }
    assert!(forge.api().pulls.is_empty());
}

#[test]
fn without_drafts_an_ordinary_one_is_opened() {
    let forge = Forge::new(FILES);
    forge.api().has_no_drafts = true;
    forge.plan("--issue 7 --draft");
    forge.execute(EDIT);
    forge.publish("").is("published");
    assert_eq!(forge.api().pulls[0]["draft"], false);
    assert_text(&forge.comment(), &["drafts are not offered"], &[]);
}
