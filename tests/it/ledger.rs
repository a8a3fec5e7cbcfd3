//! Round after round on one pull request: what is owed, who is told, and when it ends.

use serde_json::json;

use crate::support::forge::{Forge, UPSTREAM, answering, resolving};
use crate::support::http::{Reply, Request};
use crate::support::world::EDIT;
use crate::support::{Run, assert_text};

const CRITIC: &str = "critic[bot]";
const TRUSTS_CRITIC: &str = "feedback.trust = ['critic[bot]']";
const REFUSED: &str = "echo x >> docs/d.md";

/// Pull request 1, on which each plan is of a new workflow run.
struct Week {
    forge: Forge,
    runs: u64,
}

impl Week {
    fn new(policy: &str) -> Self {
        Self::on(Forge::under_review(policy))
    }

    fn on(forge: Forge) -> Self {
        Self { forge, runs: 100 }
    }

    fn plan(&mut self, flags: &str) -> Option<String> {
        self.runs += 1;
        let run = self.runs.to_string();
        self.forge.world.set("GITHUB_RUN_ID", &run);
        self.forge.task(flags)
    }

    fn scan(&mut self) -> Option<String> {
        let event = json!({ "sender": { "login": "github-actions[bot]" } });
        self.forge.set_event("workflow_dispatch", &event);
        self.plan("--pr 1")
    }

    fn fix(&mut self, comment: &str) -> Option<String> {
        self.forge.comment_event("author", comment);
        self.plan("--actor author")
    }

    /// A comment whose run was dropped.
    fn say(&self, author: &str, text: &str) {
        self.forge.api().add_comment("1", author, &text.into());
    }

    fn work(&self, script: &str, threads: &[&str]) -> Run {
        let answer = answering(&resolving(threads));
        self.forge.execute(&format!("{answer}\n{script}"));
        self.forge.publish("")
    }

    fn offer(&self) -> String {
        let status = self.forge.statuses().concat();
        let line = status
            .lines()
            .rfind(|line| line.starts_with("/fix approve"));
        line.unwrap().into()
    }

    fn is_approving(&self) -> bool {
        self.forge.world.read("plan.json").contains("\"approval\"")
    }

    fn edit_thread(&self, text: &str) {
        let mut api = self.forge.api();
        let now = api.tick();
        let comment = &mut api.feedback.threads[0]["comments"][0];
        comment["body"] = text.into();
        comment["lastEditedAt"] = now.into();
    }
}

#[test]
fn a_result_is_a_new_comment_and_working_is_removed() {
    let mut week = Week::new("");
    week.fix("/fix one").unwrap();
    week.forge.hub.take_log();
    week.work(EDIT, &[]).is("published");
    let log = week.forge.hub.take_log().into_iter();
    let writes = log.filter(|(one, _)| one.path.contains("/comments") && one.method != "GET");
    let methods = Vec::from_iter(writes.map(|(request, _)| request.method));
    assert_eq!(methods, ["POST", "DELETE"]);
    assert_eq!(week.forge.statuses().len(), 1);
}

#[test]
fn without_working_on_record_no_agent_starts() {
    let mut week = Week::new("");
    week.forge.comment_event("author", "/fix one");
    week.forge.hub.once(
        |request| request.method == "POST" && request.path.ends_with("/comments"),
        |_, _| Reply::new(403, "{}"),
    );
    let run = week.forge.try_plan("--task ../task.md");
    run.is("failed").never_says("has_work");
    assert_text(&week.scan().unwrap(), &["one"], &[]);
}

#[test]
fn a_formatter_keeps_its_own_comment_and_leaves_an_offer_standing() {
    let mut week = Week::new("[profile.tidy]\n[profile.other]");
    week.fix("/fix the manual").unwrap();
    week.work(REFUSED, &[]).is("refused");
    week.forge.world.sh("cp -r ../out ../offered");
    for profile in ["tidy", "other", "tidy"] {
        week.forge.set_event("schedule", &json!({}));
        week.forge.plan(&format!("--pr 1 --profile {profile}"));
        week.work("true", &[]).is("no-change");
    }
    assert_eq!(week.forge.statuses().len(), 3);
    assert_eq!(week.fix(&week.offer()), None);
    week.forge.world.sh("rm -r ../out; mv ../offered ../out");
    week.forge.publish("").is("published");
    assert_eq!(week.scan(), None);
}

