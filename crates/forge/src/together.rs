//! Sending independent requests together. On a real network, a run's time is mostly waiting.

use std::thread::{self, ScopedJoinHandle};

/// GitHub limits how many requests a token has under way.
const MAX_AT_ONCE: usize = 10;

pub fn result<T>(thread: ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// `second` runs on this thread.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (result(first), second)
    })
}

/// In the order of `items`.
pub fn each<I: Sync, T: Send>(items: &[I], ask: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let mut results = Vec::new();
    for batch in items.chunks(MAX_AT_ONCE) {
        thread::scope(|scope| {
            let threads = Vec::from_iter(batch.iter().map(|item| scope.spawn(|| ask(item))));
            results.extend(threads.into_iter().map(result));
        });
    }
    results
}
