//! `--on-unpushable suggest` and `--on-outdated skip`.

use serde_json::json;

use crate::support::api::ACTIONS_BOT;
use crate::support::forge::{Forge, UPSTREAM};
use crate::support::http::{Reply, Request};
use crate::support::world::EDIT;
use crate::support::{assert_text, job_token, runner, seeds};

const SUGGEST: &str = "--pr 1 --on-unpushable suggest";
/// The pull request added this line.
const IN_THE_DIFF: &str = "sed -i s/more/MORE/ src/b.txt";

/// Gives the decision, once taking the fix has led to the judged tree.
#[track_caller]
fn suggested(forge: &Forge, flags: &str, script: &str) -> serde_json::Value {
    forge.plan(&format!("{SUGGEST} {flags}"));
    forge.execute(script).exits(0);
    let decision = forge.publish("").is("suggested").json();
    assert_eq!(forge.take_the_fix(), decision["tree"], "{decision}");
    decision
}

#[test]
fn lines_in_the_diff_are_one_review_and_the_rest_is_a_patch() {
    let forge = Forge::with_closed_fork();
    forge
        .try_plan("--pr 1")
        .refused("target")
        .says("--on-unpushable suggest");
    let script = format!("{IN_THE_DIFF}; sed -i 1d src/b.txt; {EDIT}");
    assert_eq!(
        suggested(&forge, "", &script)["suggested"]["suggestions"],
        1
    );
    let review = forge.api().posted_reviews[0].clone();
    assert_eq!(review["user"]["login"], ACTIONS_BOT);
    assert_eq!(
        review["comments"],
        json!([{ "path": "src/b.txt", "line": 41, "side": "RIGHT", "body": "```suggestion\nMORE\n```" }])
    );
    assert_text(
        &forge.status(),
        &["does not allow edits", "-101\n", "+twenty\n"],
        &["MORE"],
    );

    // Neither a re-run of publish nor one of the formatter adds a review.
    forge.publish("").is("suggested");
    suggested(
        &forge,
        "",
        &format!("{script}; echo 'fix: again' > $PATCHGATE_MESSAGE"),
    );
    assert_eq!(forge.api().posted_reviews.len(), 1);
}

#[test]
fn it_pushes_where_it_can_and_suggests_whenever_the_token_is_denied() {
    let denied = |_: &Request, _: &dyn Fn(&Request) -> Reply| Reply::new(403, "Denied.");
    let forge = Forge::under_review("");
    forge.hub.proxy(move |request, real| {
        if request.is_push() || request.query.contains("receive-pack") {
            denied(request, real)
        } else {
            real(request)
        }
    });
    suggested(&forge, "", IN_THE_DIFF);
    forge.hub.mend();
    forge.publish("").is("published");
}

#[test]
fn it_needs_no_push_token_but_the_comment_token() {
    let mut forge = Forge::under_review("");
    forge.world.set("PATCHGATE_TOKEN", "");
    forge.try_plan("--pr 1").is("failed");
    forge.hub.take_log();
    suggested(&forge, "", IN_THE_DIFF);
    assert_text(&forge.status(), &["no token that may push"], &[]);
    assert!(
        !forge
            .hub
            .take_log()
            .iter()
            .any(|(request, _)| request.is_push())
    );

    let mut forge = Forge::with_closed_fork();
    forge.plan(SUGGEST);
    forge.execute(IN_THE_DIFF);
    forge.publish("--dry-run").is("approved");
    forge.world.set("PATCHGATE_COMMENT_TOKEN", "");
    forge
        .try_plan(SUGGEST)
        .is("failed")
        .says("PATCHGATE_COMMENT_TOKEN");
    forge
        .publish("")
        .is("failed")
        .says("PATCHGATE_COMMENT_TOKEN");
    assert!(forge.api().posted_reviews.is_empty());
}

#[test]
fn a_refused_fix_or_one_for_an_older_head_is_not_suggested() {
    let forge = Forge::with_closed_fork();
    forge.plan(SUGGEST);
    forge.execute(&format!("{IN_THE_DIFF}; touch yarn.lock"));
    forge.publish("").is("refused");
    forge.execute(IN_THE_DIFF);
    forge
        .world
        .push_other("contrib/demo.git", "main", "echo x > x");
    forge.publish("--on-moved replay").is("stale");
    assert!(forge.api().posted_reviews.is_empty());
}

#[test]
fn a_review_that_the_server_rejects_becomes_a_patch() {
    let forge = Forge::with_closed_fork();
    let wrong = json!([{ "filename": "src/a.txt", "patch": "@@ -1,40 +1,40 @@" }]).to_string();
    forge.hub.once(
        |request| request.path.ends_with("/files"),
        |_, _| Reply::new(200, wrong),
    );
    let decision = suggested(&forge, "", EDIT);
    assert_text(
        &decision["warnings"].to_string(),
        &["could not be resolved"],
        &[],
    );
}

#[test]
fn their_number_is_capped_and_a_large_rest_stays_in_the_artifact() {
    let mut forge = Forge::new("");
    forge.open_pull("seq 200 > a");
    forge.world.set("PATCHGATE_TOKEN", "");
    forge.world.set("PATCHGATE_COMMENT_TOKEN", &job_token());
    assert_eq!(
        suggested(&forge, "", "sed -i 's/[05]$/x&/' a")["suggested"]["suggestions"],
        30
    );

    forge.execute("seq -f '%0200g' 200 > a");
    assert_eq!(
        forge.publish("").is("suggested").json()["suggested"]["is_whole"],
        false
    );
    assert_text(
        &forge.status(),
        &["too large", "gh run download", "git am"],
        &[],
    );
}

