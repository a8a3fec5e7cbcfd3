//! A patch that passes the rules, and still waits for a writer.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::forge::{Forge, UPSTREAM, answering, resolving};
use crate::support::http::Reply;
use crate::support::world::{EDIT, FILES};
use crate::support::{assert_text, job_token, runner, token};

const ALWAYS: &str = "commit.hold = 'always'";

/// Issue 7 is by `author`.
fn with_issue(author: &'static str, policy: &str) -> Forge {
    let forge = Forge::new(&format!(
        "{FILES}\ncat > .github/patchgate.toml <<'END'\n{policy}\nEND"
    ));
    forge.api().issue = ("It crashes", "At once", author);
    forge
}

/// A stranger's issue, and the artifact that `script` leads to.
fn executed(script: &str) -> Forge {
    let forge = with_issue("stranger", "");
    forge.task("--issue 7").unwrap();
    forge.execute(script).exits(0);
    forge
}

/// Asserts that no ref moves and no pull request is opened. Gives the digest.
#[track_caller]
fn hold(forge: &Forge, flags: &str) -> String {
    let state = || (forge.upstream("for-each-ref"), forge.api().pulls.len());
    let before = state();
    let decision = forge.publish(flags).is("held").json();
    assert_eq!(state(), before);
    assert_eq!(decision["commit"], Value::Null);
    decision["patch_sha256"].as_str().unwrap().to_owned()
}

fn approve(forge: &Forge, subject: &str, digest: &str) {
    forge.plan(&format!("{subject} --actor author --approve {digest}"));
}

/// A writer's event on issue 7: the label, or else this comment.
fn event(forge: &Forge, comment: Option<&str>) -> Value {
    let mut api = forge.api();
    let mut event = json!({
        "action": "labeled", "sender": { "login": "author" },
        "issue": { "number": 7, "title": "It crashes", "user": { "login": api.issue.2 } },
    });
    event["issue"]["updated_at"] = api.tick().into();
    if let Some(body) = comment {
        event["action"] = "created".into();
        event["comment"] = api.add_comment("7", "author", &body.into());
    }
    event
}

#[test]
fn the_issues_author_and_the_policy_decide() {
    let profiles = "[profile.open]\ncommit.hold = 'never'\n[profile.shut]\ncommit.hold = 'always'";
    let trust = "feedback.trust = ['Triage[bot]']";
    let deleted = "";
    for (author, policy, flags, outcome) in [
        ("stranger", "", "", "held"),
        ("nobody", "", "", "held"),
        (deleted, "", "", "held"),
        ("other[bot]", trust, "", "held"),
        ("triage[bot]", trust, "", "published"),
        ("author", "", "", "published"),
        ("author", ALWAYS, "", "held"),
        ("stranger", "commit.hold = 'never'", "", "published"),
        ("stranger", profiles, "", "held"),
        ("stranger", profiles, "--profile open", "published"),
        ("author", profiles, "--profile shut", "held"),
    ] {
        let forge = with_issue(author, policy);
        forge.plan(&format!("--issue 7 {flags}"));
        forge.execute(EDIT);
        let seen = forge.publish("").json();
        assert_eq!(seen["outcome"], outcome, "{author} {policy} {flags}");
    }
}

#[test]
fn a_writer_who_starts_the_run_has_not_read_the_code() {
    let mut forge = with_issue("stranger", "");
    let dispatch = json!({ "inputs": { "issue": "7" }, "sender": { "login": "author" } });
    let starts = [
        ("workflow_dispatch", dispatch, "--issue 7"),
        ("issues", event(&forge, None), ""),
        ("issue_comment", event(&forge, Some("/fix")), ""),
    ];
    for (name, event, flags) in starts {
        forge.set_event(name, &event);
        forge.task(&format!("--actor author {flags}")).unwrap();
        forge.execute(EDIT);
        hold(&forge, "");
    }
}

#[test]
fn an_author_who_cannot_be_looked_up_stops_the_plan() {
    let forge = with_issue("author", "");
    forge.hub.once(
        |request| request.path.ends_with("/permission"),
        |_, _| Reply::new(403, "{}"),
    );
    forge.try_plan("--issue 7").is("failed");
}

