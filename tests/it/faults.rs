//! Every fault at every request of a run, and a server that lies.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::forge::{Forge, answering, resolving};
use crate::support::http::{Delivery, Reply, Request, pack_reply};
use crate::support::hub::Hub;
use crate::support::world::{EDIT, FILES};
use crate::support::{Run, World};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    DropBefore,
    DropAfter,
    Cut,
    Stall,
    TooMany,
    BadGatewayBefore,
    BadGatewayAfter,
    KillBefore,
    KillAfter,
    /// The server acts, and from then on answers nothing.
    Outage,
}

const FAULTS: [Fault; 10] = {
    use Fault::*;
    [
        DropBefore,
        DropAfter,
        Cut,
        Stall,
        TooMany,
        BadGatewayBefore,
        BadGatewayAfter,
        KillBefore,
        KillAfter,
        Outage,
    ]
};

/// Runs the binary with `fault` at its request number `at`.
fn run_with(forge: &Forge, arguments: &str, fault: Fault, at: usize) -> Run {
    let (seen, victim) = (AtomicUsize::new(0), Arc::new(Mutex::new(None)));
    let (mut slot, target) = (victim.lock().unwrap(), victim.clone());
    forge.hub.proxy(move |request, real| {
        let kill = || {
            target
                .lock()
                .unwrap()
                .take()
                .map(|pid| kill_process(pid, Signal::KILL))
        };
        match (seen.fetch_add(1, Ordering::SeqCst).cmp(&at), fault) {
            (std::cmp::Ordering::Greater, Fault::Outage) => {
                Reply::new(429, "").with("retry-after", "9999")
            }
            (std::cmp::Ordering::Equal, _) => {
                let acts = !matches!(
                    fault,
                    Fault::DropBefore
                        | Fault::TooMany
                        | Fault::BadGatewayBefore
                        | Fault::KillBefore
                );
                let reply = if acts {
                    real(request)
                } else {
                    Reply::default()
                };
                matches!(fault, Fault::KillBefore | Fault::KillAfter).then(kill);
                match fault {
                    Fault::Cut => reply.delivered(Delivery::Cut),
                    Fault::Stall => reply.delivered(Delivery::Stalled),
                    Fault::TooMany => Reply::new(429, "").with("retry-after", "0"),
                    Fault::BadGatewayBefore | Fault::BadGatewayAfter => Reply::new(502, "<html>"),
                    _ => reply.delivered(Delivery::Dropped),
                }
            }
            _ => real(request),
        }
    });
    let child = forge.world.spawn(&format!(
        "{arguments} --format json {}",
        if fault == Fault::Stall {
            "--http-timeout 1s"
        } else {
            ""
        }
    ));
    *slot = Some(Pid::from_child(&child));
    drop(slot);
    let run = Run::of(child);
    victim.lock().unwrap().take();
    forge.hub.mend();
    run.never_says(&forge.token);
    run
}

/// Plain `cargo test` gives each request two of the faults, in rotation. `ALL_FAULTS=1` gives it all.
fn cases(requests: usize) -> impl Iterator<Item = (Fault, usize)> {
    let all = std::env::var_os("ALL_FAULTS").is_some();
    (0..requests).flat_map(move |at| {
        (0..FAULTS.len())
            .filter(move |n| all || (n + at) % 5 == 0)
            .map(move |n| (FAULTS[n], at))
    })
}

fn open_pulls(forge: &Forge) -> usize {
    forge
        .api()
        .pulls
        .iter()
        .filter(|pull| pull["state"] == "open")
        .count()
}

