//! Targets for what starts a round, and for the figures that it reports.

use patchgate_core::git::CommitId;
use patchgate_core::plan::{IssueNumber, Usage};
use patchgate_round::command::{self, Fix, Verb};
use patchgate_round::trigger::Trigger;

/// The first line is the event's name, and its payload follows. An act chooses only its own number.
pub fn trigger(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    let (name, json) = source.split_once('\n').unwrap_or_default();
    let Ok(trigger) = Trigger::parse(name, json) else {
        return;
    };
    assert_eq!(trigger.fix().is_some(), trigger.command_id().is_some());
    if let Trigger::RunEnded(run) = &trigger {
        assert!(!trigger.is_choice() && trigger.sender().is_none());
        assert!(run.reviewed_pull().is_none() || run.event.starts_with("pull_request_review"));
    }
    let number = trigger.act().map(|act| act.topic.number());
    let is_choice = match number {
        Some(number) => number == IssueNumber(1),
        None => name == "workflow_dispatch",
    };
    assert_eq!(trigger.for_number(IssueNumber(1)).is_choice(), is_choice);
}

/// Only a comment that starts with the command is one, and a quoted one never is. White space around
/// it and a browser's line ends do not change what it asks for.
pub fn command(input: &[u8]) {
    let comment = String::from_utf8_lossy(input).replace('\r', "");
    let start = comment.trim_start().to_ascii_lowercase();
    let fix = Fix::parse(&comment);
    let kinds = usize::from(fix.is_some()) + usize::from(command::is_near_miss(&comment));
    assert_eq!(kinds, usize::from(start.starts_with("/fix")));
    assert_eq!(Fix::parse(&format!("> {comment}")), None);
    assert_eq!(Fix::parse(&format!("\n {comment} \n")), fix);
    let Some(fix) = fix else {
        return;
    };
    let edited = Fix::parse(&comment.replace('\n', "\r\n")).unwrap();
    assert_eq!(edited.verb, fix.verb, "{comment:?}");
    assert!(comment.contains(&fix.words));
    if let Verb::Approve(digest) = &fix.verb {
        assert!(digest.bytes().all(|byte| byte.is_ascii_hexdigit()));
    }
    let head: CommitId = "1".repeat(40).parse().unwrap();
    assert!(fix.verb == Verb::Request || !fix.names_another(head));
}

/// Whatever lines the job reports, their sum is no less than nothing and can be stored.
pub fn usage(input: &[u8]) {
    let lines = input.split(|byte| *byte == b'\n');
    let usages = lines.filter_map(|line| serde_json::from_slice(line).ok());
    let sum = usages.fold(Usage::default(), Usage::plus);
    assert!(sum.cost_usd.is_finite() && sum.cost_usd >= 0.0);
    let again: Usage = serde_json::from_slice(&serde_json::to_vec(&sum).unwrap()).unwrap();
    assert_eq!(
        (again.seconds, again.input_tokens, again.output_tokens),
        (sum.seconds, sum.input_tokens, sum.output_tokens)
    );
    assert!((again.cost_usd - sum.cost_usd).abs() < 0.001);
}
