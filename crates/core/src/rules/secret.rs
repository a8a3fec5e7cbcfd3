//! `secret`: a patch must not add a credential. A finding gives the kind and the line, no more.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use encoding_rs::Encoding;
use foldhash::HashSet;

use super::{Applies, Case, Rule, Violation};
use crate::change::FileChange;
use crate::finding::RuleId;
use crate::plan::Plan;
use crate::secrets::{Scanner, Span, TextKind};
use crate::text;

pub const RULE: Rule = Rule {
    id: RuleId("secret"),
    applies: Applies::ByPolicy,
    check,
};

fn check(case: &Case) -> Vec<Violation> {
    let in_message = first_in(case.scanner, case.message.text.as_bytes());
    let mut violations =
        Vec::from_iter(in_message.map(|span| violation(&span, "the commit message")));
    violations.extend(in_files(case.plan, case.scanner, &case.change.files));
    violations
}

/// The rule's check, for a text that is no part of a commit.
pub fn holds_credential(scanner: &Scanner, text: &[u8]) -> bool {
    first_in(scanner, text).is_some()
}

/// The rule's check, for a change that is not judged.
pub fn files_with_credentials(
    plan: &Plan,
    scanner: &Scanner,
    files: &[FileChange],
) -> BTreeSet<BString> {
    let violations = in_files(plan, scanner, files).into_iter();
    violations.filter_map(|violation| violation.path).collect()
}

fn first_in(scanner: &Scanner, text: &[u8]) -> Option<Span> {
    let spans = scanner.find(&readable(text), TextKind::Patch);
    spans.into_iter().next()
}

fn in_files(plan: &Plan, scanner: &Scanner, files: &[FileChange]) -> Vec<Violation> {
    let find = |text: &[u8]| scanner.find(text, TextKind::Patch);
    let mut violations = Vec::new();
    let allowed = &plan.matchers().fixtures;
    // Read only once something is found, which is rare.
    let in_base = std::cell::LazyCell::new(|| {
        let old = files.iter().map(FileChange::old_data).map(readable);
        old.flat_map(|data| {
            find(&data)
                .into_iter()
                .map(move |span| essence(&data[span.range]))
        })
        .collect::<HashSet<_>>()
    });
    for file in files {
        let counts = |span: &Span| span.known || !allowed.matches(&file.path);
        if file.has_new_path()
            && let Some(span) = find(&file.path).iter().find(|span| counts(span))
        {
            violations.push(violation(span, "the name").at(&file.path));
        }
        let data = &*readable(file.new_data());
        let spans = if file.has_new_content() {
            find(data)
        } else {
            Vec::new()
        };
        let known = |spans: &[Span]| spans.iter().filter(|span| span.known).count();
        // A fixture may move between files. The job's own secret may not spread.
        let more_known =
            known(&spans) > 0 && known(&spans) > known(&find(&readable(file.old_data())));
        let is_new = |span: &&Span| {
            if span.known {
                more_known
            } else {
                !in_base.contains(&essence(&data[span.range.clone()]))
            }
        };
        if let Some(span) = spans.iter().filter(|span| counts(span)).find(is_new) {
            violations.push(
                violation(
                    span,
                    &format!("line {}", text::line_of(data, span.range.start)),
                )
                .at(&file.path),
            );
        }
    }
    violations
}

/// UTF-16 hides every shape, so its text is scanned before the bytes themselves. Without a byte
/// order mark, dropping the NULs brings out its ASCII, wherever in the file that starts.
fn readable(data: &[u8]) -> Cow<'_, [u8]> {
    if !data.contains(&0) {
        return data.into();
    }
    let mut text = match Encoding::for_bom(data) {
        Some((encoding, _)) => encoding.decode(data).0.as_bytes().replace(b"\0", b""),
        None => Vec::new(),
    };
    for part in [&data.replace(b"\0", b""), data] {
        if !text.is_empty() {
            text.push(b'\n');
        }
        text.extend(part);
    }
    text.into()
}

/// A credential without its layout, so that a formatter may indent a key that is there already.
fn essence(credential: &[u8]) -> Vec<u8> {
    credential
        .iter()
        .copied()
        .filter(u8::is_ascii_alphanumeric)
        .collect()
}

fn violation(span: &Span, place: &str) -> Violation {
    let hint = if span.known {
        "Remove it, and replace the secret: the job's code has read it."
    } else {
        "Remove it, and revoke it if it is real. For a fixture, add its path to `allow` under [secrets] in the policy."
    };
    Violation::new(format!("adds {} in {place}", span.what), hint)
}
