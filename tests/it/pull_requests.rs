//! `plan` and `publish` for a pull request.

use serde_json::{Value, json};

use crate::support::api::repo;
use crate::support::forge::{Forge, UPSTREAM};
use crate::support::http::{Reply, Request};
use crate::support::hub::Hub;
use crate::support::new_file;
use crate::support::world::{EDIT, FILES};

/// The paths among `paths` that the plan refuses.
fn refused(forge: &Forge, paths: &str) -> Vec<String> {
    let patch: String = paths.split(' ').map(|path| new_file(path, "x")).collect();
    forge.world.sh("git fetch -q origin");
    forge
        .world
        .check_text(patch, "--plan ../plan.json")
        .paths("findings")
}

#[test]
fn a_round_is_published_and_the_laptop_agrees() {
    let forge = Forge::with_pull("");
    let published = forge.round(EDIT).is("published").json();
    assert_eq!(
        (&published["commit"], &published["pull_request"]["number"]),
        (&forge.upstream("rev-parse feature").into(), &1.into())
    );
    let replayed = forge
        .world
        .run("patchgate check ../out --plan \"$(cat ../plan.json)\" --format json")
        .is("approved")
        .json();
    for key in ["tree", "findings", "changes", "growth", "patch_sha256"] {
        assert_eq!(published[key], replayed[key], "{key}");
    }
    forge.publish("").is("already-published");
    assert!(forge.comment().contains("patchgate already-published"));
}

#[test]
fn the_footprint_is_what_people_changed_since_the_merge_base() {
    let forge = Forge::new(&format!(
        "{FILES}; mkdir -p packages/a packages/b; echo > packages/b/x; echo > README; echo '[footprint]\nareas = [\"packages/*\"]' > .github/patchgate.toml"
    ));
    forge.open_pull(
        "echo > packages/a/x; echo {} > packages/a/package.json; echo 1 > README; git mv docs/d.md packages/a/",
    );
    forge
        .world
        .push_other(UPSTREAM, "main", "echo x >> src/a.txt");
    let paths = "docs/n packages/a/deep/n packages/a/deep/requirements.txt packages/a/yarn.lock packages/b/n packages/b/n_test.go root src/n";
    let outside = ["packages/b/n", "root", "src/n", "packages/a/yarn.lock"];
    forge.plan("--pr 1");
    assert_eq!(refused(&forge, paths), outside);

    forge
        .world
        .sh("git pull -q --no-rebase --no-edit origin main; git push -q origin feature");
    forge.plan("--pr 1 --allow 'packages/b/**' --allow root");
    assert_eq!(refused(&forge, paths), ["src/n", "packages/a/yarn.lock"]);

    // A round under wider flags does not widen the next one.
    forge.execute("echo 2 > packages/b/x").exits(0);
    forge.publish("").is("published");
    forge.plan("--pr 1");
    assert_eq!(refused(&forge, paths), outside);
}

#[test]
fn our_own_commit_unlocks_no_class_and_a_forged_trailer_widens_nothing() {
    let forge = Forge::new(FILES);
    forge.world.sh("git checkout -qb feature; echo > src/package.json; git add -A; git commit -qm x -m 'Patchgate-Patch: sha256:0'; git push -q origin feature");
    forge.api().add_pull("owner/demo", "feature", "author")["body"] =
        "<!-- patchgate:pull-request -->".into();
    forge.plan("--pr 1");
    assert_eq!(
        refused(&forge, "src/n tests/Cargo.toml"),
        ["src/n", "tests/Cargo.toml"]
    );
}

