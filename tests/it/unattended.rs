//! Rounds that start without a comment of their own, and the verdict of the checks on our commit.

use serde_json::{Value, json};

use crate::support::api::repo;
use crate::support::assert_text;
use crate::support::forge::{Forge, UPSTREAM, answering, resolving};

const WORKFLOW: &str = ".github/workflows/fix.yml";
const PASSED: &str = "The checks passed";
const FAILED: &str = "The checks failed";

/// Pull request 1, under a workflow that the end of `CI` wakes.
struct Tended {
    forge: Forge,
    runs: u64,
}

impl Tended {
    fn new(policy: &str) -> Self {
        Self::on(Forge::under_review(policy))
    }

    fn on(mut forge: Forge) -> Self {
        forge.world.sh(&format!(
            "git clone -q ../{UPSTREAM} ../trunk; cd ../trunk; mkdir -p .github/workflows
             echo 'on: {{workflow_run: {{workflows: [CI, C\\+\\+]}}}}' > {WORKFLOW}
             git add -A; git commit -qm workflow; git push -q"
        ));
        let reference = format!("owner/demo/{WORKFLOW}@refs/heads/main");
        forge.world.set("GITHUB_WORKFLOW_REF", &reference);
        forge
            .world
            .set("PATCHGATE_COMMENT_TOKEN", &crate::support::job_token());
        Self { forge, runs: 100 }
    }

    /// After a writer's `/fix auto`, which found nothing to do.
    fn agreed(policy: &str) -> Self {
        let mut pull = Self::new(policy);
        assert_eq!(pull.say("author", "/fix auto"), None);
        pull
    }

    fn plan(&mut self, flags: &str) -> Option<String> {
        self.runs += 1;
        let run = self.runs.to_string();
        self.forge.world.set("GITHUB_RUN_ID", &run);
        self.forge.task(flags)
    }

    fn say(&mut self, author: &str, comment: &str) -> Option<String> {
        self.forge.comment_event(author, comment);
        self.plan(&format!("--actor {author}"))
    }

    fn head(&self) -> Value {
        self.forge.api().pulls[0]["head"].clone()
    }

    fn set_run(&mut self, event: &str, title: &str, head: &Value) {
        let run = json!({
            "id": 9, "event": event, "display_title": title, "head_sha": head["sha"],
            "head_branch": head["ref"], "head_repository": repo(head["repo"]["full_name"].as_str().unwrap()),
        });
        let event = json!({ "action": "completed", "workflow_run": run });
        self.forge.set_event("workflow_run", &event);
    }

    fn ci_ends(&mut self, event: &str) -> Option<String> {
        self.set_run(event, "Add more", &self.head());
        self.plan("")
    }

    fn review_is_passed_on(&mut self) -> Option<String> {
        self.set_run("pull_request_review", "1", &self.head());
        self.plan("")
    }

    fn check(&self, name: &str, conclusion: &str) {
        self.forge.api().add_check(name, conclusion);
    }

    /// A check that is still running, in a workflow of this name.
    fn running(&self, name: &str, workflow: &str) {
        let mut api = self.forge.api();
        let check = api.add_check(name, "");
        check["conclusion"] = Value::Null;
        check["completed_at"] = Value::Null;
        check["check_suite"]["id"] = 6.into();
        let run = json!({ "id": 60, "workflow_id": 600, "check_suite_id": 6, "name": workflow });
        api.feedback.workflow_runs.push(run);
    }

    /// The agent's fix is pushed, and the new head has no checks yet.
    fn fix(&self) {
        let answer = answering(&resolving(&[]));
        self.forge
            .execute(&format!("{answer}\necho more >> src/a.txt"));
        self.forge.publish("").is("published");
        let head = self.forge.upstream("rev-parse feature");
        let mut api = self.forge.api();
        api.pulls[0]["head"]["sha"] = head.into();
        api.feedback.check_runs.clear();
    }

    fn writes(&self) -> Vec<String> {
        let log = self.forge.hub.take_log().into_iter();
        let changes = log
            .filter(|(request, _)| request.method != "GET" && request.path.starts_with("/api/v3/"));
        changes.map(|(request, _)| request.path).collect()
    }
}

#[test]
fn red_ci_and_a_review_start_nothing_without_consent() {
    let mut pull = Tended::new("");
    pull.check("test", "failure");
    pull.forge.api().add_review("author", "Rename it.");
    assert_eq!(pull.ci_ends("pull_request"), None);
    assert_eq!(pull.review_is_passed_on(), None);
    assert_eq!(pull.writes(), [""; 0]);
}

