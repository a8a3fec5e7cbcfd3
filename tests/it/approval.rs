//! From a refusal to `/fix approve DIGEST` to the commit.

use serde_json::json;

use crate::support::forge::{Forge, UPSTREAM, answering, resolving};
use crate::support::world::{EDIT, FILES};
use crate::support::{assert_text, new_file, runner, token};

const WORKFLOW: &str = "echo x >> .github/workflows/ci.yml";

/// Gives the digest.
fn refuse(forge: &Forge, script: &str) -> String {
    forge.execute(script);
    let decision = forge.publish("").is("refused").json();
    decision["patch_sha256"].as_str().unwrap().to_owned()
}

fn refused(script: &str) -> (Forge, String) {
    let mut forge = Forge::under_review("");
    forge.plan("--pr 1");
    let digest = refuse(&forge, script);
    forge.world.set("GITHUB_RUN_ID", "78");
    (forge, digest)
}

#[test]
fn one_comment_publishes_the_earlier_runs_patch_and_ends_its_round() {
    let mut forge = Forge::under_review("");
    forge
        .api()
        .add_thread("src/a.txt", "author", "Spell twenty");
    forge.task("--pr 1").unwrap();
    let digest = refuse(
        &forge,
        &format!("{EDIT}; {WORKFLOW}\n{}", answering(&resolving(&["T0"]))),
    );
    let line = format!("\n/fix approve {digest}\n");
    assert_text(
        &forge.status(),
        &[&line, "\n+x\n", "\n-20\n+twenty\n"],
        &["was cut", "--grant", "--allow"],
    );

    forge.world.set("GITHUB_RUN_ID", "78");
    forge.comment_event("author", line.trim());
    forge.world.sh(
        "GITHUB_OUTPUT=../output patchgate plan --task ../task.md --actor author > ../plan.json",
    );
    let outputs = runner::outputs(&forge.world.read("output"));
    assert_eq!(
        ["has-work", "approved", "run-id"].map(|name| &outputs[name]),
        ["false", &digest, "77"]
    );
    for outcome in ["published", "already-published"] {
        assert_eq!(
            forge.publish("").is(outcome).json()["approved_by"],
            "author"
        );
    }
    let trailers = forge.upstream("log -1 --format='%(trailers)' feature");
    assert_eq!(
        trailers,
        format!("Patchgate-Approved-By: author\nPatchgate-Patch: sha256:{digest}")
    );
    assert_text(
        &forge.status(),
        &["`author` approved", "warning `protected-path`"],
        &["/fix approve"],
    );
    assert_eq!(forge.api().resolved(), [true]);
    assert_eq!(forge.api().replies()[0].len(), 1);
    forge.set_event("workflow_dispatch", &json!({}));
    assert_eq!(forge.task("--pr 1"), None);
}

#[test]
fn it_takes_a_writer_and_the_whole_digest_of_the_last_refusal() {
    let (mut forge, digest) = refused(WORKFLOW);
    forge
        .try_plan(&format!("--pr 1 --approve {digest}"))
        .exits(2)
        .says("--actor");
    forge
        .try_plan(&format!(
            "--pr 1 --actor author --approve {}",
            &digest[..40]
        ))
        .exits(2);
    forge
        .try_plan(&format!("--pr 1 --actor stranger --approve {digest}"))
        .refused("target");

    forge.comment_event("stranger", &format!("/fix approve {digest}"));
    forge.try_plan("").refused("approval");
    forge.try_plan("--actor author").refused("approval");
    for wrong in ["", &digest[..40], &"1".repeat(64)] {
        forge.comment_event("author", &format!("/fix approve {wrong}"));
        forge
            .try_plan("--actor author --comment update")
            .refused("approval");
    }
    forge.comment_event(
        "author",
        &format!("/fix approve `{}`\r\n", digest.to_uppercase()),
    );
    forge.plan("--actor author");
    forge.publish("").is("published");
}

#[test]
fn another_patch_is_refused_even_if_the_policy_would_pass_it() {
    let (forge, digest) = refused(WORKFLOW);
    forge.plan(&format!("--pr 1 --actor author --approve {digest}"));
    forge.world.sh("cp ../out/fix.patch ../approved.patch");
    for patch in [new_file("src/new", "x"), String::new()] {
        forge.world.write("out/fix.patch", patch);
        forge.publish("").refused("approval");
    }
    forge.world.sh("cp ../approved.patch ../out/fix.patch");
    forge.publish("").is("published");
}