#[test]
fn a_plan_for_3000_files_fits_in_a_variable() {
    let forge = Forge::new(&format!(
        "{FILES}; echo '[footprint]\npull-request = \"files\"' > .github/patchgate.toml"
    ));
    forge.open_pull(&format!(
        "for n in $(seq 3000); do : > src/{}$n; done",
        "long-name-".repeat(8)
    ));
    forge.plan("--pr 1");
    assert!(forge.world.read("plan.json").len() < 64 << 10);
    let check = |edit: &str| forge.world.check(edit, "--plan \"$(cat ../plan.json)\"");
    check("echo x > $(ls src/long*-2999)").is("approved");
    check("echo x > src/a.txt; echo x > src/n_test.go")
        .refused("footprint")
        .says("src/n_test.go");
}

#[test]
fn plan_fails_early() {
    let forge = Forge::with_fork();
    let original = forge.api().pulls[0].clone();
    for (pointer, value, cause) in [
        ("/state", json!("closed"), "is closed"),
        (
            "/maintainer_can_modify",
            json!(false),
            "Allow edits by maintainers",
        ),
        ("/head/repo", Value::Null, "fork behind"),
        ("/head/ref", json!("gone"), "gone was deleted"),
    ] {
        *forge.api().pulls[0].pointer_mut(pointer).unwrap() = value;
        forge
            .try_plan("--pr 1 --comment update")
            .refused("target")
            .says(cause);
        assert!(forge.comment().contains(cause));
        forge.api().pulls[0] = original.clone();
    }
    assert_eq!(
        forge
            .world
            .run("patchgate plan --pr 9")
            .exits(4)
            .says("404")
            .out,
        ""
    );
    forge
        .try_plan("--pr 1 --actor reader")
        .refused("target")
        .says("reader has no write access");
    forge.try_plan("--pr 1 --actor author").exits(0);
    forge.api().can_push = false;
    forge.try_plan("--pr 1").is("failed").says("cannot push");
    forge.api().can_push = true;
    forge.hub.once(
        |request| request.path.starts_with("/contrib/") && request.query.contains("receive-pack"),
        |_, _| Reply::new(403, "Permission to contrib/demo.git denied to bot."),
    );
    forge
        .try_plan("--pr 1")
        .is("failed")
        .says("denied to bot")
        .says("--on-unpushable suggest");
}

#[test]
fn a_forks_main_takes_a_push_and_ours_does_not() {
    let forge = Forge::with_fork();
    let before = forge.upstream("rev-parse main");
    let commit = forge.round(EDIT).is("published").json()["commit"].take();
    assert_eq!(
        (commit, before),
        (
            forge
                .world
                .sh("git -C ../contrib/demo.git rev-parse main")
                .into(),
            forge.upstream("rev-parse main")
        )
    );
    forge.publish("").is("already-published");
    forge.api().add_pull("owner/demo", "main", "author");
    forge
        .try_plan("--pr 2")
        .refused("target")
        .says("default branch");
}

#[test]
fn the_state_is_checked_again_just_before_the_push() {
    let forge = Forge::with_pull("");
    forge.plan("--pr 1");
    forge.execute(EDIT).exits(0);
    let (before, mut merged) = (
        forge.upstream("rev-parse feature"),
        forge.api().pulls[0].clone(),
    );
    (merged["state"], merged["merged"]) = ("closed".into(), true.into());
    let reads = std::sync::atomic::AtomicUsize::new(0);
    let second_read = move |request: &Request| {
        request.path.ends_with("/pulls/1")
            && reads.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == 1
    };
    forge
        .hub
        .once(second_read, move |_, _| Reply::new(200, merged.to_string()));
    forge.publish("").refused("target").says("is merged");
    assert_eq!(forge.upstream("rev-parse feature"), before);
}