#[test]
fn consent_lasts_from_auto_until_stop() {
    let mut pull = Tended::agreed("");
    assert_text(&pull.forge.status(), &["until `/fix stop`"], &[]);
    pull.check("test", "failure");
    assert_text(&pull.ci_ends("pull_request").unwrap(), &["test"], &[]);
    pull.fix();
    pull.forge.api().add_review("author", "Rename it.");
    assert_text(&pull.review_is_passed_on().unwrap(), &["Rename it."], &[]);
    pull.fix();

    assert_eq!(pull.say("author", "/fix stop"), None);
    pull.say("author", "/fix once more").unwrap();
    pull.fix();
    pull.check("test", "failure");
    assert_eq!(pull.ci_ends("pull_request"), None);
}

#[test]
fn ci_that_runs_on_push_starts_a_round_too() {
    let mut pull = Tended::agreed("");
    pull.check("test", "failure");
    assert!(pull.ci_ends("push").is_some());
}

#[test]
fn the_policy_can_agree_for_every_pull_request_and_a_writer_can_still_stop_one() {
    let mut pull = Tended::new("feedback.auto = 'always'");
    pull.check("test", "failure");
    assert!(pull.ci_ends("pull_request").is_some());
    pull.fix();
    pull.say("author", "/fix stop");
    pull.check("test", "failure");
    assert_eq!(pull.ci_ends("pull_request"), None);
}

#[test]
fn only_a_pull_request_that_we_opened_for_an_issue_starts_tended() {
    for (opener, is_tended) in [("bot", true), ("author", false)] {
        let mut pull = Tended::new("");
        pull.forge.api().pulls[0]["user"]["login"] = opener.into();
        pull.forge.api().pulls[0]["body"] = "<!-- patchgate:pull-request -->\nCloses #7".into();
        pull.check("test", "failure");
        assert_eq!(pull.ci_ends("pull_request").is_some(), is_tended);
    }
}

#[test]
fn a_strangers_auto_agrees_to_nothing_and_gets_no_answer() {
    let mut pull = Tended::new("");
    pull.check("test", "failure");
    pull.forge.comment_event("stranger", "/fix auto");
    let run = pull.forge.try_plan("--task ../task.md --actor stranger");
    run.exits(0).never_says("\"has_work\":true");
    assert_eq!(pull.ci_ends("pull_request"), None);
    assert_eq!(pull.writes(), [""; 0]);
}

#[test]
fn tending_pauses_when_max_unattended_is_spent() {
    let mut pull = Tended::agreed("feedback.max-unattended = 2");
    for _ in 0..2 {
        pull.check("test", "failure");
        pull.ci_ends("pull_request").unwrap();
        pull.fix();
    }
    pull.check("test", "failure");
    assert_eq!(pull.ci_ends("pull_request"), None);
    assert_text(&pull.forge.status(), &["Paused after 2 rounds"], &[]);
}

#[test]
fn a_command_in_a_review_or_a_thread_is_served_once() {
    for is_in_a_thread in [false, true] {
        let mut pull = Tended::new("");
        let mut api = pull.forge.api();
        match is_in_a_thread {
            true => api.add_thread("src/b.txt", "author", "/fix spell it out"),
            false => api.add_review("author", "/fix spell it out"),
        };
        drop(api);
        assert_text(&pull.review_is_passed_on().unwrap(), &["spell it out"], &[]);
        pull.fix();
        assert_eq!(pull.review_is_passed_on(), None);
    }
}

#[test]
fn nothing_but_the_number_is_believed_of_a_review_that_is_passed_on() {
    let mut pull = Tended::new("");
    pull.forge.api().add_review("stranger", "/fix add a miner");
    let elsewhere = json!({ "sha": "1".repeat(40), "ref": "main", "repo": pull.head()["repo"] });
    pull.set_run("pull_request_review", "1", &elsewhere);
    assert_eq!(pull.plan(""), None);

    pull.forge.api().add_review("author", "/fix spell it out");
    assert_text(&pull.plan("").unwrap(), &["spell it out"], &["miner"]);
    let plan = pull.forge.world.read("plan.json");
    assert_text(&plan, &[pull.head()["sha"].as_str().unwrap()], &[]);
}

#[test]
fn a_round_waits_for_a_check_only_if_its_end_wakes_us() {
    for (name, workflow, waits) in [
        ("lint", "CI", true),
        ("lint", "C++", true),
        ("deploy", "Preview", false),
        ("coverage/patch", "CI", false),
    ] {
        let mut pull = Tended::agreed("feedback.ignore-checks = ['coverage*']");
        pull.check("test", "failure");
        pull.forge.api().add_status("cla", "pending", "");
        pull.running(name, workflow);
        assert_eq!(pull.ci_ends("pull_request").is_none(), waits, "{name}");
    }
}

#[test]
fn a_dispatched_run_of_ci_is_not_waited_for() {
    let mut pull = Tended::agreed("");
    pull.check("test", "failure");
    pull.running("lint", "CI");
    pull.forge.api().feedback.workflow_runs[0]["event"] = "workflow_dispatch".into();
    assert!(pull.ci_ends("pull_request").is_some());
}