#[test]
fn a_wrong_value_is_named() {
    let forge = with_issue("author", "commit.hold = 'outside_issue'");
    let run = forge.try_plan("--issue 7");
    run.exits(2).says("Did you mean `outside-issue`?");
}

#[test]
fn it_is_pinned_in_the_plan() {
    let forge = executed(EDIT);
    forge.api().issue.2 = "author";
    let never = "echo \"commit.hold = 'never'\" > .github/patchgate.toml";
    forge.world.push_other(UPSTREAM, "main", never);
    hold(&forge, "");
}

#[test]
fn an_approval_publishes_it_once_and_a_rerun_does_not_hold_it_again() {
    let mut forge = executed(EDIT);
    let base = forge.upstream("rev-parse main");
    let held_plan = forge.world.read("plan.json");
    // Newer workflows would have a patch replayed that is not held.
    let workflow = "echo x > .github/workflows/other.yml";
    forge.world.push_other(UPSTREAM, "main", workflow);
    let line = format!("/fix approve {}", hold(&forge, ""));
    hold(&forge, "");
    assert_text(
        &forge.status(),
        &["ready for review", "\n-20\n+twenty\n", &line],
        &["refused", "all the same", "was cut", "❌", "✅"],
    );

    forge.set_event("issue_comment", &event(&forge, Some(&line)));
    forge.try_plan("--actor stranger").refused("target");
    forge.plan("--actor author");
    forge.publish("").is("published");
    forge.publish("").is("already-published");
    forge.world.write("plan.json", held_plan);
    forge.publish("").is("already-published");
    assert_text(&forge.status(), &["The fix is in #1."], &["/fix approve"]);
    assert_eq!(forge.upstream("rev-parse autofix/issue-7^"), base);
    assert_eq!(forge.api().pulls.len(), 1);
}

#[test]
fn a_second_attempt_is_held_again_and_a_round_on_the_pull_request_is_not() {
    let forge = executed(EDIT);
    let first = hold(&forge, "");
    approve(&forge, "--issue 7", &first);
    forge.publish("").is("published");
    forge.round("echo more >> src/a.txt").is("published");

    forge.api().pulls[0]["state"] = "closed".into();
    forge.plan("--issue 7");
    forge.execute("echo other > src/other");
    let second = hold(&forge, "");
    approve(&forge, "--issue 7", &first);
    forge.publish("").refused("approval");
    approve(&forge, "--issue 7", &second);
    let decision = forge.publish("").is("published").json();
    assert_eq!(decision["branch"], "autofix/issue-7-2");
}

#[test]
fn only_a_patch_that_would_be_pushed_is_held() {
    let forge = with_issue("stranger", "");
    forge.plan("--issue 7");
    forge.execute("true");
    forge.publish("").is("no-change");
    forge.execute("echo x > yarn.lock");
    let refused = forge.publish("").refused("protected-path").json();
    assert_eq!(refused["held"], Value::Null);

    // One approval lifts both the finding and the hold.
    let digest = refused["patch_sha256"].as_str().unwrap();
    approve(&forge, "--issue 7", digest);
    forge.publish("").is("published");
}