fn survives_everything(mut forge: Forge, subject: &str, branch: &str) {
    let unplanned = forge.api().clone();
    let plan = forge.plan(subject);
    let planned = forge.api().clone();
    for (fault, at) in cases(forge.hub.traffic().0) {
        *forge.api() = unplanned.clone();
        let run = run_with(&forge, &format!("plan {subject}"), fault, at);
        let lacks_checks = fault == Fault::Outage && run.err.contains("cannot read the checks");
        assert!(
            matches!(run.code, -1 | 4) || lacks_checks || run.exits(0).json() == plan,
            "{fault:?} at {at}: {run}"
        );
        assert!(forge.api().comments.len() <= 1, "{fault:?} at {at}: {run}");
    }
    *forge.api() = planned;
    let threads = forge.api().feedback.threads.clone();
    let threads = Vec::from_iter(threads.iter().filter_map(|thread| thread["id"].as_str()));
    let answer = answering(&resolving(&threads));
    forge.execute(&format!("{EDIT}\n{answer}")).exits(0);
    for name in ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"] {
        forge
            .world
            .set(name, &format!("{}/tmp/{name}", forge.world.root.display()));
    }
    let tip = || {
        forge.upstream(&format!(
            "for-each-ref --format='%(tree) %(parent)' refs/heads/{branch}"
        ))
    };
    let (untouched, old_ref, api) = (
        tip(),
        forge.upstream(&format!(
            "for-each-ref --format='%(objectname)' refs/heads/{branch}"
        )),
        forge.api().clone(),
    );
    forge.hub.take_log();
    let judged = format!(
        "{} {}",
        forge.publish("").is("published").json()["tree"]
            .as_str()
            .unwrap(),
        plan["base"].as_str().unwrap()
    );

    for (fault, at) in cases(forge.hub.traffic().0) {
        forge.upstream(&if old_ref.is_empty() {
            format!("update-ref -d refs/heads/{branch}")
        } else {
            format!("update-ref refs/heads/{branch} {old_ref}")
        });
        if !forge.upstream("for-each-ref refs/patchgate").is_empty() {
            forge.upstream(&format!("update-ref refs/patchgate/{branch} {old_ref}"));
        }
        *forge.api() = api.clone();
        let run = run_with(&forge, "publish ../out --plan ../plan.json", fault, at);
        let (now, case) = (tip(), format!("{fault:?} at request {at}: {run}"));
        assert!(now == untouched || now == judged, "{case}");
        match fault {
            Fault::KillBefore | Fault::KillAfter => assert_eq!(run.code, -1, "{case}"),
            // It says that it pushed, or that it cannot know.
            Fault::Outage if run.code == 4 => assert!(
                now == untouched
                    || run.json()["commit"].is_string()
                    || run.out.contains("may or may not"),
                "{case}"
            ),
            _ => assert!(
                run.code == 0 && now == judged && open_pulls(&forge) == 1,
                "{case}"
            ),
        }
        forge.publish("").exits(0);
        let api = forge.api().clone();
        assert_eq!(
            (tip(), open_pulls(&forge), api.comments.len()),
            (judged.clone(), 1, 1),
            "{case}"
        );
        assert!(!forge.comment().contains("working"), "{case}");
        assert!(api.replies().iter().all(|ours| ours.len() == 1), "{case}");
        assert!(!api.resolved().contains(&false), "{case}");
    }
    forge
        .world
        .run(&format!("grep -r {} $ROOT", forge.token))
        .exits(1);
}

#[test]
fn review_address() {
    survives_everything(Forge::with_pull(""), "--pr 1", "feature");
}

#[test]
fn review_address_with_a_task() {
    let forge = Forge::under_review("");
    let mut api = forge.api();
    api.add_thread("src/a.txt", "author", "Spell twenty");
    api.add_thread("src/a.txt", "author", "Really");
    api.add_review("author", "Needs work");
    api.add_check("unit", "failure");
    api.feedback.log = "It failed.\n".into();
    drop(api);
    survives_everything(forge, "--pr 1 --task ../task.md", "feature");
}

