//! A review thread as an entry of the task, and the pin that its reply is checked against.

use std::collections::BTreeSet;

use patchgate_core::plan::PinnedThread;
use patchgate_core::secrets::TextKind;

use super::entries::{Entry, Kind, author_of};
use super::screen::Screen;
use super::text;
use crate::conversation::{Post, Thread};
use crate::ledger::{self, Item, Source};
use crate::report::{inert, reply};

const MAX_HUNK_BYTES: usize = 3 << 10;
/// For the comments that are owed, and again for the others.
const MAX_BYTES: usize = 32 << 10;
const MAX_ITEMS: usize = 50;

struct Part<'a> {
    post: &'a Post,
    markdown: String,
    /// `None` if it is dealt with, or is a reply of ours.
    owed: Option<Item>,
    /// The digest of the trusted words up to here.
    words: String,
}

/// `None` if nothing in it is owed.
pub fn entry(screen: &mut Screen, thread: &Thread) -> Option<Entry> {
    let us = &screen.observed.talk.us;
    let mut parts = parts(screen, thread, us);
    let is_whole = cut_to_fit(&mut parts);
    let reopened = reopening(screen, thread);
    let mut items = Vec::from_iter(parts.iter().filter_map(|part| part.owed.clone()));
    items.extend(reopened.clone());
    let last = parts.last().filter(|_| !items.is_empty())?;

    let words = last.words.clone();
    let pin = PinnedThread {
        id: thread.id.clone(),
        last_comment: match is_whole {
            true => thread.comments.last()?.id,
            false => last.post.id,
        },
        comments: thread.comments.len(),
        is_answered: reply::is_in(thread, us, &words),
        state: Some(state_of(thread.comments.iter())),
        words: Some(words),
    };

    let id = inert::json(&thread.id);
    let mut markdown = format!("## Thread {id}\n\n{}\n\n", place_of(screen, thread));
    if reopened.is_some() {
        markdown += "It was resolved, and somebody has opened it again.\n\n";
    }
    if !thread.hunk.is_empty() {
        let hunk = screen.plain(&thread.hunk, TextKind::Source);
        markdown += &text::block(&text::tail(&hunk, MAX_HUNK_BYTES), "diff");
        markdown += "\n";
    }
    markdown += &shown(&parts).join("\n");
    if !is_whole {
        markdown += "\n[cut here: the later comments are kept for another round]\n";
    }
    Some(Entry {
        kind: Kind::Thread,
        markdown,
        items,
        thread: Some(pin),
    })
}

/// Changes with any new, edited, hidden or deleted comment.
pub fn state_of<'a>(posts: impl Iterator<Item = &'a Post>) -> String {
    let posts = Vec::from_iter(posts.map(|post| (post.id, &post.body, post.is_withdrawn)));
    ledger::digest(&inert::json(&posts))
}

fn parts<'a>(screen: &mut Screen, thread: &'a Thread, us: &str) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    let mut words = String::new();
    for post in &thread.comments {
        if reply::marker_of(post, us).is_some() {
            let quote = text::block(&screen.markdown(reply::without_marker(post)), "text");
            parts.push(Part {
                post,
                markdown: format!("Your reply in an earlier round:\n\n{quote}"),
                owed: None,
                words: words.clone(),
            });
        } else if let Some(body) = screen.admit(post) {
            let item = screen.item('t', post, &body);
            words = ledger::digest(&format!("{words} {} {}", item.id, item.digest));
            let quote = text::block(&body, "text");
            parts.push(Part {
                post,
                markdown: format!("Comment {} by {}:\n\n{quote}", post.id, author_of(post)),
                owed: screen.if_owed(item),
                words: words.clone(),
            });
        }
    }

    // A reply is posted only for finished work, so it is a record too. It is the only one that
    // there is with `comment: off`.
    let mut markers = thread
        .comments
        .iter()
        .filter_map(|post| reply::marker_of(post, us));
    let last_words = markers.next_back().and_then(|marker| marker.words);
    let is_answered = |part: &Part| {
        last_words.as_ref() == Some(&part.words) || reply::names(thread, us, part.post)
    };
    let answered = parts.iter().rposition(is_answered);
    for part in parts.iter_mut().take(answered.map_or(0, |last| last + 1)) {
        part.owed = None;
    }
    parts
}

/// Ends `parts` before the first owed one that does not fit. Gives whether they all do.
fn cut_to_fit(parts: &mut Vec<Part>) -> bool {
    let mut size = 0;
    let mut count = 0;
    let first_too_many = parts.iter().position(|part| {
        if part.owed.is_some() {
            size += part.markdown.len();
            count += 1;
        }
        count > MAX_ITEMS || count > 1 && size > MAX_BYTES
    });
    parts.truncate(first_too_many.unwrap_or(parts.len()));
    first_too_many.is_none()
}

/// All that is owed, and the latest of the rest.
fn shown<'a>(parts: &'a [Part]) -> Vec<&'a str> {
    let mut size = 0;
    let mut shown = Vec::new();
    for part in parts.iter().rev() {
        if part.owed.is_none() {
            size += part.markdown.len();
        }
        if part.owed.is_some() || size <= MAX_BYTES {
            shown.push(part.markdown.as_str());
        }
    }
    if shown.len() < parts.len() {
        shown.push("[cut here: earlier comments, which are dealt with]\n");
    }
    shown.reverse();
    shown
}

/// The server keeps no trace of a reopening, so a round notes the threads that it sees resolved.
pub fn newly_resolved(screen: &Screen) -> BTreeSet<String> {
    let threads = screen.observed.talk.threads.iter();
    let new = threads.filter(|thread| thread.is_resolved && reopening(screen, thread).is_none());
    new.rev()
        .take(MAX_ITEMS)
        .map(|thread| thread.id.clone())
        .collect()
}

/// If the thread is open, each time that it was resolved was undone.
fn reopening(screen: &Screen, thread: &Thread) -> Option<Item> {
    match screen.situation.ledger.times_resolved(&thread.id) {
        0 => None,
        times => screen.if_owed(Item {
            id: format!("o{}", thread.id),
            digest: times.to_string(),
            time: i64::MAX,
            is_edited: false,
            source: Source::Machine,
        }),
    }
}

fn place_of(screen: &mut Screen, thread: &Thread) -> String {
    let path = inert::json(&screen.plain(&thread.path, TextKind::Source));
    let lines = match thread.lines {
        Some((first, last)) if first != last => format!(", lines {first} to {last}"),
        Some((_, line)) => format!(", line {line}"),
        None => String::new(),
    };
    let age = if thread.is_outdated {
        " as it was earlier"
    } else {
        ""
    };
    format!("On the file {path}{age}{lines}.")
}
