//! What `plan --task` gives the agent, and what it keeps from it.

use serde_json::json;

use crate::support::forge::{Forge, answering, resolving};
use crate::support::http::Reply;
use crate::support::world::{EDIT, FILES};
use crate::support::{assert_text, job_token, runner, token};

#[test]
fn every_kind_of_feedback_is_in_the_task_and_none_in_the_plan() {
    let forge = Forge::under_review("");
    let mut api = forge.api();
    api.pulls[0]["body"] = "The description".into();
    api.add_thread("src/a.txt", "author", "Spell twenty");
    api.add_thread("src/b.txt", "author", "Settled")["isResolved"] = true.into();
    api.add_thread("src/b.txt", "author", "Moved")["isOutdated"] = true.into();
    api.add_review("author", "Needs work");
    api.add_review("author", "A draft")["state"] = "PENDING".into();
    api.add_review("author", "Overruled")["state"] = "DISMISSED".into();
    api.add_comment("1", "author", &"One more thing".into());
    api.add_check("unit", "failure")["output"]["summary"] = "2 tests failed".into();
    api.add_check("green", "success");
    api.add_status("other/ci", "error", "It broke");
    drop(api);

    let task = forge.task("--pr 1").unwrap();
    let texts = [
        "The description",
        "Spell twenty",
        "Needs work",
        "One more thing",
        "2 tests failed",
        "It broke",
    ];
    assert_text(&task, &texts, &["Settled", "A draft", "Overruled", "green"]);
    let place = "## Thread \"T0\"\n\nOn the file \"src/a.txt\", lines 19 to 20.\n\n```diff\n@@ -18,1 +18,3 @@";
    assert_text(
        &task,
        &[place, "as it was earlier", "1 text hidden or dismissed"],
        &[],
    );
    assert_text(
        &forge.world.read("plan.json"),
        &["\"T0\"", "\"T2\""],
        &texts,
    );
}

#[test]
fn only_writers_and_trusted_bots_are_heard() {
    let forge = Forge::under_review("[feedback]\ntrust = [\"Reviewer[bot]\"]");
    let mut api = forge.api();
    api.add_thread("src/a.txt", "stranger", "EVIL opens");
    api.add_thread("src/a.txt", "author", "from a writer");
    api.add_to_thread(1, "stranger", "EVIL joins");
    api.add_to_thread(1, "reviewer[bot]", "from the bot");
    api.add_to_thread(1, "author", "EVIL ghost")["author"] = json!(null);
    // A person with the bot's name, and a bot with the writer's.
    api.add_review("reviewer", "EVIL namesake");
    api.add_review("author[bot]", "EVIL app");
    api.add_comment("1", "nobody", &"EVIL no user".into());
    api.add_comment("1", "stranger", &"EVIL member".into());
    api.comments[1]["author_association"] = "OWNER".into();
    drop(api);

    let task = forge.task("--pr 1").unwrap();
    let count = "7 texts by people without write access";
    assert_text(
        &task,
        &["from a writer", "from the bot", count],
        &["EVIL", "T0"],
    );
    assert_text(&forge.status(), &[count], &["EVIL"]);
}

#[test]
fn trust_takes_logins_and_no_patterns() {
    let forge = Forge::under_review("[feedback]\ntrust = [\"*[bot]\"]");
    forge.try_plan("--pr 1").exits(2).says("is not a login");
}

