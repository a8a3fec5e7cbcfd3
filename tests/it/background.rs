//! What the task tells an agent beside the feedback, and what a round says that it took.

use serde_json::json;

use crate::support::assert_text;
use crate::support::forge::{Forge, UPSTREAM, answering, resolving};
use crate::support::world::{EDIT, FILES};

fn asked(forge: &mut Forge, comment: &str) -> String {
    forge.comment_event("author", comment);
    forge.task("").unwrap()
}

fn done(forge: &Forge, script: &str) {
    forge.execute(&format!("{script}\n{}", answering(&resolving(&[]))));
    forge.publish("").exits(0);
}

#[test]
fn the_change_so_far_is_listed_and_shown_up_to_a_size() {
    let mut forge = Forge::under_review("");
    let edit =
        "echo locked > yarn.lock; rm docs/d.md; printf '\\0' > src/image; seq 9000 > src/long
        git mv src/a.txt src/moved.txt; echo last > src/z";
    forge.world.push_other(UPSTREAM, "feature", edit);
    forge
        .world
        .push_other(UPSTREAM, "main", "echo theirs > other");
    let present = [
        "goes into \"main\". It does not conflict",
        "- \"docs/d.md\": deleted\n",
        "- \"yarn.lock\": added\n",
        "up to 24 KiB",
        "\n+more\n",
        "[not shown",
        "- \"src/moved.txt\": moved here\n",
        "\n+last\n",
        "[cut here",
    ];
    assert_text(
        &asked(&mut forge, "/fix it"),
        &present,
        &["locked", "theirs"],
    );
}

#[test]
fn a_conflict_comes_with_what_to_do_about_it() {
    let mut forge = Forge::under_review("");
    forge
        .world
        .push_other(UPSTREAM, "main", "echo other >> src/b.txt");
    assert_text(
        &asked(&mut forge, "/fix it"),
        &["neither merge nor rebase"],
        &[],
    );
    let task = forge.task("--merge if-conflicts").unwrap();
    assert_text(&task, &["this round merges it"], &[]);

    let execute = "unset PATCHGATE_TOKEN PATCHGATE_COMMENT_TOKEN
        git clone -q --depth 1 --branch feature file://$ROOT/owner/demo.git ../shallow
        cd ../shallow; git fetch -q --depth 1 origin main; patchgate execute --plan ../plan.json --task ../task.md --out ../out -- touch ../ran";
    forge.world.run(execute).exits(2).says("fetch-depth: 0");
    assert!(!forge.world.has("ran"));
}

#[test]
fn the_instructions_are_the_default_branchs() {
    for (files, name) in [
        (
            "echo house > AGENTS.md; echo other > CLAUDE.md",
            "AGENTS.md",
        ),
        ("echo house > CLAUDE.md", "CLAUDE.md"),
        (
            "echo house > docs/ai.md; ln -s docs/ai.md AGENTS.md",
            "AGENTS.md",
        ),
    ] {
        let mut forge = Forge::under_review("");
        forge.world.push_other(UPSTREAM, "main", files);
        forge
            .world
            .push_other(UPSTREAM, "feature", "echo theirs > AGENTS.md");
        let present = [name, "```markdown\nhouse\n```"];
        assert_text(&asked(&mut forge, "/fix it"), &present, &["other"]);
    }
}

#[test]
fn earlier_rounds_are_marked_as_done() {
    let mut forge = Forge::under_review("");
    asked(&mut forge, "/fix the first thing");
    done(&forge, EDIT);
    let task = asked(&mut forge, "/fix the second thing");
    let (earlier, now) = task.split_once("## The pull request's title").unwrap();
    let present = [
        "Round 1, which is done",
        "the first thing",
        "Spelled it out.",
    ];
    assert_text(earlier, &present, &["the second thing"]);
    assert_text(now, &["the second thing"], &["the first thing", "Left out"]);
}

#[test]
fn an_issues_pull_request_knows_what_was_agreed_and_owes_a_late_request() {
    let forge = Forge::new(FILES);
    forge.api().issue = ("EVIL title", "EVIL body", "stranger");
    forge
        .api()
        .add_comment("7", "author", &"/fix as agreed".into());
    forge
        .api()
        .add_comment("7", "stranger", &"EVIL comment".into());
    forge.task("--issue 7 --policy /dev/null").unwrap();
    forge
        .api()
        .add_comment("7", "author", &"/fix too late".into());
    forge.execute(EDIT);
    let digest = forge.publish("").is("held").json()["patch_sha256"].take();
    forge.plan(&format!("--issue 7 --actor author --approve {digest}"));
    forge.publish("").is("published");

    forge.api().feedback.closes.push(7);
    forge.api().pulls[0]["title"] = "A fix".into();
    let task = forge.task("--pr 1").unwrap();
    let present = [
        "Issue #7",
        "### Request 1",
        "as agreed",
        "\n## Request",
        "too late",
    ];
    assert_text(&task, &present, &["EVIL", "hidden HTML"]);
    done(&forge, "true");
    assert_eq!(forge.task("--pr 1"), None);
}

