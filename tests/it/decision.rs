//! The decision says what happened and nothing more, and every failure gives one.

use std::collections::BTreeMap;

use crate::support::forge::{Forge, UPSTREAM};
use crate::support::http::Reply;
use crate::support::world::{EDIT, FILES};
use crate::support::{Run, World, runner};

const AS_A_STEP: &str = "GITHUB_OUTPUT=$ROOT/output RUNNER_TEMP=$ROOT/tmp";

fn checks(run: &Run) -> BTreeMap<String, String> {
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let json = run.json();
    let checks = json["checks"].as_array().unwrap().iter();
    checks
        .map(|check| (text(&check["name"]), text(&check["result"])))
        .collect()
}

#[test]
fn only_a_check_that_ran_is_listed_as_passed() {
    let world = World::new(FILES);
    world.policy("[levels]\nsecret = 'off'");
    let listed = checks(world.check("chmod +x src/a.txt", "").is("approved"));
    for (name, result) in [
        ("patch", Some("passed")),
        ("growth", Some("passed")),
        ("file-kind", Some("warned")),
        ("secret", Some("off")),
        ("target", None),
        ("lease", None),
        ("conflict-marker", None),
    ] {
        assert_eq!(listed.get(name).map(String::as_str), result, "{name}");
    }
    let unread = checks(world.check_text("words\n", "").is("refused"));
    assert_eq!(unread, [("patch".into(), "failed".into())].into());
}

#[test]
fn a_target_that_could_not_be_checked_has_not_passed() {
    // The pull request is read at the start, and again just before the push.
    for answered in [0, 1] {
        let forge = Forge::executed("", EDIT);
        let reads = std::sync::atomic::AtomicUsize::new(0);
        forge.hub.proxy(move |request, real| {
            let is_pull = request.path.ends_with("/pulls/1");
            if is_pull && reads.fetch_add(1, std::sync::atomic::Ordering::SeqCst) >= answered {
                return Reply::new(403, r#"{"message":"No."}"#);
            }
            real(request)
        });
        let listed = checks(forge.publish("").is("failed"));
        assert_eq!(listed.get("target"), None);
        assert_eq!(listed.contains_key("growth"), answered == 1);
    }
}

#[test]
fn a_replay_that_leaves_nothing_shows_no_files() {
    let forge = Forge::executed("--on-moved replay", EDIT);
    forge.world.push_other(UPSTREAM, "feature", "echo x > x");
    forge.world.push_other(UPSTREAM, "feature", EDIT);
    let run = forge.publish("");
    assert_eq!(run.is("no-change").paths("changes"), [""; 0]);
    assert!(!forge.comment().contains("src/a.txt"));
}

#[test]
fn a_failure_before_the_first_request_still_gives_json_and_outputs() {
    let forge = Forge::executed("", EDIT);
    let https = forge.hub.server.url.replace("http:", "https:");
    let base = forge.upstream("rev-parse feature");
    for command in [
        format!("plan --pr 1 --api-url {https}"),
        format!("publish ../out --plan ../plan.json --api-url {https}"),
        format!("publish ../out --remote {https}/{UPSTREAM} --branch feature --base {base}"),
    ] {
        forge.world.write("output", "");
        let run = forge.world.run(&format!(
            "{AS_A_STEP} GIT_SSL_CAINFO=missing.pem patchgate {command} --format json"
        ));
        run.is("failed").says("missing.pem");
        let outputs = runner::outputs(&forge.world.read("output"));
        assert_eq!(outputs["outcome"], "failed");
        let decision = forge.world.read(&outputs["decision-file"]);
        assert_eq!(decision.trim(), run.out.trim());
    }
}

#[test]
fn execute_gives_json_and_a_verdict_when_it_cannot_start() {
    let world = World::new(FILES);
    let command = "patchgate execute --out src/a.txt/out --format json -- true";
    world.run(&format!("{AS_A_STEP} {command}")).is("failed");
    let outputs = runner::outputs(&world.read("output"));
    assert_eq!(outputs["verdict"], "command-failed");
}

#[test]
fn a_plan_that_is_not_delivered_is_a_failure() {
    let forge = Forge::with_pull("");
    let unwritable = forge
        .world
        .run("GITHUB_OUTPUT=$ROOT/home patchgate plan --pr 1");
    unwritable.exits(4).never_says("\"base\"");
}

#[cfg(target_os = "linux")]
#[test]
fn a_plan_that_meets_a_full_disk_is_a_failure() {
    let forge = Forge::with_pull("");
    let run = forge.world.run("patchgate plan --pr 1 > /dev/full");
    run.exits(4).says("cannot write the plan");
}

#[test]
fn a_wrong_flag_is_quoted_without_the_token_and_as_text() {
    let forge = Forge::new(FILES);
    forge.world.write("hostile", runner::HOSTILE);
    for arguments in [
        "$WORD",
        "publish --base \"$WORD\"",
        "publish a \"$WORD\"",
        "plan --pr \"$WORD\"",
        "check --format \"$WORD\"",
    ] {
        let with = |word: &str| {
            forge
                .world
                .run(&format!("WORD={word}; patchgate {arguments}"))
        };
        let run = with("$PATCHGATE_TOKEN");
        run.exits(2).says("error:").never_says(&forge.token);
        let run = with("$'x\\n'$(cat ../hostile)");
        assert_eq!(runner::commands(&run.exits(2).err), [""; 0]);
    }
}

#[test]
fn a_flag_that_has_no_effect_says_so() {
    let world = World::new(FILES);
    world.bare_remote();
    world.patch(EDIT);
    let dry_run = |flags: &str| world.publish("../remote.git", &format!("--dry-run {flags}"));
    for (flag, value) in [("--comment", "new"), ("--bot-login", "bot")] {
        let warning = format!("{flag} has no effect with --remote");
        dry_run(&format!("{flag} {value}"))
            .is("approved")
            .says(&warning);
    }
    dry_run("--comment off").never_says("no effect");

    let forge = Forge::with_pull("");
    let plan = forge.try_plan("--pr 1 --draft");
    plan.exits(0).says("--draft has no effect with --pr");
    forge.try_plan("--issue 7 --draft").never_says("no effect");
}

#[test]
fn execute_does_not_claim_to_keep_work_that_is_not_there() {
    let run = World::new(FILES).run("patchgate execute -- false");
    run.exits(1)
        .says("withheld.patch is empty")
        .never_says("is kept");
}