#[test]
fn a_dry_run_says_held_and_what_only_judges_passes_it() {
    let forge = with_issue("stranger", ALWAYS);
    forge.plan("--issue 7");
    forge.execute(EDIT).exits(0).never_says("refused");
    hold(&forge, "--dry-run");
    assert!(forge.api().comments.is_empty());
    let run = |command: &str| {
        forge
            .world
            .run(&format!("patchgate {command} --format json"))
    };
    run("check ../out --plan ../plan.json").is("approved");
    forge
        .world
        .sh("git reset -q --hard; git checkout -q main; echo x > src/x
         git add -A; git commit -qm 'fix: add x'");
    let counts = run("backtest -n 1").exits(0).json();
    assert_eq!([&counts["approved"], &counts["refused"]], [1, 0]);
}

#[test]
fn its_feedback_is_neither_answered_nor_dealt_with_and_starts_no_other_round() {
    let forge = Forge::under_review(&format!("{ALWAYS}\nfeedback.max-failures = 1"));
    forge.api().add_thread("src/a.txt", "author", "Spell it");
    forge.api().add_review("author", "Needs work");
    forge.task("--pr 1").unwrap();
    forge.execute(&format!("{EDIT}\n{}", answering(&resolving(&["T0"]))));
    hold(&forge, "");
    assert!(forge.api().replies()[0].is_empty());
    assert_eq!(forge.api().resolved(), [false]);
    let scan = forge.try_plan("--pr 1 --task ../task.md");
    assert_eq!(
        scan.says("waits for approval").json()["task"]["has_work"],
        false
    );

    forge.api().add_comment("1", "author", &"And more".into());
    let present = ["Spell it", "Needs work", "And more", "ready for review"];
    assert_text(&forge.task("--pr 1").unwrap(), &present, &["/fix approve"]);
    forge.execute(&format!("{EDIT}\n{}", answering(&resolving(&["T0"]))));
    approve(&forge, "--pr 1", &hold(&forge, ""));
    forge.publish("").is("published");
    assert_eq!(forge.api().resolved(), [true]);
    forge
        .try_plan("--pr 1 --task ../task.md")
        .says("Nothing is new");
}

#[test]
fn it_is_not_suggested_before_it_is_approved() {
    let forge = Forge::with_closed_fork();
    forge.world.write("policy.toml", ALWAYS);
    let subject = "--pr 1 --on-unpushable suggest --policy ../policy.toml";
    forge.plan(subject);
    forge.execute("sed -i s/more/MORE/ src/b.txt");
    let digest = hold(&forge, "");
    assert!(forge.api().posted_reviews.is_empty());
    approve(&forge, subject, &digest);
    forge.publish("").is("suggested");
}

#[test]
fn it_is_never_replayed_onto_a_head_that_the_approver_did_not_see() {
    let forge = Forge::with_pull(ALWAYS);
    let subject = "--pr 1 --on-moved replay";
    let held_plan = forge.plan(subject);
    forge.execute(EDIT);
    approve(&forge, subject, &hold(&forge, ""));
    let theirs = forge.world.push_other(UPSTREAM, "feature", "echo x > x");
    forge.publish("").is("stale");
    forge.world.write("plan.json", held_plan.to_string());
    forge.publish("").is("stale");
    assert_text(&forge.status(), &[], &["/fix approve", "replay"]);
    assert_eq!(forge.upstream("rev-parse feature"), theirs);
}

#[test]
fn a_standing_pull_request_is_neither_opened_nor_refreshed() {
    let forge = with_issue("author", "[profile.shut]\ncommit.hold = 'always'");
    let prepare = |flags: &str, script: &str| {
        forge.plan(&format!("--new-pr --branch bot/weekly {flags}"));
        forge.execute(script);
    };
    prepare("--profile shut", EDIT);
    hold(&forge, "");
    forge.publish("").says("No comment can approve it");
    prepare("", EDIT);
    forge.publish("").is("published");
    prepare("--profile shut", "echo two > docs/d.md");
    hold(&forge, "");
    let present = ["\n+two\n", "No comment can approve it", "git am"];
    assert_text(&forge.status(), &present, &["/fix approve"]);
}

#[test]
fn without_a_plan_only_always_holds() {
    let forge = Forge::executed("", EDIT);
    let base = forge.upstream("rev-parse feature");
    let publish = |flags: &str| {
        forge.world.run(&format!(
            "patchgate publish ../out --remote ../{UPSTREAM} --branch feature --base {base} \
             --format json {flags}"
        ))
    };
    forge.world.write("policy.toml", ALWAYS);
    let held = publish("--policy ../policy.toml");
    held.is("held").says("apply it by hand");
    assert_eq!(forge.upstream("rev-parse feature"), base);
    publish("").is("published");
}

#[test]
fn without_a_comment_the_flag_approves_it() {
    let forge = with_issue("stranger", "");
    forge.plan("--issue 7");
    forge.execute(EDIT);
    let digest = hold(&forge, "--comment off");
    assert!(forge.api().comments.is_empty());
    let run = forge.publish("--comment off");
    run.says(&format!("--approve {digest}"));
    run.never_says("/fix approve");
    approve(&forge, "--issue 7", &digest);
    forge.publish("").is("published");
}

#[test]
fn a_comment_is_owed_even_where_only_problems_get_one() {
    let forge = with_issue("stranger", "");
    forge.plan("--issue 7");
    forge.execute(EDIT);
    forge.hub.once(
        |request| request.method == "POST" && request.path.ends_with("/comments"),
        |_, _| Reply::new(403, "{}"),
    );
    let failed = forge.publish("--comment problems");
    failed
        .is("failed")
        .says("the status comment was not posted");
    let digest = hold(&forge, "--comment problems");
    assert_text(&forge.status(), &[&format!("/fix approve {digest}")], &[]);
}

#[test]
fn a_diff_that_is_cut_or_masked_says_so_beside_the_line() {
    let secret = token(8);
    let long = "seq -f %0200g 300 > src/long; seq 30000 > $PATCHGATE_REPORT";
    for script in [
        long,
        r"printf 'caf\xe9\n' > src/latin",
        &format!("echo {secret} > src/key"),
    ] {
        let forge = with_issue("stranger", "secrets.allow = ['src/key']");
        forge.plan("--issue 7");
        forge.execute(script).exits(0);
        hold(&forge, "");
        let status = forge.status();
        let (_, after_the_line) = status.split_once("/fix approve").unwrap();
        assert_text(after_the_line, &["was cut", "gh run download 77"], &[]);
        assert_text(&status, &[], &[&secret]);
    }
}

/// Runs the Action's script with the template's tokens. Gives the step's outputs.
fn action(forge: &Forge, inputs: &str) -> BTreeMap<String, String> {
    forge.world.write("output", "");
    let run = forge.world.run(&format!(
        "export PGATE_BINARY=$PATCHGATE PGATE_TOKEN=$PATCHGATE_TOKEN PGATE_COMMENT_TOKEN={}
         export PGATE_TASK_FOLDER=$ROOT GITHUB_OUTPUT=$ROOT/output; unset PATCHGATE_TOKEN
         {inputs} bash {}/action/run.sh",
        job_token(),
        env!("CARGO_MANIFEST_DIR"),
    ));
    run.exits(0);
    runner::outputs(&forge.world.read("output"))
}

#[test]
fn the_action_takes_the_approval_on_an_issue_with_the_policy_of_init() {
    let mut forge = Forge::new(&format!("{FILES}\npatchgate init issue-autofix"));
    forge.api().issue = ("It crashes", "At once", "stranger");
    let plan = |forge: &Forge| {
        let inputs = "PGATE_COMMAND=plan PGATE_ACTOR=author PGATE_PROFILE=issue-autofix \
            PGATE_TASK=true PGATE_COMMENT=update";
        let outputs = action(forge, inputs);
        forge.world.write("plan.json", &outputs["plan"]);
        outputs
    };
    let publish = "PGATE_COMMAND=publish PGATE_PLAN=$(cat ../plan.json) PGATE_ARTIFACT=../out";

    forge.set_event("issues", &event(&forge, None));
    assert_eq!(plan(&forge)["has-work"], "true");
    forge.execute(EDIT).exits(0);
    let held = action(&forge, publish);
    assert_eq!([&held["outcome"], &held["reported"]], ["held", "true"]);

    let status = forge.status();
    let line = status.lines().find(|line| line.starts_with("/fix approve"));
    forge.set_event("issue_comment", &event(&forge, line));
    forge.world.set("GITHUB_RUN_ID", "78");
    let planned = plan(&forge);
    assert_eq!([&planned["has-work"], &planned["run-id"]], ["false", "77"]);
    assert_eq!(
        line.unwrap(),
        format!("/fix approve {}", planned["approved"])
    );
    let published = action(&forge, &format!("{publish} PGATE_RUN_ID=77"));
    assert_eq!(
        [&published["outcome"], &published["pr-number"]],
        ["published", "1"]
    );
}
