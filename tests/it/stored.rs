//! What an earlier release wrote still opens, whole. The files in `tests/stored/` are never edited.

use patchgate_core::plan::Plan;
use patchgate_round::conversation::Post;
use patchgate_round::ledger::Ledger;
use serde_json::Value;

use crate::support::api::ACTIONS_BOT;
use crate::support::forge::{Forge, answering, resolving};
use crate::support::world::{EDIT, FILES};
use crate::support::{assert_text, job_token};

fn stored(name: &str) -> String {
    of_version(1, name)
}

fn of_version(version: u32, name: &str) -> String {
    let root = env!("CARGO_MANIFEST_DIR");
    std::fs::read_to_string(format!("{root}/tests/stored/v{version}/{name}")).expect(name)
}

/// A later release may add fields.
fn assert_holds(new: &Value, old: &Value) {
    match old.as_object() {
        Some(fields) => fields
            .iter()
            .for_each(|(name, old)| assert_holds(&new[name], old)),
        None => assert_eq!(new, old),
    }
}

#[test]
fn version_1_of_the_policy_plan_artifact_trailer_and_comment() {
    let forge = Forge::with_pull(&stored("patchgate.toml"));
    let world = &forge.world;
    world.write("message", stored("commit-message.txt"));
    let base =
        world.sh("echo round >> src/b.txt; git commit -qaF ../message; git push -q origin feature; git rev-parse HEAD");
    let placed = |name: &str| {
        stored(name)
            .replace("SERVER", &forge.hub.server.url)
            .replace("BASE", &base)
    };

    let (old, new): (Value, _) = (
        serde_json::from_str(&placed("plan.json")).unwrap(),
        forge.plan("--pr 1 --on-moved replay"),
    );
    for part in ["policy", "scope", "target", "subject", "delivery"] {
        assert_holds(&new[part], &old[part]);
    }

    world.write("plan.json", placed("plan.json"));
    for name in ["fix.patch", "report.md", "verdict.txt"] {
        world.write(&format!("out/{name}"), placed(&format!("artifact/{name}")));
    }
    let login = forge.api().login();
    forge
        .api()
        .add_comment("1", login, &stored("comment.md").into());
    let run = forge.publish("");
    assert_eq!(
        run.is("published").paths("changes"),
        ["docs/image", "src/b.txt"]
    );
    let commit = forge.upstream("log -1 --format='%an%n%B' feature");
    assert!(
        commit
            .starts_with("Fix Bot\nfix: stored\n\nAbove.\n---\nBelow.\n\nPatchgate-Patch: sha256:"),
        "{commit}"
    );
    let comment = forge.comment();
    assert!(
        ["Did it for", "`unverified`", "| total-net-lines | 2 | 17 |"]
            .iter()
            .all(|part| comment.contains(part)),
        "{comment}"
    );
}

#[test]
fn version_1_of_paths_as_digests() {
    let forge = Forge::with_pull("");
    let mut plan = forge.plan("--pr 1");
    plan["scope"]["pull_request_paths"] = serde_json::json!({ "digests": "dW3Pzd/5k8f9bPFK" });
    forge.world.write("plan.json", plan.to_string());
    forge
        .world
        .check("touch docs/new src/new", "--plan ../plan.json")
        .refused("footprint");
    assert_eq!(
        forge
            .world
            .check("touch docs/new", "--plan ../plan.json")
            .is("approved")
            .paths("changes"),
        ["docs/new"]
    );
}

