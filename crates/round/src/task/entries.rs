//! Descriptions, reviews, comments and earlier attempts, as entries of the task.

use patchgate_core::plan::PinnedThread;
use patchgate_core::secrets::TextKind;

use super::screen::Screen;
use super::text;
use crate::conversation::{Description, LinkedIssue, Post, Pull, Stance};
use crate::ledger::{self, Item, Ledger, Source};
use crate::report::{PULL_MARKER, inert};

/// For what only gives the background.
pub const MAX_CONTEXT_BYTES: usize = 32 << 10;

/// In the order of the task.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Description,
    Issue,
    EarlierAttempt,
    Thread,
    Review,
    Comment,
    Check,
}

pub struct Entry {
    pub kind: Kind,
    pub markdown: String,
    /// The feedback in it that is owed. Without any, it only gives the background.
    pub items: Vec<Item>,
    pub thread: Option<PinnedThread>,
}

impl Entry {
    pub fn new(kind: Kind, markdown: String, owed: Option<Item>) -> Self {
        Self {
            kind,
            markdown,
            items: Vec::from_iter(owed),
            thread: None,
        }
    }
}

pub fn author_of(post: &Post) -> String {
    inert::visible(post.author.as_deref().unwrap_or_default())
}

/// An issue's is the work itself. A pull request's only gives the background.
pub fn description(screen: &mut Screen, description: &Description, is_issue: bool) -> Entry {
    let title = screen.plain(&description.title, TextKind::Source);
    let body = description.body.as_deref().unwrap_or_default();
    let body = screen.markdown(body.trim_start_matches(PULL_MARKER));
    let words = format!("{title}\n\n{body}");
    let item = Item {
        id: "i0".into(),
        digest: ledger::digest(&words),
        time: description.created_at.unwrap_or_default().as_second(),
        is_edited: false,
        source: Source::Machine,
    };
    let (noun, words, owed) = match is_issue {
        true => ("issue", words, screen.if_owed(item)),
        false => ("pull request", text::head(&words, MAX_CONTEXT_BYTES), None),
    };
    let markdown = titled(&format!("The {noun}'s title and description"), &words);
    Entry::new(Kind::Description, markdown, owed)
}

/// A review's own text, or a comment in the conversation.
pub fn post(screen: &mut Screen, kind: Kind, post: &Post) -> Option<Entry> {
    let body = screen.admit(post)?;
    let (letter, noun) = match kind {
        Kind::Review => ('r', "Review"),
        _ => ('c', "Comment"),
    };
    let (noun, body) = match screen.observed.talk.fix(&body) {
        Some(fix) if fix.words.is_empty() => return None,
        Some(fix) => ("Request", fix.words),
        None => (noun, body),
    };
    let item = screen.item(letter, post, &body);
    if screen.situation.is_withdrawn(&item) {
        return None;
    }
    let verdict = match post.stance {
        Some(Stance::Approves) => ", who approves",
        Some(Stance::RequestsChanges) => ", who requests changes",
        None => "",
    };
    let title = format!("{noun} {} by {}{verdict}", post.id, author_of(post));
    Some(Entry::new(
        kind,
        titled(&title, &body),
        screen.if_owed(item),
    ))
}

fn titled(title: &str, body: &str) -> String {
    format!("## {title}\n\n{}", text::block(body, "text"))
}

/// What trusted people wrote on an issue that the pull request closes. A request there that came
/// too late for the issue's own round is owed here.
pub fn issue(screen: &mut Screen, issue: &LinkedIssue) -> Vec<Entry> {
    let ledger = Ledger::read(&issue.comments, &screen.observed.talk.us);
    let mut entries = Vec::new();
    let mut parts = Vec::new();
    let about = &issue.description;
    if screen.trusts(about.author()) {
        let words = format!(
            "{}\n\n{}",
            about.title,
            about.body.as_deref().unwrap_or_default()
        );
        parts.push(text::block(&screen.markdown(&words), "text"));
    }
    for comment in &issue.comments {
        let is_request = screen.observed.talk.fix(&comment.body).is_some();
        let Some(entry) = post(screen, Kind::Comment, comment) else {
            continue;
        };
        let is_owed = entry.items.iter().any(|item| !ledger.is_done(item));
        if is_request && is_owed && ledger.last_round().is_some() {
            entries.push(entry);
        } else {
            parts.push(format!("#{}", entry.markdown));
        }
    }
    if !parts.is_empty() {
        let markdown = format!(
            "## Issue #{}, which the pull request closes\n\nThis is the background.\n\n{}",
            issue.number,
            latest_that_fit(parts).join("\n")
        );
        entries.push(Entry::new(Kind::Issue, markdown, None));
    }
    entries
}

pub fn earlier_attempt(screen: &mut Screen, pull: &Pull, posts: &[Post]) -> Entry {
    let mut parts = Vec::new();
    for post in posts {
        if let Some(body) = screen.admit(post) {
            let quote = text::block(&body, "text");
            parts.push(format!("By {}:\n\n{quote}", author_of(post)));
        }
    }
    let end = if pull.merged_at.is_some() {
        "merged, and the issue is still open"
    } else {
        "closed, and none of it is in the checkout"
    };
    let intro = if parts.is_empty() {
        "Nobody said why."
    } else {
        "This was said there."
    };
    let markdown = format!(
        "## An earlier attempt\n\nPull request #{} was {end}. {intro}\n\n{}",
        pull.number,
        latest_that_fit(parts).join("\n")
    );
    let item = Item {
        id: format!("p{}", pull.number),
        digest: ledger::digest(&markdown),
        time: pull.closed_at.unwrap_or_default().as_second(),
        is_edited: false,
        source: Source::Machine,
    };
    Entry::new(Kind::EarlierAttempt, markdown, screen.if_owed(item))
}

pub fn latest_that_fit(mut parts: Vec<String>) -> Vec<String> {
    let mut size = 0;
    let first_too_many = parts.iter().rposition(|part| {
        size += part.len();
        size > MAX_CONTEXT_BYTES
    });
    if let Some(index) = first_too_many {
        let note = format!("[cut here: the first {} texts]\n", index + 1);
        parts.splice(..=index, [note]);
    }
    parts
}