#[test]
fn it_holds_on_no_other_base_even_for_a_patch_that_names_none() {
    let forge = Forge::executed("", EDIT);
    forge
        .world
        .write("out/fix.patch", new_file(".github/workflows/new.yml", "x"));
    let digest = forge.publish("").is("refused").json()["patch_sha256"].clone();
    let approve = format!("--pr 1 --actor author --on-moved replay --approve {digest}");
    forge.plan(&approve);
    let theirs = forge.world.push_other(UPSTREAM, "feature", "echo x > x");
    forge.publish("").refused("footprint protected-path");
    assert_text(&forge.status(), &[], &["/fix approve"]);
    forge.try_plan(&approve).is("stale");
    assert_eq!(forge.upstream("rev-parse feature"), theirs);
}

#[test]
fn it_lifts_neither_a_secret_nor_a_change_to_the_policy() {
    let secret = token(8);
    for (patch, rule) in [
        (new_file("docs/key", &secret), "secret"),
        (new_file(".github/PatchGate.toml/x", "x"), "protected-path"),
    ] {
        let forge = Forge::executed("", EDIT);
        forge.world.write("out/fix.patch", patch);
        let digest = forge.publish("").is("refused").json()["patch_sha256"].clone();
        assert_text(&forge.status(), &[], &["/fix approve", &secret]);
        forge.plan(&format!("--pr 1 --actor author --approve {digest}"));
        forge.publish("").refused(rule);
    }
}

#[test]
fn the_diff_is_inert_and_a_cut_is_told_beside_the_line() {
    let hostile =
        r"printf '```\n@ann </details> <!-- patchgate:state x -->\n\xe2\x80\xae\n' > docs/d.md";
    let (forge, _) = refused(hostile);
    assert_text(
        &forge.status(),
        &["````diff", "\\u{202e}"],
        &["@ann", "<!-- patchgate:state x", "\u{202e}", "was cut"],
    );

    let long = format!(
        "seq 9000 > src/long; yes '@a @b' | head -9000 > src/z; {WORKFLOW}; seq 30000 > $PATCHGATE_REPORT"
    );
    for script in [&long, r"printf 'a\0' > src/image"] {
        let status = refused(script).0.status();
        let (_, after_the_line) = status.split_once("/fix approve").unwrap();
        assert!(after_the_line[..150].contains("was cut"), "{status}");
        assert!(
            status.contains("+++ src/image") || status.contains("+++ .github/workflows/ci.yml")
        );
    }
}

#[test]
fn an_issues_patch_keeps_its_base_while_main_moves_on() {
    let forge = Forge::new(FILES);
    let base = forge.plan("--issue 7")["base"].clone();
    let digest = refuse(&forge, WORKFLOW);
    forge
        .world
        .push_other(UPSTREAM, "main", "echo x > .github/workflows/other.yml");
    forge.plan(&format!("--issue 7 --actor author --approve {digest}"));
    forge.publish("").is("published");
    assert_eq!(
        (
            forge.upstream("rev-parse autofix/issue-7^"),
            forge.api().pulls.len()
        ),
        (base.as_str().unwrap().into(), 1)
    );
}

#[test]
fn a_merge_round_keeps_its_second_parent() {
    let forge = Forge::with_pull("");
    let main = forge.world.push_other(UPSTREAM, "main", "echo x > x");
    forge.plan("--pr 1 --merge");
    let digest = refuse(
        &forge,
        &format!("git merge -q $PATCHGATE_MERGE; {WORKFLOW}"),
    );
    forge.world.push_other(UPSTREAM, "main", "echo y > y");
    forge.plan(&format!("--pr 1 --actor author --approve {digest}"));
    forge.publish("").is("published");
    assert_eq!(forge.upstream("rev-parse feature^2"), main);
}

#[test]
fn the_line_is_offered_only_where_a_workflow_can_hear_it() {
    for (event, flags, is_offered) in [
        ("workflow_run", "", false),
        ("workflow_run", "--task ../task.md", true),
        ("issue_comment", "", true),
    ] {
        let mut forge = Forge::under_review("");
        forge.api().add_review("author", "Mend the workflow.");
        forge.plan(&format!("--pr 1 {flags}"));
        forge.execute(&format!("{WORKFLOW}\n{}", answering(&resolving(&[]))));
        forge.world.set("GITHUB_EVENT_NAME", event);
        forge.publish("").is("refused");
        assert_text(&forge.status(), &["\n+x\n"], &[]);
        assert_eq!(forge.status().contains("/fix approve"), is_offered);
    }
}