/// Version 2 added the task. An earlier round answered `T0`, and the plan is for the next, on `T1`.
#[test]
fn version_2_of_the_policy_plan_answer_comment_and_reply() {
    let stored = |name: &str| of_version(2, name);
    let mut forge = Forge::under_review(&stored("patchgate.toml"));
    let mut api = forge.api();
    api.add_thread("src/b.txt", "author", "Why?");
    api.add_review("author", "Dealt with");
    api.add_comment("1", ACTIONS_BOT, &stored("comment.md").into());
    api.add_to_thread(0, ACTIONS_BOT, &stored("reply.md"));
    api.tick();
    api.add_thread("src/a.txt", "reviewer[bot]", "Spell twenty");
    drop(api);
    let plan = stored("plan.json")
        .replace("SERVER", &forge.hub.server.url)
        .replace("BASE", &forge.upstream("rev-parse feature"));

    forge.world.write("plan.json", &plan);
    forge.world.sh("patchgate finish --plan ../plan.json");
    assert_text(&forge.status(), &["was cancelled"], &["working"]);
    assert_eq!(forge.statuses()[0], stored("comment.md"));
    forge.comment_event("author", "/fix");
    let task = forge.task("").unwrap();
    assert_text(&task, &["Spell twenty"], &["Dealt with", "Why?"]);
    let old: Value = serde_json::from_str(&plan).unwrap();
    let new: Value = serde_json::from_str(&forge.world.read("plan.json")).unwrap();
    assert_holds(&new["policy"], &old["policy"]);
    assert_eq!(new["task"]["failures"], 1);
    // That plan's round is given up, for the stored one.
    forge.api().comments.pop();

    forge.world.write("plan.json", &plan);
    forge.execute(EDIT);
    forge
        .world
        .write("out/answer.json", stored("artifact/answer.json"));
    forge.publish("").is("published");
    assert_text(&forge.api().replies()[1][0], &["Mended T1."], &[]);
    assert_eq!(forge.api().resolved(), [false, true]);
    assert_eq!(forge.task("--pr 1"), None);
}

fn version_2_on(forge: &Forge, branch: &str, name: &str) -> String {
    of_version(2, name)
        .replace("SERVER", &forge.hub.server.url)
        .replace("BASE", &forge.upstream(&format!("rev-parse {branch}")))
}

#[test]
fn version_2_of_profiles_and_grants_by_path() {
    let forge = Forge::with_pull(&of_version(2, "profiles.toml"));
    let policy = &forge.plan("--pr 1 --profile autofix")["policy"];
    assert_eq!(policy["growth"]["net-lines"], 7);
    assert_eq!(policy["protected"]["lockfiles"]["unlock"], "manifest");
    forge.execute(r"printf '\0' > src/a.png; echo more >> docs/d.md");
    forge.publish("").is("published");
    assert_text(
        &forge.upstream("log -1 --format=%B feature"),
        &["Signed-off-by"],
        &[],
    );
}

#[test]
fn version_2_of_an_offer_an_approval_and_an_origin() {
    let mut forge = Forge::under_review("");
    forge.plan("--pr 1");
    forge.execute("echo x >> .github/workflows/ci.yml");
    forge.world.set("GITHUB_RUN_ID", "78");
    let digest = &forge.world.sh("shasum -a 256 ../out/fix.patch")[..64];
    let stored = |name: &str| version_2_on(&forge, "feature", name).replace("DIGEST", digest);
    forge
        .api()
        .add_comment("1", ACTIONS_BOT, &stored("comment-offer.md").into());
    let old: Value = serde_json::from_str(&stored("plan-approval.json")).unwrap();
    let new = forge.plan(&format!("--pr 1 --approve {digest} --actor author"));
    assert_holds(&new["approval"], &old["approval"]);
    assert_eq!(new["subject"]["run"], 77);

    forge.world.write("plan.json", stored("plan-approval.json"));
    forge.world.write(
        "out/origin.json",
        stored("artifact/origin.json").replace("feature", "other"),
    );
    forge.publish("--dry-run").refused("base-mismatch");
    forge
        .world
        .write("out/origin.json", stored("artifact/origin.json"));
    assert_eq!(
        forge.publish("").is("published").json()["approved_by"],
        "author"
    );
}

