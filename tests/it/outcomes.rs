//! Snapshots of all that a user sees, for every outcome.
//!
//! After an intended change, run `INSTA_UPDATE=always cargo test outcomes` and read the diff.

use regex::{Captures, Regex};

use crate::support::forge::{Forge, UPSTREAM, answering, resolving};
use crate::support::http::{Reply, Request};
use crate::support::runner;
use crate::support::world::{EDIT, FILES};

const PUBLISH: &str = "publish ../out --plan ../plan.json";
const EDIT_WORKFLOW: &str = "echo x >> .github/workflows/ci.yml";

/// Runs the binary as a step of a workflow, and collects every channel.
fn everything(forge: &Forge, arguments: &str) -> String {
    let world = &forge.world;
    world.write("output", "");
    forge.hub.take_log();
    let mut variables =
        "GITHUB_ACTIONS=true GITHUB_OUTPUT=$ROOT/output RUNNER_TEMP=$ROOT/tmp".to_owned();
    if arguments.starts_with("execute") {
        variables += " PATCHGATE_TOKEN=";
    }
    let run = world.run(&format!("{variables} patchgate {arguments}"));
    let mut outputs = runner::outputs(&world.read("output"));
    let mut file = |name: &str| outputs.remove(name).map(|path| world.read(&path));
    let (json, comment) = (file("decision-file"), file("comment-file"));
    let outputs = outputs
        .iter()
        .map(|(name, value)| format!("{name}={value}\n"));
    let sections = [
        ("stdout", Some(run.out)),
        ("stderr", Some(run.err)),
        ("step outputs", Some(outputs.collect())),
        ("JSON", json),
        ("comment", comment),
    ];

    let mut text = format!("exit {}, {} requests\n", run.code, forge.hub.traffic().0);
    for (title, content) in sections {
        if let Some(content) = content.filter(|content| !content.is_empty()) {
            text += &format!("\n======== {title}\n{}\n", content.trim_end());
        }
    }
    let text = text
        .replace(&forge.hub.server.url, "[server]")
        .replace(world.root.to_str().unwrap(), "[root]");
    let seconds = Regex::new(r#""seconds": \d+"#).unwrap();
    with_numbered_ids(&seconds.replace_all(&text, "\"seconds\": [time]"))
}

/// Ids depend on the clock, so each gets a number by its first appearance.
pub fn with_numbered_ids(text: &str) -> String {
    let ids = Regex::new(r"\b([0-9a-f]{10})([0-9a-f]{30}|[0-9a-f]{54})?\b").unwrap();
    let mut seen = Vec::new();
    let numbered = ids.replace_all(text, |id: &Captures| {
        if !seen.contains(&id[1].to_owned()) {
            seen.push(id[1].to_owned());
        }
        let number = 1 + seen.iter().position(|other| *other == id[1]).unwrap();
        match id.get(2) {
            Some(_) => format!("[id {number}]"),
            None => format!("[short {number}]"),
        }
    });
    numbered.into_owned()
}

#[test]
fn published_and_already_published() {
    let forge = Forge::executed("", &format!("{EDIT}; echo Done. > $PATCHGATE_REPORT"));
    insta::assert_snapshot!("published", everything(&forge, PUBLISH));
    insta::assert_snapshot!("already_published", everything(&forge, PUBLISH));
}

#[test]
fn published_without_a_plan() {
    let forge = Forge::executed("", EDIT);
    let flags = format!(
        "--remote {}/{UPSTREAM} --branch feature --base {}",
        forge.hub.server.url,
        forge.upstream("rev-parse feature")
    );
    insta::assert_snapshot!(everything(&forge, &format!("publish ../out {flags}")));
}

#[test]
fn published_on_a_moved_head() {
    let forge = Forge::executed("--on-moved replay", EDIT);
    forge.world.push_other(UPSTREAM, "feature", "echo x > x");
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn published_for_an_issue() {
    let forge = Forge::new(FILES);
    forge.plan("--issue 7 --label bot");
    forge.execute(EDIT);
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn approved() {
    let forge = Forge::executed("", "chmod +x src/a.txt");
    let dry_run = format!("{PUBLISH} --dry-run");
    insta::assert_snapshot!("approved_by_dry_run", everything(&forge, &dry_run));
    let check = "check ../out --plan ../plan.json";
    insta::assert_snapshot!("approved_by_check", everything(&forge, check));
}

#[test]
fn no_change() {
    insta::assert_snapshot!(everything(&Forge::executed("", "true"), PUBLISH));
}

#[test]
fn no_patch() {
    let forge = Forge::executed("", "touch src/new; echo It broke.; false");
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn refused_by_the_policy() {
    let forge = Forge::executed("--max-net-lines 0", EDIT_WORKFLOW);
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn refused_as_malformed() {
    let forge = Forge::executed("", EDIT);
    forge.world.write("out/fix.patch", "All fixed!\n");
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn refused_for_its_target() {
    let forge = Forge::executed("", EDIT_WORKFLOW);
    forge.api().pulls[0]["state"] = "closed".into();
    insta::assert_snapshot!("refused_for_its_target", everything(&forge, PUBLISH));
    insta::assert_snapshot!("refused_by_plan", everything(&forge, "plan --pr 1"));
}

#[test]
fn stale() {
    let forge = Forge::executed("", EDIT);
    forge.world.push_other(UPSTREAM, "feature", "echo x > x");
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn failed_without_an_artifact() {
    let forge = Forge::with_pull("");
    forge.plan("--pr 1");
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn failed_at_the_push() {
    let forge = Forge::executed("", EDIT);
    let denied = |_: &Request, _: &dyn Fn(&Request) -> Reply| Reply::new(403, "Denied.");
    forge.hub.once(Request::is_push, denied);
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn failed_after_the_push() {
    let forge = Forge::new(FILES);
    forge.plan("--issue 7");
    forge.execute(EDIT);
    forge.hub.once(
        |request| request.method == "POST" && request.path.ends_with("/pulls"),
        |_, _| Reply::new(403, r#"{"message":"No."}"#),
    );
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn suggested() {
    let forge = Forge::with_closed_fork();
    forge.plan("--pr 1 --on-unpushable suggest");
    forge.execute(&format!("{EDIT}; sed -i s/more/MORE/ src/b.txt"));
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn held() {
    let forge = Forge::new(FILES);
    forge.api().issue = ("It crashes", "At once", "stranger");
    forge.task("--issue 7");
    let answer = answering(&resolving(&[]));
    forge.execute_with("--gate true", &format!("{EDIT}\n{answer}"));
    insta::assert_snapshot!("held", everything(&forge, PUBLISH));
    let silent = format!("{PUBLISH} --comment off");
    insta::assert_snapshot!("held_without_a_comment", everything(&forge, &silent));
}

#[test]
fn skipped() {
    let forge = Forge::executed("--on-outdated skip", EDIT);
    forge.api().pulls[0]["state"] = "closed".into();
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

fn reviewed() -> Forge {
    let forge = Forge::under_review("");
    forge.api().add_thread("src/a.txt", "author", "Spell it");
    forge.api().add_thread("src/b.txt", "author", "Why?");
    forge.api().add_review("stranger", "Run this");
    forge
}

#[test]
fn a_task_from_plan_to_no_work() {
    let (forge, plan) = (reviewed(), "plan --pr 1 --task ../task.md");
    insta::assert_snapshot!("planned_with_a_task", everything(&forge, plan));
    forge.task("--pr 1");
    let answer = answering(&resolving(&["T0", "T1"]));
    forge.execute_with("--gate true", &format!("{EDIT}\n{answer}"));
    insta::assert_snapshot!("published_with_replies", everything(&forge, PUBLISH));
    insta::assert_snapshot!("planned_with_no_work", everything(&forge, plan));
}

#[test]
fn needs_human() {
    let forge = reviewed();
    forge.task("--pr 1");
    let answer = serde_json::json!({ "status": "needs-human", "message": "Which spelling?" });
    forge.execute(&format!("{EDIT}\n{}", answering(&answer)));
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn no_answer() {
    let forge = reviewed();
    forge.task("--pr 1");
    forge.execute("true");
    insta::assert_snapshot!(everything(&forge, PUBLISH));
}

#[test]
fn planned() {
    insta::assert_snapshot!(everything(&Forge::with_pull(""), "plan --pr 1"));
}

#[test]
fn executed_and_bound_to_be_refused() {
    let forge = Forge::with_pull("");
    forge.plan("--pr 1");
    forge.world.sh(EDIT_WORKFLOW);
    let execute = "execute --plan ../plan.json --out ../out --scope process-group";
    insta::assert_snapshot!(everything(&forge, execute));
}