/// The requests of a run that starts nothing: a line, a reaction, and a look at another run.
#[test]
fn a_request_that_starts_nothing() {
    let mut forge = Forge::under_review("");
    forge.comment_event("author", "/fix this");
    forge.task("").unwrap();
    forge.world.set("GITHUB_RUN_ID", "78");
    for is_running in [true, false] {
        forge.api().running = if is_running { vec![77] } else { Vec::new() };
        forge.comment_event("author", if is_running { "/fix that" } else { "/fix stop" });
        let before = forge.api().clone();
        forge.hub.take_log();
        assert_eq!(forge.task(""), None);
        let expected = forge.statuses();
        for (fault, at) in cases(forge.hub.traffic().0) {
            *forge.api() = before.clone();
            let run = run_with(&forge, "plan --task ../task.md", fault, at);
            let case = format!("{fault:?} at request {at}: {run}");
            assert!(!run.out.contains("\"has_work\":true"), "{case}");
            assert_eq!(forge.task(""), None, "{case}");
            assert_eq!(forge.statuses(), expected, "{case}");
        }
    }
}

#[test]
fn issue_autofix() {
    survives_everything(
        Forge::new(FILES),
        "--issue 7 --label bot",
        "autofix/issue-7",
    );
}

#[test]
fn a_second_attempt_at_an_issue() {
    let forge = Forge::new(FILES);
    forge
        .world
        .sh("git push -q origin main:refs/heads/autofix/issue-7");
    forge.api().add_pull("owner/demo", "autofix/issue-7", "bot")["state"] = "closed".into();
    survives_everything(forge, "--issue 7 --task ../task.md", "autofix/issue-7-2");
}

#[test]
fn a_standing_pull_request() {
    const NEW_PR: &str = "--new-pr --branch weekly --label bot";
    let forge = Forge::new(FILES);
    forge.plan(NEW_PR);
    forge.execute("echo old > docs/d.md");
    forge.publish("").is("published");
    survives_everything(forge, NEW_PR, "weekly");
}

#[test]
fn suggestions() {
    let forge = Forge::with_closed_fork();
    forge.plan("--pr 1 --on-unpushable suggest");
    forge.execute(&format!("{EDIT}; sed -i s/more/MORE/ src/b.txt"));
    let before = forge.api().clone();
    forge.hub.take_log();
    let tree = forge.publish("").is("suggested").json()["tree"].take();
    for (fault, at) in cases(forge.hub.traffic().0) {
        *forge.api() = before.clone();
        let run = run_with(&forge, "publish ../out --plan ../plan.json", fault, at);
        let case = format!("{fault:?} at request {at}: {run}");
        let is_fatal = matches!(fault, Fault::KillBefore | Fault::KillAfter | Fault::Outage);
        assert!(is_fatal || run.code == 0, "{case}");
        forge.publish("").is("suggested");
        assert_eq!(forge.api().posted_reviews.len(), 1, "{case}");
    }
    assert_eq!(forge.take_the_fix(), tree);
}

#[test]
fn a_corrupt_pack_a_wrong_object_or_a_bomb_ends_in_a_clear_error() {
    let world = World::new(&format!("{FILES}; rm -r .github"));
    let hub = Hub::new(&world);
    world.patch(EDIT);
    let blob = world.sh("git rev-parse HEAD:src/a.txt");
    let publish = |spoil: fn(Reply) -> Reply| {
        let blob = blob.clone();
        hub.proxy(move |request: &Request, real| {
            if request.mentions(&blob) {
                spoil(real(request))
            } else {
                real(request)
            }
        });
        world.publish(&hub.url(), "")
    };
    let flip = |mut reply: Reply| {
        let at = reply.body.len() - 40;
        reply.body[at] ^= 1;
        reply
    };
    publish(flip).is("failed").says("corrupt pack");
    publish(|_| pack_reply(1, 6, b"other\n"))
        .is("failed")
        .says(&format!("does not have blob {blob}"));
    publish(|_| pack_reply(1, 6, &[0; 1 << 20]))
        .is("failed")
        .says("corrupt pack");
    publish(|_| pack_reply(1, 4 << 30, b"x")).refused("limit");
    assert_eq!(
        world.remote("rev-parse fix"),
        world.remote("rev-parse main")
    );
}