#[test]
fn version_2_of_an_offer_a_question_and_failures_still_wait_for_a_person() {
    let mut forge = Forge::under_review("feedback.max-failures = 2");
    forge.api().add_review("author", "Needs work");
    let digest = "1".repeat(64);
    let offer = version_2_on(&forge, "feature", "comment-offer.md").replace("DIGEST", &digest);
    let cursor = r#"{"time":1700000001,"ids":["r5000000001"]}"#;
    let (report, _) = offer.split_once("<!-- patchgate:state").unwrap();
    let with = |state: &str| format!("{report}<!-- patchgate:state {{{state}}} -->\n");
    for (comment, reason) in [
        (with(&format!("\"asked\":{cursor}")), "question"),
        (with("\"failures\":2"), "2 rounds in a row failed"),
        (
            offer.replace("\"cursor\":null", &format!("\"cursor\":{cursor}")),
            "waits for approval",
        ),
    ] {
        forge.api().comments.clear();
        forge.api().add_comment("1", ACTIONS_BOT, &comment.into());
        forge.try_plan("--pr 1 --task ../task.md").says(reason);
    }
    forge.comment_event("author", &format!("/fix approve {digest}"));
    let plan = forge.plan("--task ../task.md");
    assert_eq!(plan["approval"]["digest"], digest);
    assert_eq!(plan["task"]["cursor"]["ids"][0], "r5000000001");
}

#[test]
fn version_2_of_a_standing_plan_its_record_and_its_pull_request() {
    let forge = Forge::new(FILES);
    forge.world.write(
        "plan.json",
        version_2_on(&forge, "main", "plan-standing.json"),
    );
    forge.execute(EDIT);
    forge.publish("").is("published");
    assert_eq!(
        forge.upstream("rev-parse refs/patchgate/bot%2Fweekly"),
        forge.upstream("rev-parse bot/weekly")
    );

    forge.api().pulls[0]["body"] = of_version(2, "pull-request.md").into();
    forge.plan("--new-pr --branch bot/weekly");
    forge.execute("echo two > docs/d.md; echo Now two. > $PATCHGATE_REPORT");
    forge.publish("").is("published");
    assert_text(
        &forge.api().pulls[0].to_string(),
        &["Weekly", "Now two."],
        &[],
    );
}

#[test]
fn version_2_of_a_review() {
    let forge = Forge::with_closed_fork();
    let plan = forge.plan("--pr 1 --on-unpushable suggest");
    forge.execute("sed -i s/more/MORE/ src/b.txt");
    let decision = forge.publish("").is("suggested").json();
    let body = of_version(2, "review.md")
        .replace("BASE", plan["base"].as_str().unwrap())
        .replace("TREE", decision["tree"].as_str().unwrap());
    forge.api().posted_reviews[0]["body"] = body.into();
    forge.publish("").is("suggested");
    assert_eq!(forge.api().posted_reviews.len(), 1);
}

fn version_3_on(forge: &Forge, base: &str, name: &str) -> String {
    of_version(3, name)
        .replace("SERVER", &forge.hub.server.url)
        .replace("BASE", base)
}