#[test]
fn without_its_comment_a_partial_review_is_a_failure() {
    let forge = Forge::with_closed_fork();
    forge.plan(SUGGEST);
    forge.execute(EDIT);
    forge.hub.once(
        |request| request.method == "POST" && request.path.ends_with("/comments"),
        |_, _| Reply::new(403, "{}"),
    );
    forge.publish("").is("failed");
}

#[test]
fn every_kind_of_file_comes_through_the_patch() {
    let script = r#"chmod +x src/b.txt; printf 'a\0b' > src/blob; git mv src/a.txt "src/ä b.txt"; : > src/empty
        rm docs/d.md; ln -s ../src docs/d.md; echo '<!-- patchgate:state {} -->' > src/marker"#;
    let forge = Forge::with_closed_fork();
    suggested(&forge, "--grant all --allow '**'", script);
    assert_text(&forge.status(), &[], &["patchgate:state"]);
}

#[test]
fn all_suggestions_and_the_patch_give_the_judged_tree() {
    const LINES: [&str; 10] = [
        "a",
        "b",
        "",
        " ",
        "```",
        "````suggestion",
        "\t@ann",
        "~~~",
        "-- ",
        "é",
    ];
    fn edited(rng: &mut fastrand::Rng, lines: &[String]) -> Vec<String> {
        let mut lines = lines.to_vec();
        for _ in 0..rng.usize(1..5) {
            let start = rng
                .choice([0, lines.len(), rng.clone().usize(..=lines.len())])
                .unwrap();
            let end = lines.len().min(start + rng.usize(..3));
            let new = Vec::from_iter(
                (0..rng.usize(..3)).map(|_| LINES[rng.usize(..LINES.len())].to_owned()),
            );
            lines.splice(start..end, new);
        }
        lines
    }
    let (mut suggestions, mut patches) = (0, 0);
    for seed in seeds(8) {
        let (mut rng, mut forge) = (fastrand::Rng::with_seed(seed), Forge::new(""));
        for name in 0..8 {
            let mut lines = Vec::from_iter((0..rng.usize(..25)).map(|n| n.to_string()));
            let end = if rng.u8(..5) == 0 { "\r\n" } else { "\n" };
            for version in ["base", "head", "fix"] {
                let last = if rng.u8(..5) == 0 { "" } else { end };
                forge
                    .world
                    .write(&format!("{version}/d/{name}"), lines.join(end) + last);
                lines = edited(&mut rng, &lines);
            }
        }
        forge
            .world
            .sh("cp -r ../base/d .; git add -A; git commit -qm files; git push -q origin main");
        forge.open_pull("cp -r ../head/d .");
        forge.world.set("PATCHGATE_TOKEN", "");
        forge.world.set("PATCHGATE_COMMENT_TOKEN", &job_token());
        let decision = suggested(&forge, "", "cp -r ../fix/d .");
        assert_eq!(decision["warnings"], json!([]), "seed {seed}");
        suggestions += decision["suggested"]["suggestions"].as_u64().unwrap();
        patches += u64::from(decision["suggested"]["patch"].is_string());
    }
    assert!(suggestions > 20 && patches > 4, "{suggestions} {patches}");
}

#[test]
fn what_was_merged_closed_or_moved_is_skipped_quietly() {
    const SKIP: &str = "--on-outdated skip --comment update";
    let changes: [fn(&Forge); 3] = [
        |forge| forge.api().pulls[0]["state"] = "closed".into(),
        |forge| drop(forge.world.push_other(UPSTREAM, "feature", "echo x > x")),
        |forge| drop(forge.upstream("branch -D feature")),
    ];
    for change in changes {
        let mut forge = Forge::with_pull("");
        let head = forge.api().pulls[0]["head"].clone();
        let run = json!({ "id": 5, "event": "pull_request", "head_sha": head["sha"], "head_branch": "feature", "head_repository": head["repo"] });
        forge.set_event(
            "workflow_run",
            &json!({ "action": "completed", "workflow_run": run }),
        );
        forge.plan(SKIP);
        forge.execute(EDIT);
        change(&forge);
        forge.world.set("GITHUB_ACTIONS", "true");
        forge.world.set("GITHUB_OUTPUT", "../output");
        forge
            .publish("")
            .is("skipped")
            .never_says("::error")
            .never_says("::warning");
        forge.try_plan(SKIP).is("skipped").never_says("::error");
        assert_eq!(
            runner::outputs(&forge.world.read("output"))["has-work"],
            "false"
        );
        assert!(forge.api().comments.is_empty());
        assert_ne!(forge.try_plan("").code, 0);
    }
    let forge = Forge::executed(SKIP, "touch yarn.lock");
    forge.publish("").is("refused");
}

#[test]
fn the_patch_is_committed_with_the_plans_subject() {
    let forge = Forge::with_closed_fork();
    suggested(&forge, "--message 'style: format'", EDIT);
    assert_text(&forge.status(), &["git commit -m 'style: format' &&"], &[]);
}
