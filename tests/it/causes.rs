//! What a server's odd answers lead to, under the `on-*` flags.

use serde_json::{Value, json};

use crate::support::assert_text;
use crate::support::forge::{Forge, UPSTREAM};
use crate::support::http::Reply;
use crate::support::world::EDIT;

const SUGGEST: &str = "--on-unpushable suggest";

fn refuse_pushes(forge: &Forge, saying: &str) {
    let hook = format!("{UPSTREAM}/hooks/pre-receive");
    forge
        .world
        .write(&hook, format!("#!/bin/sh\nprintf '{saying}'; exit 1\n"));
    forge.world.sh(&format!("chmod +x ../{hook}"));
}

#[test]
fn a_name_that_is_taken_is_not_outdated() {
    let forge = Forge::with_pull("");
    forge.world.sh("git checkout -q main");
    forge.world.patch(EDIT);
    let flags = "--branch feature --create --base $(git rev-parse HEAD) --on-outdated skip";
    let publish = format!("patchgate publish ../fix.patch --remote ../{UPSTREAM} {flags}");
    forge
        .world
        .run(&format!("{publish} --format json"))
        .is("stale");
}

#[test]
fn a_pull_request_in_the_merge_queue_is_outdated() {
    let forge = Forge::executed("", EDIT);
    let queued = "A pull request for this branch has been added to a merge queue.";
    refuse_pushes(
        &forge,
        &format!("GH006: Protected branch update failed.\\n{queued}"),
    );
    forge.publish("--on-outdated skip").is("skipped");
    forge.publish("").is("failed").says("out of the queue");
}

#[test]
fn a_deleted_accounts_pull_request_is_outdated() {
    let forge = Forge::with_pull("");
    forge.api().pulls[0]["head"]["label"] = Value::Null;
    forge.api().pulls[0]["head"]["repo"] = Value::Null;
    forge.try_plan("--pr 1 --on-outdated skip").is("skipped");
}

#[test]
fn a_refusal_holds_no_nul() {
    let forge = Forge::executed("", EDIT);
    let packet = |band: u8, text: &str| format!("{:04x}{}{text}", text.len() + 5, band as char);
    let status = "000eunpack ok\n0023ng refs/heads/feature declined\n0000";
    let reply = packet(2, "not\0 today\n\0") + &packet(1, status) + "0000";
    forge.hub.once(
        |request| request.path.ends_with("/git-receive-pack"),
        move |_, _| Reply::new(200, reply.clone()),
    );
    forge
        .publish("")
        .is("failed")
        .says("not today")
        .never_says("u0000");
}

#[test]
fn a_replayed_fix_that_is_suggested_says_so() {
    let forge = Forge::under_review("");
    forge.plan(&format!("--pr 1 --on-moved replay {SUGGEST}"));
    forge.execute(EDIT);
    let head = forge
        .world
        .push_other(UPSTREAM, "feature", "echo x > src/x");
    refuse_pushes(&forge, "Permission denied");
    assert_eq!(
        forge.publish("").is("suggested").json()["replayed_onto"],
        head
    );
    assert_text(&forge.status(), &["the gate saw the older head"], &[]);
}

#[test]
fn a_private_fork_gets_suggestions_or_a_remedy_that_can_work() {
    let forge = Forge::with_closed_fork();
    forge.api().pulls[0]["maintainer_can_modify"] = true.into();
    forge.hub.proxy(
        |request, real| match request.path.starts_with("/contrib/") {
            true => Reply::new(404, "Repository not found."),
            false => real(request),
        },
    );
    let stopped = forge.try_plan("--pr 1");
    stopped
        .is("failed")
        .says(SUGGEST)
        .never_says("contents: write");
    forge.plan(&format!("--pr 1 {SUGGEST}"));
    forge.execute("sed -i s/more/less/ src/b.txt");
    forge.publish("").is("suggested");
}

#[test]
fn a_file_list_that_the_server_will_not_give_costs_no_fix() {
    let forge = Forge::with_closed_fork();
    forge.plan(&format!("--pr 1 {SUGGEST}"));
    forge.execute("sed -i s/more/less/ src/b.txt");
    let too_large = json!({ "message": "The diff is too large" }).to_string();
    forge.hub.once(
        |request| request.path.ends_with("/files"),
        move |_, _| Reply::new(422, too_large.clone()),
    );
    forge.publish("").is("suggested");
    assert_text(&forge.status(), &["+less"], &[]);
}