#[test]
fn each_event_leads_to_its_subject() {
    let mut forge = Forge::with_fork();
    let head = forge.world.sh("git rev-parse HEAD");
    (0..4).for_each(|_| {
        forge.api().add_pull("owner/demo", "main", "other")["head"]["ref"] = "main".into()
    });
    let run = |sha: &str, event: &str| {
        let run = json!({ "id": 5, "event": event, "head_sha": sha, "head_branch": "main", "head_repository": repo("contrib/demo"), "pull_requests": [{ "number": 2 }] });
        json!({ "action": "completed", "workflow_run": run })
    };
    let plan = |forge: &mut Forge, name: &str, event: Value| {
        forge.set_event(name, &event);
        forge.try_plan("")
    };
    let review = json!({ "action": "submitted", "pull_request": { "number": 1 }, "review": {} });
    let comment =
        json!({ "action": "created", "issue": { "number": 1, "pull_request": {} }, "comment": {} });
    for (name, event, kind, run_id) in [
        ("pull_request_review", review, "pull_request", 77),
        ("issue_comment", comment, "pull_request", 77),
        (
            "issues",
            json!({ "action": "opened", "issue": { "number": 1 } }),
            "issue",
            77,
        ),
        (
            "workflow_run",
            run(&head, "pull_request"),
            "pull_request",
            5,
        ),
    ] {
        let subject = plan(&mut forge, name, event).exits(0).json()["subject"].take();
        assert_eq!(
            (&subject["kind"], &subject["number"], &subject["run"]),
            (&kind.into(), &1.into(), &run_id.into())
        );
    }
    plan(&mut forge, "push", json!({ "ref": "refs/heads/main" }))
        .exits(2)
        .says("--pr N");
    plan(&mut forge, "workflow_run", run(&head, "push")).refused("target");
    forge
        .world
        .push_other("contrib/demo.git", "main", "echo x > x");
    plan(&mut forge, "workflow_run", run(&head, "pull_request")).is("stale");
    assert_eq!(forge.plan("--on-moved replay")["base"], head);
}

#[test]
fn the_token_goes_nowhere_that_a_plan_or_a_reply_names() {
    let forge = Forge::with_pull("");
    let elsewhere = Hub::with_api(&forge.world, |_| Reply::new(200, "[]"));
    forge.plan("--pr 1");
    forge.execute(EDIT).exits(0);
    let link = format!("<{}/api/v3/next>; rel=\"next\"", elsewhere.server.url);
    forge.hub.once(
        |request| request.path.ends_with("/comments"),
        move |request, real| real(request).with("Link", &link),
    );
    forge.publish("").is("published").says("another origin");
    forge.world.write(
        "plan.json",
        forge
            .world
            .read("plan.json")
            .replace(&forge.hub.server.url, &elsewhere.server.url),
    );
    forge.publish("").exits(2).says("the plan is for");
    forge
        .world
        .run("unset GITHUB_API_URL; patchgate plan --pr 1")
        .exits(2)
        .says("GITHUB_API_URL is not set");
    assert_eq!(elsewhere.traffic().0, 0);
}

#[test]
fn rate_limits_are_honoured_up_to_a_cap_and_a_403_names_the_permission() {
    let forge = Forge::with_pull("");
    let plan = |reply: Reply, flags: &str| {
        forge
            .hub
            .once(|request| request.path.ends_with("/pulls/1"), |_, _| reply);
        forge.try_plan(&format!("--pr 1 {flags}"))
    };
    let limited = |status| {
        Reply::new(
            status,
            r#"{"message":"You have exceeded a secondary rate limit"}"#,
        )
    };
    let spent = |reset| {
        limited(403)
            .with("x-ratelimit-remaining", "0")
            .with("x-ratelimit-reset", reset)
    };
    plan(limited(429).with("retry-after", "0"), "").exits(0);
    plan(spent("1"), "").exits(0);
    plan(spent("99999999999"), "")
        .is("failed")
        .says("--max-wait");
    plan(limited(403), "--max-wait 59s")
        .is("failed")
        .says("in 60 seconds");
    let forbidden = || {
        Reply::new(
            403,
            r#"{"message":"Resource not accessible by integration"}"#,
        )
    };
    plan(forbidden(), "")
        .is("failed")
        .says("`pull-requests: read`");
    plan(
        forbidden().with("x-accepted-github-permissions", "contents=read"),
        "",
    )
    .is("failed")
    .says("`contents: read`");
}
