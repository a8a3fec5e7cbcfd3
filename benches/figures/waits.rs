//! How often a round waits for the server. Requests that are under way together are one wait.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::forge::{Forge, answering, resolving};
use crate::support::world::EDIT;

const LATENCY: Duration = Duration::from_millis(100);

pub fn review_round() {
    let mut forge = Forge::under_review("");
    for path in ["src/a.txt", "src/b.txt"] {
        forge.api().add_thread(path, "author", "Spell it out.");
    }
    forge.api().add_review("author", "Two names are unclear.");
    forge.api().add_check("test", "failure");
    forge.api().pulls[0]["mergeable"] = true.into();
    forge.comment_event("author", "/fix");

    let (served, spans) = mpsc::channel();
    forge.hub.proxy(move |request, real| {
        let start = Instant::now();
        std::thread::sleep(LATENCY);
        let reply = real(request);
        served.send((start, Instant::now())).unwrap();
        reply
    });
    let row = |name: &str, step: &dyn Fn()| {
        let start = Instant::now();
        step();
        let seconds = start.elapsed().as_secs_f64();
        let spans = Vec::from_iter(spans.try_iter());
        let requests = spans.len();
        let waits = longest_chain(spans);
        println!("| {name} | {requests} | {waits} | {seconds:.1} |");
        waits
    };

    println!("| Step | Requests | Waits | Seconds |\n|---|--:|--:|--:|");
    let plan = row("plan", &|| {
        assert!(forge.task("--actor author --merge if-conflicts").is_some());
    });
    let answer = answering(&resolving(&["T0", "T1"]));
    forge.execute(&format!("{answer}\n{EDIT}")).exits(0);
    let publish = row("publish", &|| {
        forge.publish("").is("published");
    });

    let head = forge.upstream("rev-parse feature");
    forge.api().pulls[0]["head"]["sha"] = head.into();
    forge.api().feedback.check_runs.clear();
    let scan = json!({ "sender": { "login": "github-actions[bot]" } });
    forge.set_event("workflow_dispatch", &scan);
    forge.world.set("GITHUB_RUN_ID", "78");
    let idle = row("plan, with no work", &|| {
        assert!(forge.task("--pr 1 --merge if-conflicts").is_none());
    });
    assert!(plan + publish <= 28, "a round is over its bound of 28");
    assert!(idle <= 12, "a plan with no work is over its bound of 12");
}

/// The most requests of which each began after the one before had ended.
fn longest_chain(mut spans: Vec<(Instant, Instant)>) -> usize {
    spans.sort_by_key(|(_, end)| *end);
    let mut last_end = None;
    let mut length = 0;
    for (start, end) in spans {
        if last_end.is_none_or(|last| last <= start) {
            last_end = Some(end);
            length += 1;
        }
    }
    length
}
