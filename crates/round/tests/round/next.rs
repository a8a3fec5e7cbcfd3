//! The edges of what the ledger lets a run do.

use jiff::Timestamp;
use patchgate_core::git::CommitId;
use patchgate_core::policy::Policy;
use patchgate_round::command::Fix;
use patchgate_round::ledger::{Command, Entry, Item, Ledger, Next, Situation, Source};
use serde_json::{Value, json};

fn commit(digit: &str) -> CommitId {
    digit.repeat(40).parse().unwrap()
}

/// One round, which was reported at second 100. A person's last commit is "1", and so is the head.
struct Case {
    record: Value,
    commands: Vec<Command>,
    source: Source,
    is_busy: bool,
}

impl Case {
    fn after(mut record: Value) -> Self {
        record["kind"] = "round".into();
        Self {
            record,
            commands: Vec::new(),
            source: Source::Machine,
            is_busy: false,
        }
    }

    fn next(&self) -> String {
        let situation = Situation {
            commands: &self.commands,
            ledger: &Ledger(vec![Entry {
                comment: 1,
                time: 100,
                text: String::new(),
                record: serde_json::from_value(self.record.clone()).unwrap(),
                is_migrated: false,
            }]),
            run: None,
            head: Some(commit("1")),
            is_busy: self.is_busy,
        };
        let item = Item {
            id: "k1".into(),
            digest: String::new(),
            time: 200,
            is_edited: false,
            source: self.source,
        };
        let text = "feedback = { max-failures = 2, max-unattended = 3 }";
        let policy = Policy::parse(text, "policy").unwrap();
        match situation.next(&[item], Some(commit("1")), true, &policy.feedback) {
            Next::Round(_) => "Round".into(),
            Next::Approve(..) => "Approve".into(),
            Next::Wait(reason) => format!("{reason:?}"),
        }
    }
}

#[test]
fn each_limit_holds_from_its_number_on_and_a_push_resets_the_unattended_one() {
    for (outcome, failures, unattended, pushed, next) in [
        ("no-patch", 0, 0, "1", "Round"),
        ("no-patch", 1, 0, "1", "Failing(2)"),
        ("no-patch", 1, 0, "2", "Failing(2)"),
        ("published", 0, 2, "1", "Round"),
        ("published", 0, 3, "1", "Unattended(3)"),
        ("published", 0, 3, "2", "Round"),
    ] {
        let case = Case::after(json!({
            "outcome": outcome, "failures": failures, "unattended": unattended, "pushed": commit(pushed),
        }));
        assert_eq!(case.next(), next, "{}", case.record);
    }
}

#[test]
fn an_approval_holds_if_it_is_unedited_follows_the_offer_and_the_head_has_stayed() {
    let digest = "a".repeat(64);
    for (written, is_edited, base, next) in [
        (100, false, "1", "Approve"),
        (99, false, "1", "Offer"),
        (100, true, "1", "Offer"),
        (100, false, "2", "Round"),
    ] {
        let offer = json!({ "digest": digest, "base": commit(base), "run": 7, "threads": [] });
        let mut case = Case::after(json!({ "outcome": "held", "offer": offer }));
        case.commands.push(Command {
            id: "c2".into(),
            by: "writer".into(),
            written: Timestamp::from_second(written).unwrap(),
            is_edited,
            fix: Fix::parse(&format!("/fix approve {digest}")).unwrap(),
            seen: None,
            is_trigger: false,
        });
        assert_eq!(case.next(), next, "{written} {is_edited} {base}");
    }
}

#[test]
fn neither_an_approving_review_nor_work_beside_a_running_round_starts_one() {
    for (source, is_busy, next) in [
        (Source::Person, false, "Round"),
        (Source::Person, true, "Busy"),
        (Source::Approval, false, "NothingNew"),
    ] {
        let case = Case {
            source,
            is_busy,
            ..Case::after(json!({ "outcome": "published" }))
        };
        assert_eq!(case.next(), next);
    }
}