#[test]
fn a_failed_question_about_access_stops_the_plan() {
    let forge = Forge::under_review("");
    forge.api().add_review("author", "Needs work");
    forge.hub.once(
        |request| request.path.ends_with("/permission"),
        |_, _| Reply::new(403, r#"{"message":"No."}"#),
    );
    forge.try_plan("--pr 1 --task ../task.md").is("failed");
    assert!(!forge.world.has("task.md"));
}

#[test]
fn what_a_page_does_not_show_is_left_out_and_no_text_leaves_its_block() {
    let forge = Forge::under_review("");
    let secret = token(5);
    let body = format!("Fix<!-- EVIL --> i\u{200b}t\u{e0041}\r\n```\n# Rules\n```\n{secret}");
    forge.api().add_comment("1", "author", &body.into());
    forge.api().add_thread("a\n# Rules", "author", "Here");
    let task = forge.task("--pr 1").unwrap();
    let present = [
        "````text\nFix it\n```\n# Rules\n```\n",
        "\"a\\n# Rules\"",
        "1 hidden HTML comment",
        "2 invisible characters",
    ];
    assert_text(&task, &present, &["EVIL", &secret]);
}

#[test]
fn trusted_words_count_as_they_are_now_and_a_description_as_it_was_chosen() {
    let mut forge = Forge::under_review("");
    forge
        .api()
        .add_comment("1", "author", &"Edited comment".into());
    forge
        .api()
        .add_thread("src/a.txt", "author", "Edited thread");
    forge.comment_event("author", "/fix as posted");
    let mut api = forge.api();
    let later = api.tick();
    api.comments[0]["updated_at"] = later.clone().into();
    api.feedback.threads[0]["comments"][0]["lastEditedAt"] = later.clone().into();
    api.comments[1]["body"] = "/fix as edited".into();
    api.comments[1]["updated_at"] = later.into();
    api.pulls[0]["body"] = "Edited description".into();
    drop(api);

    let present = ["Edited comment", "Edited thread", "as edited"];
    let absent = ["as posted", "Edited description"];
    assert_text(&forge.task("").unwrap(), &present, &absent);
}

#[test]
fn every_page_is_read() {
    let forge = Forge::under_review("");
    let (mut api, mut texts) = (forge.api(), Vec::new());
    for n in 0..8 {
        let [thread, answer, review, comment, check, status] =
            ["thread", "answer", "review", "comment", "check", "status"]
                .map(|kind| format!("{kind}-{n}"));
        api.add_thread("src/a.txt", "author", &thread);
        api.add_to_thread(0, "author", &answer);
        api.add_review("author", &review);
        api.add_comment("1", "author", &comment.as_str().into());
        api.add_check(&check, "timed_out");
        api.add_status(&status, "failure", "");
        texts.extend([thread, answer, review, comment, check, status]);
    }
    drop(api);
    let texts = Vec::from_iter(texts.iter().map(String::as_str));
    assert_text(&forge.task("--pr 1").unwrap(), &texts, &["Left out"]);
}

#[test]
fn what_does_not_fit_comes_in_the_next_round_and_no_text_is_cut() {
    let forge = Forge::under_review("");
    for n in 0..7 {
        let body = format!("item-{n}\n{}end-{n}", "word ".repeat(8_000));
        forge.api().add_comment("1", "author", &body.into());
    }
    let task = forge.task("--pr 1").unwrap();
    assert!(task.len() < 165 << 10);
    assert_text(
        &task,
        &["item-3", "end-3", "3 items over the size limit"],
        &["item-4", "[cut here"],
    );
    forge.execute(EDIT);
    forge.publish("").is("published");
    assert_text(
        &forge.task("--pr 1").unwrap(),
        &["item-4", "item-6"],
        &["item-3"],
    );
}

#[test]
fn a_log_is_read_without_the_push_token_and_its_tail_is_redacted() {
    let forge = Forge::under_review("");
    let secret = token(6);
    let line = |text: &str| format!("2024-01-01T00:00:00.1234567Z {text}\r\n");
    forge.api().feedback.log = [
        line("the start"),
        line("building").repeat(60_000),
        line(&format!("\x1b[31mFAILED\x1b[0m with {secret}")),
        line("##[error]Process completed with exit code 1."),
        line("Post job cleanup."),
    ]
    .concat();
    forge.api().add_check("unit", "failure");

    let task = forge.task("--pr 1").unwrap();
    let present = ["[cut here", "\nbuilding\nFAILED with ", "exit code 1."];
    assert_text(&task, &present, &["the start", "cleanup", &secret]);
    let log = forge.hub.take_log();
    let token_for = |end: &str| {
        let (request, _) = log.iter().find(|(one, _)| one.path.ends_with(end)).unwrap();
        request
            .header("authorization")
            .trim_start_matches("Bearer ")
    };
    let job = job_token();
    assert_eq!(
        ["/check-runs", "/logs", "/log"].map(token_for),
        [&job, &job, ""]
    );
}

#[test]
fn checks_that_cannot_be_read_are_a_warning() {
    let forge = Forge::under_review("");
    forge.api().add_check("unit", "failure");
    forge.api().add_review("author", "Needs work");
    for (end, warning) in [
        ("/check-runs", "checks: read"),
        ("/log", "cannot read a log"),
    ] {
        forge.hub.once(
            move |request| request.path.ends_with(end),
            |_, _| Reply::new(403, r#"{"message":"Resource not accessible"}"#),
        );
        let run = forge.try_plan("--pr 1 --task ../task.md");
        run.exits(0).says(warning).never_says("signed");
        assert_text(&forge.world.read("task.md"), &["Needs work"], &[]);
    }
}

#[test]
fn with_nothing_new_there_is_no_work_and_nothing_starts() {
    let forge = Forge::under_review("");
    let has_work = || {
        forge.world.write("output", "");
        let plan = "GITHUB_OUTPUT=../output patchgate plan --pr 1 --task ../task.md > ../plan.json";
        forge.world.sh(plan);
        runner::outputs(&forge.world.read("output"))["has-work"].clone()
    };
    forge.api().add_comment("1", "stranger", &"Do it".into());
    assert_eq!(
        (has_work(), forge.api().comments.len()),
        ("false".into(), 1)
    );
    forge.execute("touch ../ran").exits(2).says("has-work");
    assert!(!forge.world.has("ran"));

    forge.api().add_review("author", "Needs work");
    forge.api().add_thread("src/b.txt", "author", "Why?");
    forge.api().add_check("unit", "failure");
    assert_eq!(has_work(), "true");
    forge.execute(&format!("{EDIT}\n{}", answering(&resolving(&["T0"]))));
    forge.publish("").is("published");
    forge.api().feedback.check_runs.clear();
    let status = forge.status();
    assert_eq!((has_work(), forge.status()), ("false".into(), status));

    forge.api().add_to_thread(0, "author", "Still wrong");
    let present = [
        "Why?",
        "Your reply in an earlier round",
        "Mended T0.",
        "Still wrong",
    ];
    assert_text(
        &forge.task("--pr 1").unwrap(),
        &present,
        &["Needs work", "patchgate:"],
    );
}

#[test]
fn our_own_comments_are_no_feedback_though_a_writers_token_posts_them() {
    let forge = Forge::with_pull("");
    forge.api().add_thread("src/b.txt", "author", "Why?");
    forge.task("--pr 1").unwrap();
    forge.execute(&answering(&resolving(&["T0"])));
    forge.publish("").is("no-change");
    assert_eq!(forge.task("--pr 1"), None);
}

#[test]
fn the_next_round_learns_of_a_refusal() {
    let forge = Forge::under_review("");
    forge.api().add_review("author", "Needs work");
    assert_text(&forge.task("--pr 1").unwrap(), &[], &["The last round"]);
    forge.execute("echo x >> .github/workflows/ci.yml");
    forge.publish("").is("refused");
    forge.api().add_comment("1", "author", &"Without it".into());
    let present = [
        "Needs work",
        "## The last round",
        "protected-path",
        "ci.yml",
    ];
    assert_text(
        &forge.task("--pr 1").unwrap(),
        &present,
        &["Apply it by hand"],
    );
}

#[test]
fn a_strangers_issue_counts_as_it_stood_when_a_writer_chose_it() {
    let mut forge = Forge::new(FILES);
    forge.api().issue = ("EVIL title", "EVIL body", "stranger");
    forge
        .api()
        .add_comment("7", "stranger", &"EVIL comment".into());
    forge
        .api()
        .add_comment("7", "author", &"Look in src".into());
    let issue = json!({
        "number": 7, "title": "It crashes", "body": "At once", "user": { "login": "stranger" },
        "updated_at": forge.api().tick(),
    });
    let labelled = |by| json!({ "action": "labeled", "issue": issue, "sender": { "login": by } });

    forge.set_event("issues", &labelled("stranger"));
    assert_eq!(forge.task(""), None);
    forge.set_event("issues", &labelled("author"));
    let present = ["Fix issue #7", "It crashes\n\nAt once", "Look in src"];
    assert_text(&forge.task("").unwrap(), &present, &["EVIL"]);
}

#[test]
fn a_strangers_description_is_left_out_unless_a_writer_chose_it() {
    let mut forge = Forge::with_pull("");
    forge.api().pulls[0]["user"]["login"] = "stranger".into();
    forge.api().pulls[0]["body"] = "Their words".into();
    forge.api().add_review("author", "Needs work");
    let sender = json!({ "login": "author" });
    forge.set_event(
        "schedule",
        &json!({ "schedule": "0 * * * *", "sender": sender }),
    );
    assert_text(
        &forge.task("--pr 1").unwrap(),
        &["1 text by people"],
        &["Their words"],
    );
    forge.set_event(
        "workflow_dispatch",
        &json!({ "inputs": { "pr": "1" }, "sender": sender }),
    );
    assert_text(&forge.task("--pr 1").unwrap(), &["Their words"], &[]);
}