#[test]
fn an_edit_and_a_newly_trusted_author_are_owed_and_nothing_else_comes_again() {
    let mut week = Week::new("");
    week.say(CRITIC, "from the bot");
    week.say("author", "first words");
    week.say("author", "other words");
    week.scan().unwrap();
    week.work("true", &[]).is("no-change");

    week.forge.api().edit_comment(1, "first words<!-- seen -->");
    assert_eq!(week.scan(), None);
    week.forge.api().edit_comment(1, "better words");
    let trust = format!("echo \"{TRUSTS_CRITIC}\" > .github/patchgate.toml");
    week.forge.world.push_other(UPSTREAM, "main", &trust);
    let task = week.scan().unwrap();
    assert_text(&task, &["better words", "from the bot"], &["other words"]);
    week.work("true", &[]).is("no-change");
    week.forge.api().edit_comment(1, "first words");
    assert_text(&week.scan().unwrap(), &["first words"], &[]);
}

#[test]
fn a_check_is_owed_until_an_agent_had_it_with_its_log() {
    let mut week = Week::new("");
    week.forge.api().add_check("unit", "failure");
    week.forge.api().feedback.log = "the cause\n".into();
    week.forge
        .hub
        .proxy(|request, real| match request.path.ends_with("/logs") {
            true => Reply::new(403, "{}"),
            false => real(request),
        });
    assert_text(&week.scan().unwrap(), &["was not read"], &[]);
    week.work("true", &[]).is("no-change");
    assert_eq!(week.scan(), None);
    week.forge.hub.mend();
    assert_text(&week.scan().unwrap(), &["the cause"], &[]);
    week.work("true", &[]).is("no-change");
    assert_eq!(week.scan(), None);
}

#[test]
fn a_reopened_thread_is_owed_and_gets_no_second_reply() {
    let mut week = Week::new("");
    week.forge
        .api()
        .add_thread("src/a.txt", "author", "Spell it");
    week.scan().unwrap();
    week.work(EDIT, &["T0"]).is("published");
    week.forge.api().feedback.threads[0]["isResolved"] = false.into();
    week.forge.publish("").is("already-published");
    assert_eq!(week.forge.api().resolved(), [false]);

    assert_text(&week.scan().unwrap(), &["opened it again", "Spell it"], &[]);
    week.work("true", &["T0"]).is("no-change");
    assert_eq!(week.forge.api().replies()[0].len(), 1);
    assert_text(&week.forge.status(), &["> Mended T0."], &[]);
    assert_eq!(week.scan(), None);
}

#[test]
fn a_thread_that_a_round_saw_resolved_by_a_person_is_owed_once_reopened() {
    let mut week = Week::new("");
    week.forge.api().add_thread("src/b.txt", "author", "Why?");
    week.scan().unwrap();
    week.work("true", &["T0"]).is("no-change");
    week.forge.api().feedback.threads[0]["isResolved"] = true.into();
    week.fix("/fix something else").unwrap();
    week.work("true", &[]).is("no-change");
    week.forge.api().feedback.threads[0]["isResolved"] = false.into();
    assert_text(&week.scan().unwrap(), &["opened it again", "Why?"], &[]);
}

#[test]
fn a_thread_that_was_edited_meanwhile_stays_open_and_owed() {
    let mut week = Week::new("");
    week.forge
        .api()
        .add_thread("src/a.txt", "author", "Spell it");
    week.scan().unwrap();
    week.edit_thread("No, delete it");
    week.work(EDIT, &["T0"]).is("published");
    assert_eq!(week.forge.api().resolved(), [false]);
    assert_text(&week.scan().unwrap(), &["No, delete it"], &[]);
    week.work("echo x >> src/a.txt", &["T0"]).is("published");
    assert_eq!(week.forge.api().replies()[0].len(), 2);
    assert_eq!(week.forge.api().resolved(), [true]);
}

#[test]
fn the_end_of_a_long_thread_comes_in_the_next_round() {
    let mut week = Week::new("");
    let long = |name: &str| format!("{name} {}", "word ".repeat(4_000));
    week.forge
        .api()
        .add_thread("src/a.txt", "author", &long("first"));
    week.forge.api().add_to_thread(0, "author", &long("second"));
    assert_text(&week.scan().unwrap(), &["first"], &["second"]);
    week.work(EDIT, &["T0"]).is("published");
    assert_eq!(week.forge.api().resolved(), [false]);
    assert_text(&week.scan().unwrap(), &["second"], &[]);
}

