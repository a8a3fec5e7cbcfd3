//! From an issue to a pull request.

use serde_json::json;

use crate::support::forge::{Forge, UPSTREAM};
use crate::support::http::Reply;
use crate::support::world::{EDIT, FILES};

fn prepared(flags: &str) -> Forge {
    let forge = Forge::new(FILES);
    forge.plan(&format!("--issue 7 {flags}"));
    let script = format!(
        "{EDIT}; printf 'fix: spell it\\n\\nFixes #7' > $PATCHGATE_MESSAGE; echo 'Closes #8, @octocat' > $PATCHGATE_REPORT"
    );
    forge.execute(&script).exits(0);
    forge
}

#[test]
fn one_branch_from_the_pinned_base_and_one_pull_request() {
    let forge = prepared("--draft --label bot --reviewer ann --reviewer org/core");
    let base = forge.upstream("rev-parse main");
    forge
        .world
        .push_other(UPSTREAM, "main", "echo later > later");
    forge.publish("--dry-run").is("approved");
    assert!(forge.api().pulls.is_empty() && forge.api().comments.is_empty());

    assert_eq!(
        forge.publish("").is("published").json()["pull_request"]["number"],
        1
    );
    assert_eq!(forge.upstream("rev-parse autofix/issue-7^"), base);
    let api = forge.api().clone();
    let (pull, body) = (&api.pulls[0], api.pulls[0]["body"].as_str().unwrap());
    assert_eq!(
        (&pull["title"], &pull["draft"]),
        (&json!("fix: spell it"), &json!(true))
    );
    assert!(
        body.contains("\nCloses #7\n") && body.contains("Closes `#8`, `@octocat`"),
        "{body}"
    );
    assert_eq!(
        (&api.labels[0], &api.reviewers[0]),
        (
            &json!(["bot"]),
            &json!({ "reviewers": ["ann"], "team_reviewers": ["core"] })
        )
    );

    forge.publish("").is("already-published");
    forge.api().pulls[0]["state"] = "closed".into();
    forge.publish("").is("already-published");
    assert!(forge.api().pulls.len() == 1 && forge.comment().contains("The fix is in #1."));
}

#[test]
fn a_rerun_finishes_what_a_failure_left() {
    let forge = prepared("--branch 'bot/{number}'");
    let refusal =
        r#"{"message":"GitHub Actions is not permitted to create or approve pull requests."}"#;
    forge.hub.once(
        |request| request.method == "POST" && request.path.ends_with("/pulls"),
        move |_, _| Reply::new(403, refusal),
    );
    let failed = forge
        .publish("")
        .is("failed")
        .says("Allow GitHub Actions to create")
        .json();
    assert_eq!(failed["commit"], forge.upstream("rev-parse bot/7"));
    assert!(forge.comment().contains("but a later step failed"));
    forge.publish("").is("already-published");

    // The list lags, so only the 422 shows that the pull request exists.
    forge.hub.once(
        |request| request.path.ends_with("/pulls"),
        |_, _| Reply::new(200, "[]"),
    );
    assert_eq!(
        forge.publish("").is("already-published").json()["pull_request"]["number"],
        1
    );
    assert_eq!(forge.api().pulls.len(), 1);
}

#[test]
fn a_closed_issue_is_refused_and_a_branch_is_never_overwritten() {
    let forge = prepared("");
    forge.api().issue_state = "closed";
    forge.try_plan("--issue 7").refused("target");
    forge
        .publish("")
        .refused("target")
        .says("issue #7 is closed");
    forge.api().issue_state = "open";
    forge.publish("").is("published");
    let theirs = forge
        .world
        .push_other(UPSTREAM, "autofix/issue-7", "echo mine > mine");
    forge.publish("").is("already-published");
    forge.execute("echo other > src/other");
    forge.publish("--on-moved replay").is("stale");
    forge.try_plan("--issue 7").is("stale");
    assert_eq!(forge.upstream("rev-parse autofix/issue-7"), theirs);
}

#[test]
fn our_own_pull_request_keeps_the_policys_allowlist() {
    let forge = prepared("");
    forge.publish("").is("published");
    forge.round("echo x >> docs/d.md").is("published");
    forge.plan("--pr 1 --allow src/");
    forge.execute("echo y >> docs/d.md").exits(0);
    forge.publish("").refused("footprint");
}