#[test]
fn a_review_has_its_verdict_and_what_is_left_out_is_named() {
    let forge = Forge::under_review("");
    let mut api = forge.api();
    api.add_review(
        "author",
        "See ![this](https://t.invalid/user-attachments/1)",
    );
    api.add_thread("src/a.txt", "author", "Delete it")["subjectType"] = "FILE".into();
    api.add_thread("src/a.txt", "helper[bot]", "EVIL");
    api.add_comment("1", "author", &"Outdated".into());
    api.comments[0]["minimized"] = json!({ "reason": "outdated" });
    drop(api);
    let present = [
        "who requests changes",
        "\"src/a.txt\".\n",
        "1 attachment",
        "1 text hidden",
    ];
    assert_text(
        &forge.task("--pr 1").unwrap(),
        &present,
        &["Outdated", "EVIL"],
    );
    assert_text(&forge.status(), &["`helper[bot]`", "`trust`"], &[]);
}

#[test]
fn a_check_counts_by_its_newest_run_in_its_own_workflow() {
    let forge = Forge::under_review("");
    let mut api = forge.api();
    for (name, conclusion, suite) in [
        ("mended", "failure", 1),
        ("mended", "success", 2),
        ("namesake", "failure", 1),
        ("namesake", "success", 3),
        ("blocked", "action_required", 1),
        ("abandoned", "cancelled", 1),
    ] {
        api.add_check(name, conclusion)["check_suite"]["id"] = suite.into();
    }
    api.add_check("slow", "cancelled")["output"]["annotations_count"] = 1.into();
    api.feedback.annotations = vec![json!({
        "path": "src/a.txt", "start_line": 3, "annotation_level": "failure",
        "message": "The job has exceeded the maximum execution time of 10m0s",
    })];
    let run = |(suite, workflow)| json!({ "check_suite_id": suite, "workflow_id": workflow });
    api.feedback.workflow_runs = [(1, 10), (2, 10), (3, 11)].map(run).into();
    drop(api);
    let present = [
        "namesake",
        "blocked",
        "slow",
        "src/a.txt:3: failure: The job has",
    ];
    assert_text(
        &forge.task("--pr 1").unwrap(),
        &present,
        &["mended", "abandoned"],
    );
}

#[test]
fn a_pull_request_in_the_merge_queue_starts_no_agent() {
    let mut forge = Forge::under_review("");
    forge.api().feedback.is_queued = true;
    forge.comment_event("author", "/fix it");
    assert_eq!(forge.task(""), None);
    assert_text(&forge.status(), &["merge queue"], &[]);
}

#[test]
fn a_word_of_hex_digits_is_a_commit_only_if_the_server_knows_it() {
    let mut forge = Forge::under_review("");
    assert_text(
        &asked(&mut forge, "/fix ed25519 keys"),
        &["\ned25519 keys\n"],
        &[],
    );
    let other = forge.upstream("rev-parse --short=8 main");
    for id in [&other, &"1".repeat(40)] {
        forge.comment_event("author", &format!("/fix {id} keys"));
        forge.try_plan("--task ../task.md").is("stale");
    }
}

#[test]
fn the_brief_has_the_time_limit_and_only_this_repositorys_protected_paths() {
    let mut forge = Forge::new(&format!(
        "{FILES}; mkdir a b; touch a/package.json b/package.json Jenkinsfile
        echo \"protected.own.paths = ['infra/']\" > .github/patchgate.toml"
    ));
    forge.open_pull(EDIT);
    asked(&mut forge, "/fix it");
    forge.execute_with("--timeout 50m", "cp $PATCHGATE_TASK ../brief.md");
    let brief = forge.world.read("brief.md");
    let present = [
        "You have 50m",
        "\".github/\", \"Jenkinsfile\", \"package.json\"",
        "infra/",
    ];
    assert_text(&brief, &present, &["Cargo.toml", ".gitlab-ci.yml"]);
}

#[test]
fn the_subjects_of_squashed_commits_are_listed_but_not_what_was_undone() {
    let forge = Forge::with_pull("");
    let script = "echo 1 > src/1; git add -A; git commit -qm 'fix: one' -m 'Refs #3'
        echo 2 > src/2; git add -A; git commit -qm 'fix: undone'; git revert --no-edit HEAD
        echo 3 > src/3; git add -A; git commit -qm 'refactor: three'";
    forge.round(script).is("published");
    let message = forge.upstream("log -1 --format=%B feature");
    let start = "fix: one\n\n* fix: one\n* refactor: three\n\nRefs #3\n";
    assert!(message.starts_with(start), "{message}");
}

#[test]
fn the_comment_has_the_rounds_usage_and_the_total() {
    let mut forge = Forge::under_review("");
    let report = r#"for line in '{"input_tokens":9000,"output_tokens":1000,"cost_usd":0.25}' \
        'no JSON' '{"output_tokens":2000,"cost_usd":-7}'; do echo "$line" >> $PATCHGATE_USAGE; done"#;
    asked(&mut forge, "/fix one");
    done(&forge, report);
    assert_text(
        &forge.status(),
        &["(12k tokens, 0.25 USD)."],
        &["all rounds"],
    );
    asked(&mut forge, "/fix two");
    done(&forge, report);
    assert_text(
        &forge.status(),
        &["all rounds here", "(24k tokens, 0.50 USD)."],
        &[],
    );
}
