//! The brief that the command gets, and the answer that it gives.

use serde_json::{Value, json};

use crate::support::forge::{Forge, answering, resolving};
use crate::support::world::{EDIT, FILES};
use crate::support::{World, assert_text, token};

fn with_task(policy: &str) -> Forge {
    let forge = Forge::under_review(policy);
    forge
        .api()
        .add_thread("src/a.txt", "author", "Spell twenty");
    forge.task("--pr 1").unwrap();
    forge
}

fn asking() -> String {
    answering(
        &json!({ "status": "needs-human", "message": "Which spelling, @ann?", "report": "Tried both." }),
    )
}

#[test]
fn the_brief_has_the_task_and_every_rule() {
    let forge = with_task(
        "grant = [\"binary\"]\n[footprint]\nallow = [\"docs/\"]\n[growth]\nnet-lines = 30\ntotal-net-lines = 50\n\
         [commit]\nsubject = \"conventional\"",
    );
    forge.execute("seq 45 >> src/a.txt; sed -i 1,20d src/b.txt");
    forge.publish("").is("published");
    forge.api().add_review("author", "Needs work");
    forge.task("--pr 1").unwrap();
    forge.execute_with("--gate 'make test'", "cp $PATCHGATE_TASK ../brief.md");
    let brief = crate::outcomes::with_numbered_ids(&forge.world.read("brief.md"));
    insta::assert_snapshot!(brief);
}

#[test]
fn a_task_of_ones_own_needs_no_plan() {
    let world = World::new(FILES);
    world.write("task.md", "\u{feff}Spell it.\r\n");
    let execute = "patchgate execute --out ../out --task";
    world.sh(&format!(
        "{execute} ../task.md -- sh -c 'cp $PATCHGATE_TASK src/brief'"
    ));
    assert_text(
        &world.read("repo/src/brief"),
        &["Spell it.", "# Rules"],
        &["\u{feff}"],
    );
    world.sh(&format!(
        "cp ../task.md .; {execute} task.md --earlier-edits include -- true"
    ));
    assert_text(&world.read("out/fix.patch"), &["src/brief"], &["b/task.md"]);
    let run = world.run(&format!("{execute} ../missing.md -- true"));
    run.exits(2).says("missing.md");
}

#[test]
fn the_schema_is_strict_at_every_level() {
    let world = World::new(FILES);
    world.sh("patchgate execute --out ../out -- sh -c 'cp $PATCHGATE_ANSWER_SCHEMA ../schema'");
    let schema: Value = serde_json::from_str(&world.read("schema")).unwrap();
    for object in [&schema, &schema["properties"]["replies"]["items"]] {
        let mut required = object["required"].as_array().unwrap().clone();
        required.sort_by_key(Value::to_string);
        let mut fields = Vec::from_iter(object["properties"].as_object().unwrap().keys());
        fields.sort();
        assert_eq!(json!(required), json!(fields));
        assert_eq!(object["additionalProperties"], false);
    }
}

#[test]
fn it_travels_redacted_and_its_message_is_the_commits() {
    let (forge, secret) = (with_task(""), token(3));
    let mut answer = resolving(&["T0"]);
    answer["report"] = format!("Used {secret}").into();
    answer["replies"][0]["body"] = format!("With {secret}").into();
    let with_bom = format!(
        "{}\nsed -i '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' $PATCHGATE_ANSWER",
        answering(&answer)
    );
    forge.execute(&format!("{EDIT}\n{with_bom}")).exits(0);
    assert_text(
        &forge.world.read("out/answer.json"),
        &["Used ", "With "],
        &[&secret],
    );
    forge.publish("").is("published");
    assert_eq!(
        forge.upstream("log -1 --format=%s feature"),
        "fix: spell it"
    );
}

#[test]
fn needs_human_withholds_the_patch_and_leads_with_the_question() {
    let forge = with_task("");
    let (head, flags) = (
        forge.upstream("rev-parse feature"),
        "--gate 'touch ../ran' --repair 'touch ../ran'",
    );
    let run = forge.execute_with(flags, &format!("{EDIT}\n{}", asking()));
    run.exits(1).says("| Which spelling");
    assert_eq!(forge.world.read("out/verdict.txt"), "needs-human\n");
    assert!(forge.world.has("out/withheld.patch"));
    assert!(!forge.world.has("out/fix.patch") && !forge.world.has("ran"));

    forge.publish("").is("needs-human");
    let status = forge.status();
    let lead = Vec::from_iter(status.lines().filter(|line| !line.is_empty()).take(3));
    assert!(
        lead[1].contains("has a question") && lead[2] == "> Which spelling, `@ann?`",
        "{status}"
    );

    let loose = r#"{"status":"needs_human","replies":[{"id":2}]}"#;
    forge.world.write("out/answer.json", loose);
    // Nor is a patch taken that hostile code puts beside such an answer.
    forge
        .world
        .sh("cp ../out/withheld.patch ../out/fix.patch; echo passed > ../out/verdict.txt");
    forge.publish("").is("needs-human");
    assert_eq!(forge.upstream("rev-parse feature"), head);
}

#[test]
fn a_question_waits_for_its_answer() {
    let forge = with_task("");
    forge.execute(&asking());
    forge.publish("").is("needs-human");
    assert_eq!(forge.task("--pr 1"), None);
    forge
        .api()
        .add_comment("1", "author", &"The British one".into());
    let present = ["Spell twenty", "Which spelling", "The British one"];
    assert_text(&forge.task("--pr 1").unwrap(), &present, &[]);
}