#[test]
fn a_review_of_many_threads_ends_and_its_offer_fits_in_a_comment() {
    let mut week = Week::new("");
    for n in 0..120 {
        let mut api = week.forge.api();
        api.add_thread("src/a.txt", "author", &format!("remark-{n}."))["id"] =
            format!("PRRT_kwDOAbCdEfGhIjKlM{n:03}").into();
        api.add_to_thread(n, "author", "and more");
    }
    let task = week.fix("/fix the crash first").unwrap();
    assert_text(&task, &["the crash first", "remark-0."], &["remark-119."]);
    let large =
        "for n in $(seq 150); do seq -f %080g 9 > docs/$n.md; done; seq 30000 > $PATCHGATE_REPORT";
    week.work(large, &[]).is("refused").never_says("not posted");
    assert_eq!(week.scan(), None);
    week.fix(&week.offer());
    week.forge.publish("").is("published");
    assert_text(&week.scan().unwrap(), &["remark-119."], &["remark-0."]);
    week.work("true", &[]).is("no-change");
    assert_eq!(week.scan(), None);
}

#[test]
fn an_approving_review_starts_nothing_and_goes_along() {
    let mut week = Week::new("");
    week.forge.api().add_review("author", "Fine by me")["state"] = "APPROVED".into();
    assert_eq!(week.scan(), None);
    assert_text(&week.fix("/fix").unwrap(), &["Fine by me"], &[]);
}

#[test]
fn any_run_serves_an_open_request_and_a_served_one_gets_a_reaction() {
    let mut week = Week::new("");
    week.say("author", "/fix displaced");
    week.forge.comment_event("stranger", "/fixed it myself");
    let task = week.plan("--actor stranger").unwrap();
    assert_text(&task, &["displaced"], &["myself"]);

    week.forge.comment_event("author", "/fix queued");
    let event = week.forge.world.read("event.json");
    week.work("true", &[]).is("no-change");
    week.scan().unwrap();
    week.work("true", &[]).is("no-change");
    let before = week.forge.statuses();
    week.forge
        .set_event("issue_comment", &event.parse().unwrap());
    assert_eq!(week.plan(""), None);
    assert_eq!(week.forge.statuses(), before);
    assert_eq!(week.forge.api().reactions, [(4, "+1".into())]);
}

#[test]
fn an_approval_is_served_by_any_run_unless_it_was_edited_or_came_first() {
    let mut week = Week::new("");
    week.fix("/fix the manual").unwrap();
    week.work(REFUSED, &[]).is("refused");
    let line = week.offer();
    week.say("stranger", &line);
    week.say("author", "Thanks");
    week.forge.api().edit_comment(3, &line);
    week.scan();
    assert!(!week.is_approving());

    week.say("author", &line);
    for time in ["created_at", "updated_at"] {
        week.forge.api().comments.last_mut().unwrap()[time] = "2020-01-01T00:00:00Z".into();
    }
    week.scan();
    assert!(!week.is_approving());

    week.say("author", &line);
    assert_eq!(week.scan(), None);
    week.forge.publish("").is("published").says("approved_by");
    week.scan();
    assert!(!week.is_approving());
}

#[test]
fn a_displaced_request_runs_no_code_that_its_author_did_not_see() {
    let mut week = Week::on(Forge::with_fork());
    week.say("author", "/fix it");
    let mut api = week.forge.api();
    api.pulls[0]["head"]["repo"]["pushed_at"] = api.tick().into();
    drop(api);
    for _ in 0..2 {
        assert_eq!(week.scan(), None);
    }
    assert_eq!(week.forge.statuses().len(), 1);
    assert_text(&week.forge.status(), &["Read the new commits"], &[]);
    week.say("author", "/fix");
    assert_text(&week.scan().unwrap(), &["\nit\n"], &[]);
}

#[test]
fn stop_withdraws_the_requests_and_only_a_request_ends_it() {
    let mut week = Week::new(TRUSTS_CRITIC);
    week.say("author", "/fix rewrite it all");
    assert_eq!(week.fix("/fix stop"), None);
    assert_text(&week.forge.status(), &["Stopped."], &[]);
    week.say("author", "a remark");
    week.say(CRITIC, "/fix from a bot");
    assert_eq!(week.scan(), None);
    let task = week.fix("/fix the typo").unwrap();
    assert_text(&task, &["the typo", "a remark"], &["rewrite", "stop"]);
}