fn place_artifact(forge: &Forge, base: &str, folder: &str) {
    let root = env!("CARGO_MANIFEST_DIR");
    for file in std::fs::read_dir(format!("{root}/tests/stored/v3/{folder}")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let text = version_3_on(forge, base, &format!("{folder}/{name}"));
        forge.world.write(&format!("out/{name}"), text);
    }
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn record_of(comment: &str) -> Value {
    let (_, line) = comment.rsplit_once("<!-- patchgate:record ").unwrap();
    json(line.trim_end().strip_suffix("-->").unwrap())
}

/// Pull request 1 as it was when the stored round began, and its head.
fn reviewed() -> (Forge, String) {
    let mut forge = Forge::under_review(&of_version(3, "patchgate.toml"));
    forge
        .api()
        .add_thread("src/a.txt", "author", "Spell twenty");
    forge.api().add_review("author", "Needs work");
    forge.comment_event("author", "/fix");
    let base = forge.upstream("rev-parse feature");
    (forge, base)
}

fn add_ours(forge: &Forge, number: &str, text: &str) {
    forge.api().add_comment(number, ACTIONS_BOT, &text.into());
}

#[test]
fn version_3_of_each_plan_and_record_loses_no_field() {
    let placed = |name: &str| {
        of_version(3, name)
            .replace("SERVER", "https://example.invalid")
            .replace("BASE", &"1".repeat(40))
            .replace("PUSHED", &"2".repeat(40))
            .replace("DIGEST", &"3".repeat(64))
    };
    for name in ["plan.json", "plan-hold.json", "plan-approval.json"] {
        let plan = Plan::parse(&placed(name)).unwrap();
        let mut old = json(&placed(name));
        old.as_object_mut().unwrap().remove("version");
        assert_holds(&serde_json::to_value(plan).unwrap(), &old);
    }
    for kind in ["", "-working", "-checks", "-offer", "-approved"] {
        let comment = Post {
            author: Some(ACTIONS_BOT.into()),
            body: placed(&format!("comment{kind}.md")),
            ..Post::default()
        };
        let old = record_of(&comment.body);
        let ledger = Ledger::read(&[comment], ACTIONS_BOT);
        let record = ledger.records().next().expect(kind);
        assert_holds(&serde_json::to_value(record).unwrap(), &old);
    }
}

#[test]
fn version_3_of_the_policy_and_its_profiles() {
    let (forge, base) = reviewed();
    let old = json(&version_3_on(&forge, &base, "plan.json"));
    assert_holds(&forge.plan("--pr 1")["policy"], &old["policy"]);
    let careful = &forge.plan("--pr 1 --profile careful")["policy"];
    assert_eq!(careful["commit"]["hold"], "always");
    assert_eq!(careful["feedback"]["auto"], "on-request");
}

#[test]
fn version_3_of_a_round_that_is_under_way_and_its_artifact() {
    let (forge, base) = reviewed();
    let stored = |name: &str| version_3_on(&forge, &base, name);
    add_ours(&forge, "1", &stored("comment-working.md"));
    forge.world.write("plan.json", stored("plan.json"));
    place_artifact(&forge, &base, "artifact");
    assert_eq!(
        forge.publish("").is("published").paths("changes"),
        ["src/a.txt"]
    );

    let [report] = &forge.statuses()[..] else {
        panic!("the report did not take the place of the stored comment");
    };
    let parts = ["Spelled it out.", "The gate `true` passed", "`passed`"];
    assert_text(report, &parts, &[]);
    let pushed = forge.upstream("rev-parse feature");
    let old = stored("comment.md").replace("PUSHED", &pushed);
    assert_holds(&record_of(report), &record_of(&old));
    assert_text(&forge.api().replies()[0][0], &["Mended T0."], &[]);
}

#[test]
fn version_3_of_an_artifact_with_work_left_elsewhere() {
    let (forge, base) = reviewed();
    let plan = version_3_on(&forge, &base, "plan.json");
    forge.world.write("plan.json", plan);
    place_artifact(&forge, &base, "artifact-withheld");
    forge.publish("").is("no-patch");
    assert_text(&forge.status(), &["withheld.patch", "elsewhere.patch"], &[]);
    let restored = forge
        .world
        .sh("git apply ../out/withheld.patch ../out/elsewhere.patch; git diff --name-only");
    assert_eq!(restored, "src/a.txt\nsrc/b.txt");
}

#[test]
fn version_3_of_a_report_its_line_on_the_checks_and_a_reply() {
    let (mut forge, base) = reviewed();
    let pushed = forge.world.sh(&format!(
        "{EDIT}; git commit -qam 'fix: spell it'; git push -q origin feature; git rev-parse HEAD"
    ));
    forge.api().pulls[0]["head"]["sha"] = pushed.as_str().into();
    let report = version_3_on(&forge, &base, "comment-checks.md").replace("PUSHED", &pushed);
    add_ours(&forge, "1", &report);
    let reply = of_version(3, "reply.md");
    forge.api().add_to_thread(0, ACTIONS_BOT, &reply);
    forge.set_event("schedule", &serde_json::json!({}));
    forge.world.set("GITHUB_RUN_ID", "78");
    assert_eq!(forge.task("--pr 1"), None);

    forge.api().add_check("test", "failure");
    let task = forge.task("--pr 1").unwrap();
    assert_text(&task, &["Failed check"], &["## Thread"]);
    assert_eq!(json(&forge.world.read("plan.json"))["task"]["round"], 2);
    assert_text(
        &forge.statuses()[0],
        &["The checks failed"],
        &["The checks passed"],
    );
}

#[test]
fn version_3_of_a_reply_answers_only_the_words_that_it_names() {
    let (forge, _) = reviewed();
    let reply = of_version(3, "reply.md");
    forge.api().add_to_thread(0, ACTIONS_BOT, &reply);
    let threads =
        || forge.plan("--pr 1 --task ../task.md --comment off")["task"]["threads"].clone();
    assert_eq!(threads(), serde_json::json!([]));
    forge.api().feedback.threads[0]["comments"][0]["body"] = "Spell thirty".into();
    assert_eq!(threads()[0]["id"], "T0");
}

#[test]
fn version_3_of_a_hold_its_offer_the_approval_and_the_trailers() {
    let policy = of_version(3, "patchgate.toml");
    let mut forge = Forge::new(&format!(
        "{FILES}\ncat > .github/patchgate.toml <<'END'\n{policy}\nEND"
    ));
    forge.world.set("PATCHGATE_COMMENT_TOKEN", &job_token());
    forge.api().issue = ("It crashes", "At once", "stranger");
    let base = forge.upstream("rev-parse main");
    let plan = version_3_on(&forge, &base, "plan-hold.json");
    forge.world.write("plan.json", plan);
    forge.world.write("task.md", "It crashes");
    forge.execute(&format!("{EDIT}\n{}", answering(&resolving(&[]))));
    let held = forge.publish("").is("held").json();
    let digest = held["patch_sha256"].as_str().unwrap();

    forge.world.set("GITHUB_RUN_ID", "78");
    let stored = |name: &str| version_3_on(&forge, &base, name).replace("DIGEST", digest);
    forge.api().comments.clear();
    add_ours(&forge, "7", &stored("comment-offer.md"));
    let new = forge.plan(&format!(
        "--issue 7 --profile issues --task ../task.md --actor author --approve {digest}"
    ));
    let old = json(&stored("plan-approval.json"));
    for part in ["approval", "subject", "task"] {
        assert_holds(&new[part], &old[part]);
    }

    forge.world.write("plan.json", stored("plan-approval.json"));
    forge.publish("").is("published");
    let message = forge.upstream("log -1 --format=%B autofix/issue-7");
    let old = stored("commit-message.txt");
    assert_text(&message, &Vec::from_iter(old.lines()), &[]);
}

#[test]
fn version_3_of_the_trailers_counts_as_a_round() {
    let forge = Forge::with_pull("");
    let message = of_version(3, "commit-message.txt").replace("DIGEST", &"3".repeat(64));
    forge.world.write("message", message);
    forge
        .world
        .sh("export GIT_{AUTHOR,COMMITTER}_NAME='github-actions[bot]'
         export GIT_{AUTHOR,COMMITTER}_EMAIL='41898282+github-actions[bot]@users.noreply.github.com'
         echo round >> src/b.txt; git commit -qaF ../message; git push -q origin feature");
    let history = &forge.plan("--pr 1")["scope"]["history"];
    assert_eq!(history["in_a_row"], 1);
}
