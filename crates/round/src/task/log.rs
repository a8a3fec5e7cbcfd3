//! The lines of a job's log that say why it failed.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const MAX_BYTES: usize = 12 << 10;
const MAX_LINE_BYTES: usize = 500;
const LINES_AT_THE_END: usize = 30;
const LINES_BEFORE: usize = 5;
const LINES_AFTER: usize = 20;
/// How the runner marks an error.
const ERROR: &str = "##[error]";

/// How test runners and compilers do.
static FAILURE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let words = r"FAIL(ED|URE)?|[1-9]\d* fail(ing|ed)|Assertion\w*|Traceback|panic(:|ked at)|Segmentation fault|error( ?\w+)?:|error\[";
    Regex::new(&format!(
        r"(^|[^[:word:]/])({words})|^\s*(not ok|E |[✕✗✘×●]) "
    ))
    .ok()
});
/// Programs also log these while all is well.
static COMPLAINT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"ERROR|Error|Exception|[Ff]atal").ok());

/// A job's log up to its last error, without the colours and the time on each line.
pub fn up_to_the_last_error(log: &[u8]) -> String {
    let (log, _) = patchgate_core::text::decode(log);
    let log = anstream::adapter::strip_str(&log).to_string();
    let mut lines = Vec::new();
    for line in log.lines() {
        lines.push(match line.split_once(' ') {
            Some((time, rest)) if time.parse::<jiff::Timestamp>().is_ok() => rest,
            _ => line,
        });
    }
    if let Some(last) = lines.iter().rposition(|line| line.starts_with(ERROR)) {
        lines.truncate(last + 1);
    }
    lines.join("\n")
}

/// Its end, and the lines around each error. The first error is often the cause of the rest.
pub fn excerpt(log: &str) -> String {
    if log.len() <= MAX_BYTES {
        return log.into();
    }
    let lines = log.lines();
    let lines = Vec::from_iter(lines.map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]));
    let places = |is_wanted: fn(&str) -> bool| {
        let numbered = lines.iter().enumerate();
        numbered.filter_map(move |(at, line)| is_wanted(line).then_some(at))
    };
    let around = |at: usize| at.saturating_sub(LINES_BEFORE)..lines.len().min(at + LINES_AFTER + 1);
    let is_marked = |line: &str| line.starts_with(ERROR);
    let is_failure = |line: &str| FAILURE.as_ref().is_some_and(|sign| sign.is_match(line));
    let is_complaint = |line: &str| COMPLAINT.as_ref().is_some_and(|sign| sign.is_match(line));
    let command = places(|line| line.starts_with("##[group]Run ")).next_back();

    // The earlier has the first claim to the room.
    let mut wanted: Vec<Range<usize>> = Vec::new();
    wanted.extend(command.map(|at| at..at + 1));
    wanted.extend(places(is_marked).take(20).map(|at| at..at + 1));
    wanted.extend(places(is_marked).take(1).map(around));
    wanted.extend(places(is_failure).take(1).map(around));
    wanted.push(lines.len().saturating_sub(LINES_AT_THE_END)..lines.len());
    wanted.extend(places(is_failure).next_back().map(around));
    wanted.extend(places(is_marked).chain(places(is_failure)).map(around));
    wanted.extend(places(is_complaint).rev().map(around));

    let mut kept = BTreeSet::new();
    let mut size = 0;
    for at in wanted.into_iter().flatten() {
        if size + lines[at].len() < MAX_BYTES && kept.insert(at) {
            size += lines[at].len() + 1;
        }
    }
    let mut text = String::new();
    let mut next = 0;
    for at in kept {
        if at > next {
            text += &format!("[cut here: {} lines]\n", at - next);
        }
        text.extend([lines[at], "\n"]);
        next = at + 1;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_error_is_kept_with_its_neighbours_however_early_it_comes() {
        let passing = "ok  example.invalid/errors/part 0.01s\n".repeat(2_000);
        let noise = "ERROR app: expected by the test\n".repeat(2_000);
        for error in [
            "##[error]cart_test.go:14: got 9",
            "--- FAIL: TestRounding",
            "error[E0308]: mismatched types",
            "src/a.ts(3,1): error TS2322: wrong",
            "thread 'a' panicked at src/a.rs:1:1:",
            "E   AssertionError: 9 != 10",
            "  ✕ rounds up",
            "  1 failing",
            "Segmentation fault (core dumped)",
        ] {
            let log = format!(
                "{passing}##[group]Run make\n{noise}before\n{error}\nafter\n{passing}\
                FAILED second\n{passing}the end\n##[error]exit code 1"
            );
            let text = excerpt(&log);
            let wanted = format!("before\n{error}\nafter");
            for part in [&wanted, "Run make", "FAILED second", "the end", "[cut here"] {
                assert!(text.contains(part), "{part} is not in {text}");
            }
            assert!(text.len() < MAX_BYTES + 1_000);
        }
    }
}