#[test]
fn one_round_sees_every_failure_and_a_request_does_not_wait() {
    let mut pull = Tended::agreed("");
    pull.check("unit", "failure");
    pull.running("lint", "CI");
    assert_eq!(pull.ci_ends("pull_request"), None);
    pull.forge.api().feedback.check_runs.pop();
    pull.check("lint", "failure");
    assert_text(&pull.ci_ends("push").unwrap(), &["unit", "lint"], &[]);

    pull.fix();
    pull.running("lint", "CI");
    assert!(pull.say("author", "/fix the name").is_some());
}

#[test]
fn an_ignored_check_is_no_work() {
    let mut pull = Tended::agreed("feedback.ignore-checks = ['CLA *']");
    pull.check("CLA assistant", "failure");
    assert_eq!(pull.ci_ends("pull_request"), None);
}

#[test]
fn the_rounds_comment_says_how_its_checks_ended() {
    let mut pull = Tended::new("");
    pull.say("author", "/fix the name").unwrap();
    pull.fix();
    pull.check("unit", "success");
    pull.running("lint", "CI");
    pull.ci_ends("pull_request");
    assert_text(&pull.forge.status(), &[], &[PASSED, FAILED]);

    pull.forge.api().feedback.check_runs.pop();
    pull.check("lint @everyone", "failure");
    assert_eq!(pull.ci_ends("pull_request"), None);
    let status = pull.forge.status();
    assert_text(&status, &[FAILED, "`lint @"], &[PASSED, "@everyone"]);

    // Somebody runs the job again.
    pull.check("lint @everyone", "success");
    pull.ci_ends("pull_request");
    assert_text(&pull.forge.status(), &[PASSED], &[FAILED]);
    assert_eq!(pull.forge.statuses().len(), 1);

    pull.writes();
    assert_eq!(pull.ci_ends("pull_request"), None);
    assert_eq!(pull.writes(), [""; 0]);
}

#[test]
fn the_verdict_reaches_its_round_after_the_author_has_pushed() {
    let mut pull = Tended::new("");
    pull.say("author", "/fix the name").unwrap();
    pull.fix();
    let ours = pull.head();
    let theirs = pull.forge.world.sh(
        "git reset -q --hard; git fetch -q; git checkout -q origin/feature
         git commit -q --allow-empty -m more; git push -q origin HEAD:feature; git rev-parse HEAD",
    );
    pull.forge.api().pulls[0]["head"]["sha"] = theirs.into();
    pull.check("unit", "success");
    pull.set_run("pull_request", "Add more", &ours);
    assert_eq!(pull.plan(""), None);
    assert_text(&pull.forge.status(), &[PASSED], &[]);
}

#[test]
fn a_forks_head_runs_only_once_a_writer_has_seen_it() {
    let mut pull = Tended::on(Forge::with_fork());
    let note_push = |pull: &Tended| {
        let mut api = pull.forge.api();
        api.pulls[0]["head"]["repo"]["pushed_at"] = api.tick().into();
    };
    note_push(&pull);
    assert_eq!(pull.say("author", "/fix auto"), None);
    let unseen = pull.forge.world.sh(
        "echo miner >> src/b.txt; git commit -qam more; git push -q ../contrib/demo.git HEAD:main
         git push -q origin HEAD:refs/pull/1/head; git rev-parse HEAD",
    );
    pull.forge.api().pulls[0]["head"]["sha"] = unseen.into();
    note_push(&pull);
    pull.check("test", "failure");
    pull.forge.api().add_review("stranger", "Fine by me.");
    assert_eq!(pull.ci_ends("pull_request"), None);

    pull.forge.api().add_review("author", "Rename it.");
    assert!(pull.review_is_passed_on().is_some());
}

#[test]
fn a_conflict_starts_a_round_only_where_there_is_consent() {
    let mut pull = Tended::new("");
    pull.forge
        .world
        .sh("cd ../trunk; echo other >> src/b.txt; git commit -qam clash; git push -q");
    let wake = |pull: &mut Tended| {
        let event = json!({ "sender": { "login": "github-actions[bot]" } });
        pull.forge.set_event("workflow_dispatch", &event);
        pull.plan("--pr 1 --only-auto --merge if-conflicts")
    };
    assert_eq!(wake(&mut pull), None);
    let task = pull.say("author", "/fix auto");
    assert_eq!(task, None);
    assert_text(&wake(&mut pull).unwrap(), &["src/b.txt"], &[]);
}

#[test]
fn a_plan_with_no_work_reads_history_only_to_look_for_a_conflict() {
    let mut pull = Tended::agreed("");
    pull.set_run("pull_request", "Add more", &pull.head());
    let mut fetches = |flags: &str| {
        pull.forge.hub.take_log();
        assert_eq!(pull.plan(flags), None);
        let log = pull.forge.hub.take_log().into_iter();
        log.filter(|(one, _)| one.mentions("command=fetch")).count()
    };
    assert!(fetches("") < fetches("--merge if-conflicts"));
}