#[test]
fn an_offer_and_a_question_wait_for_a_person() {
    let question = answering(&json!({ "status": "needs-human", "message": "Which?" }));
    for script in [REFUSED, &question] {
        let mut week = Week::new(TRUSTS_CRITIC);
        week.fix("/fix it").unwrap();
        week.work(script, &[]).exits(1);
        week.say(CRITIC, "A thought");
        week.forge.api().add_check("unit", "failure");
        assert_eq!(week.scan(), None);
        week.say("author", "The first");
        assert_text(&week.scan().unwrap(), &["The first", "A thought"], &[]);
    }
}

#[test]
fn the_loop_pauses_says_so_once_and_goes_on_after_a_persons_push() {
    let mut week = Week::new(&format!("{TRUSTS_CRITIC}\nfeedback.max-unattended = 2"));
    for script in ["true", EDIT] {
        week.say(CRITIC, "Thank you");
        week.scan().unwrap();
        week.work(script, &[]).exits(0);
    }
    for _ in 0..2 {
        week.say(CRITIC, "Thank you");
        assert_eq!(week.scan(), None);
    }
    assert_eq!(week.forge.statuses().len(), 3);
    assert_text(&week.forge.status(), &["Paused after 2 rounds"], &[]);
    week.forge
        .world
        .push_other(UPSTREAM, "feature", "echo x > src/x");
    week.scan().unwrap();
}

#[test]
fn no_round_starts_beside_one_whose_run_is_still_going() {
    let mut week = Week::new("");
    week.fix("/fix one").unwrap();
    week.forge.api().running.push(week.runs);
    assert_eq!(week.fix("/fix two"), None);
    assert_eq!(week.forge.api().reactions, [(3, "eyes".into())]);
    week.forge.api().running.clear();
    assert_text(&week.scan().unwrap(), &["\none\n", "\ntwo\n"], &[]);
}

#[test]
fn of_two_plans_that_race_one_starts_an_agent() {
    let mut week = Week::new("");
    week.say("author", "A remark");
    let other = "GITHUB_RUN_ID=9 patchgate plan --pr 1 --task ../other.md";
    let mut other = week.forge.world.shell(other);
    let is_comment = |one: &Request| one.method == "POST" && one.path.ends_with("/comments");
    week.forge.hub.once(is_comment, move |request, real| {
        other.output().unwrap();
        real(request)
    });
    assert_eq!(week.scan(), None);
    assert_eq!(week.forge.statuses().len(), 1);
    assert_text(&week.forge.status(), &["working", "/runs/9)"], &[]);
}

#[test]
fn a_missing_or_expired_push_token_is_told_to_a_writer() {
    for (token, said) in [
        ("", "PATCHGATE_TOKEN is not set"),
        ("expired-value", "has expired"),
    ] {
        let mut forge = Forge::under_review("");
        forge.world.set("PATCHGATE_TOKEN", token);
        forge.comment_event("stranger", "/fix it");
        forge
            .try_plan("--task ../task.md --actor stranger")
            .exits(0);
        assert!(forge.statuses().is_empty());
        forge.comment_event("author", "/fix it");
        forge
            .try_plan("--task ../task.md --actor author")
            .is("failed");
        assert_text(&forge.status(), &[said], &[]);
    }
}

#[test]
fn a_dry_run_ends_its_own_working_and_nothing_else() {
    let mut week = Week::new("");
    week.fix("/fix it").unwrap();
    week.forge.execute(EDIT);
    let laptop = "GITHUB_RUN_ID= patchgate publish ../out --plan ../plan.json --dry-run";
    week.forge.world.sh(laptop);
    assert_text(&week.forge.status(), &["working"], &[]);
    week.forge.publish("--dry-run").is("approved");
    week.forge.world.sh("patchgate finish --plan ../plan.json");
    assert_text(
        &week.forge.status(),
        &["a dry run"],
        &["working", "cancelled"],
    );
    assert_eq!(week.scan(), None);
    assert_text(&week.fix("/fix").unwrap(), &["\nit\n"], &[]);
}

#[test]
fn the_advisory_sentence_is_only_where_a_gate_ran() {
    let mut week = Week::new("");
    for (flags, is_there) in [("--gate true", true), ("--gate false", true), ("", false)] {
        week.fix("/fix it").unwrap();
        week.forge.execute_with(flags, "echo x >> src/a.txt");
        week.forge.publish("");
        assert_eq!(
            week.forge.status().contains("advisory"),
            is_there,
            "{flags}"
        );
    }
}