#[test]
fn no_change_and_no_answer_is_a_failure() {
    let forge = with_task("");
    for script in ["true", &answering(&json!({ "status": "done" }))] {
        forge.execute(script).exits(1).says("gave no answer");
        forge.publish("").is("no-patch").says("sandbox");
    }
    // The publisher tells by itself, whatever the verdict says.
    forge
        .world
        .sh("touch ../out/fix.patch; echo no-change > ../out/verdict.txt");
    forge.publish("").is("no-patch");

    let answer = json!({ "status": "done", "report": "It is right as it is." });
    forge.execute(&answering(&answer)).exits(0);
    forge.publish("").is("no-change");
}

#[test]
fn an_answer_inside_a_code_fence_is_taken() {
    let forge = with_task("");
    let question = r#"{"status": "needs-human", "message": "May I drop ```the table```?"}"#;
    for answer in [
        format!("```json\n{question}\n```\n"),
        format!(
            "\u{feff}Here it is:\r\n\r\n~~~\r\n{question}\r\n~~~\r\nI ran:\r\n```sh\r\nmake\r\n```"
        ),
    ] {
        forge.world.write("answer", answer);
        forge.execute(&format!("{EDIT}; cp ../answer $PATCHGATE_ANSWER"));
        forge.publish("").is("needs-human").says("May I drop");
    }
}

#[test]
fn an_answer_that_cannot_be_read_goes_to_the_repair_and_then_withholds() {
    let forge = with_task("");
    let two = "```\n{\"status\": \"done\"}\n```\n```\n{\"status\": \"needs-human\",}\n```";
    let script = format!("{EDIT}; cp ../answer $PATCHGATE_ANSWER");
    let flags = "--repair 'cp $PATCHGATE_FEEDBACK ../feedback; : > $PATCHGATE_ANSWER'";
    let taken_back = "```\n{\"status\": \"done\"}\n```\nNo, this needs a human.";
    for answer in [r#"{"status": "gave up"}"#, "I gave up", two, taken_back] {
        forge.world.write("answer", answer);
        forge.execute_with(flags, &script).exits(1);
        assert_text(&forge.world.read("feedback"), &["cannot be read"], &[]);
        assert_text(&forge.world.read("out/report.md"), &[answer], &[]);
        assert_text(&forge.world.read("out/withheld.patch"), &["+twenty"], &[]);
        forge.publish("").is("no-patch");
    }

    forge.world.write("repair.sh", answering(&resolving(&[])));
    let flags = "--repair 'sh ../repair.sh'";
    forge
        .execute_with(flags, "echo Fine > $PATCHGATE_ANSWER")
        .exits(0)
        .says("no-change");
    forge.execute_with(flags, &script).exits(0);
    forge.publish("").is("published");
}

#[test]
fn the_publisher_pushes_nothing_beside_an_answer_that_it_cannot_read() {
    let forge = with_task("");
    forge.execute(EDIT).exits(0);
    let deep = "[".repeat(100_000);
    let large = " ".repeat(2 << 20);
    for bad in [
        "{",
        "[]",
        r#"{"status":"done","replies":[1]}"#,
        &deep,
        &large,
    ] {
        forge.world.write("out/answer.json", bad);
        forge
            .publish("--dry-run")
            .is("no-patch")
            .says("cannot be read");
    }
    forge
        .world
        .write("out/answer.json", resolving(&[]).to_string());
    forge.publish("").is("published");
}

#[test]
fn a_repair_may_answer_anew_or_leave_the_answer_standing() {
    let forge = with_task("");
    let script = format!("{EDIT}\n{}", answering(&resolving(&["T0"])));
    let flags = "--gate 'test -e src/ok' --repair 'bash ../repair.sh'";
    forge
        .world
        .write("repair.sh", "touch src/ok; : > $PATCHGATE_ANSWER");
    forge.execute_with(flags, &script).exits(0);
    assert_text(&forge.world.read("out/answer.json"), &["Mended T0."], &[]);
    assert_text(&forge.world.read("out/fix.patch"), &["fix: spell it"], &[]);

    forge.world.write("repair.sh", asking());
    forge.execute_with(flags, &script).exits(1);
    assert_eq!(forge.world.read("out/verdict.txt"), "needs-human\n");
}

#[test]
fn an_issues_pull_request_takes_the_report_and_the_issues_title() {
    let opened = |title: &'static str, answer: Value| {
        let forge = Forge::new(FILES);
        forge.api().issue = (title, "", "author");
        forge.task("--issue 7").unwrap();
        forge.execute(&format!("{EDIT}\n{}", answering(&answer)));
        forge.publish("").is("published");
        let pull = forge.api().pulls[0].clone();
        assert_text(
            pull["body"].as_str().unwrap(),
            &["> Spelled it out.", "Closes #7"],
            &[],
        );
        pull["title"].clone()
    };
    let untitled = json!({ "status": "done", "report": "Spelled it out." });
    assert_eq!(opened("It crashes", resolving(&[])), "fix: spell it");
    assert_eq!(opened("It crashes", untitled.clone()), "It crashes");
    assert!(!opened("Closes #8", untitled).to_string().contains("#8"));
}