#[test]
fn a_rerun_finds_its_commit_below_newer_ones_and_finishes_its_replies() {
    for (later, is_resolved) in [("echo x > src/x", true), ("seq 30 > src/a.txt", false)] {
        let mut week = Week::new("");
        week.forge
            .api()
            .add_thread("src/a.txt", "author", "Spell it");
        week.scan().unwrap();
        week.forge.hub.once(
            |request| request.path.ends_with("/replies"),
            |_, _| Reply::new(403, "{}"),
        );
        let commit = week.work(EDIT, &["T0"]).is("published").json()["commit"].take();
        week.forge.world.push_other(UPSTREAM, "feature", later);
        let again = week.forge.publish("").is("already-published").json();
        assert_eq!(again["commit"], commit);
        assert_eq!(week.forge.api().replies()[0].len(), 1);
        assert_eq!(week.forge.api().resolved(), [is_resolved]);
        assert_eq!(week.forge.statuses().len(), 1);
    }
}

#[test]
fn the_artifact_of_an_earlier_plan_or_without_the_task_settles_nothing() {
    let mut week = Week::new("");
    week.fix("/fix one").unwrap();
    week.forge.execute(EDIT);
    week.fix("/fix two").unwrap();
    week.forge.publish("").refused("base-mismatch");

    week.scan().unwrap();
    week.forge.world.sh(
        "git reset -q --hard; unset PATCHGATE_TOKEN PATCHGATE_COMMENT_TOKEN
        patchgate execute --plan ../plan.json --out ../out -- touch src/new",
    );
    week.forge.publish("").is("published");
    assert_text(&week.scan().unwrap(), &["one", "two"], &[]);
}

#[test]
fn replies_share_one_time_to_wait_and_a_quick_one_is_a_rate_limit() {
    let mut week = Week::new("");
    for _ in 0..3 {
        week.forge
            .api()
            .add_thread("src/a.txt", "author", "Spell it");
    }
    week.scan().unwrap();
    let answer = answering(&resolving(&["T0", "T1", "T2"]));
    week.forge.execute(&format!("{EDIT}\n{answer}"));
    let errors = [json!({ "resource": "PullRequestReview", "code": "abuse", "field": "base" })];
    let quick =
        json!({ "message": "Validation Failed", "errors": errors, "documentation_url": "" });
    week.forge.hub.proxy(
        move |request, real| match request.path.ends_with("/replies") {
            true => Reply::new(422, quick.to_string()),
            false => real(request),
        },
    );
    week.forge.hub.take_log();
    let run = week.forge.publish("--max-wait 1s");
    run.is("published").says("a rate limit");
    let log = week.forge.hub.take_log();
    let tries = log.iter().filter(|(one, _)| one.path.ends_with("/replies"));
    assert_eq!(tries.count(), 1);
    assert_text(&week.forge.status(), &["Mended T0.", "Mended T2."], &[]);
}

#[test]
fn replies_go_into_the_comment_if_the_threads_cannot_be_read() {
    let mut week = Week::new("");
    week.forge
        .api()
        .add_thread("src/a.txt", "author", "Spell it");
    week.scan().unwrap();
    week.forge.hub.once(
        |request| request.mentions("reviewThreads"),
        |_, _| Reply::new(403, "{}"),
    );
    week.work(EDIT, &["T0"]).is("published");
    assert_text(&week.forge.status(), &["> Mended T0."], &[]);
}

#[test]
fn a_suggestion_that_is_still_open_is_not_made_again() {
    let forge = Forge::with_closed_fork();
    let suggest = || {
        forge.plan("--pr 1 --on-unpushable suggest");
        forge.execute("sed -i s/more/MORE/ src/b.txt");
        forge.publish("").is("suggested");
        forge.api().posted_reviews.len()
    };
    let push = |name: &str| {
        let edit = format!("touch {name}");
        let head = forge.world.push_other("contrib/demo.git", "main", &edit);
        forge.upstream("fetch -q ../../contrib/demo.git +main:refs/pull/1/head");
        forge.world.sh("git fetch -q origin refs/pull/1/head");
        forge.api().pulls[0]["head"]["sha"] = head.into();
    };
    assert_eq!(suggest(), 1);
    push("one");
    assert_eq!(suggest(), 1);
    forge.api().feedback.threads[0]["isOutdated"] = true.into();
    push("two");
    assert_eq!(suggest(), 2);
}
