//! A three-way merge of workflows: the template that was, the user's file, and the template that is.

use super::outline::Entry;

/// The template's other changes rely on these, so the user's version cannot simply win.
const LOGIC: [&str; 4] = ["if", "group", "on", "needs"];

/// An edit that cannot be carried over: its line in the user's file, and its key.
pub type Conflict = (usize, String);

pub fn merge(old: &Entry, user: &Entry, new: &Entry, conflicts: &mut Vec<Conflict>) -> Entry {
    let pick = |part: fn(&Entry) -> &String| {
        part(if part(user) == part(old) { new } else { user }).clone()
    };
    let lead = pick(|entry| &entry.lead);
    if !user.children.is_empty() && !new.children.is_empty() {
        return Entry {
            lead,
            text: pick(|entry| &entry.text),
            tail: pick(|entry| &entry.tail),
            children: children(old, user, new, conflicts),
            ..user.clone()
        };
    }
    let is_as_wanted = new.value == old.value || new.value == user.value;
    if is_untouched(old, user) && (!is_as_wanted || user.text == old.text) {
        return Entry {
            lead,
            ..new.clone()
        };
    }
    if !is_as_wanted && (LOGIC.contains(&&*user.key) || !new.children.is_empty()) {
        conflicts.push((user.line, user.key.clone()));
    }
    Entry {
        lead,
        ..user.clone()
    }
}

fn children(old: &Entry, user: &Entry, new: &Entry, conflicts: &mut Vec<Conflict>) -> Vec<Entry> {
    let mut merged: Vec<Entry> = Vec::new();
    for (index, theirs) in user.children.iter().enumerate() {
        let is_repeat = user.children[..index]
            .iter()
            .any(|one| one.key == theirs.key);
        match (old.child(&theirs.key), new.child(&theirs.key)) {
            _ if is_repeat => merged.push(theirs.clone()),
            (None, None) => merged.push(theirs.clone()),
            (was, Some(now)) => {
                merged.push(merge(
                    was.unwrap_or(&Entry::default()),
                    theirs,
                    now,
                    conflicts,
                ));
            }
            // Our variables go, and the user's stay.
            (Some(was), None) if was.key == "env" && theirs.children.len() > was.children.len() => {
                merged.push(Entry {
                    children: children(was, theirs, &Entry::default(), conflicts),
                    ..theirs.clone()
                });
            }
            (Some(was), None) if !is_untouched(was, theirs) => {
                conflicts.push((theirs.line, theirs.key.clone()));
            }
            // The entry goes, and the user's comment on it stays.
            (Some(was), None) => {
                let lines = theirs.lead.split_inclusive('\n');
                let own = lines.filter(|line| !was.lead.contains(line));
                merged.push(Entry {
                    lead: own.collect(),
                    ..Entry::default()
                });
            }
        }
    }
    // What the template has gained goes after its neighbour there. What the user took out stays out.
    let mut place = 0;
    for now in &new.children {
        if let Some(found) = merged.iter().position(|one| one.key == now.key) {
            place = found + 1;
        } else if old.child(&now.key).is_none() {
            merged.insert(place, now.clone());
            place += 1;
        }
    }
    merged
}

/// A formatter's quotes and line breaks are no edit, but a comment is one.
fn is_untouched(old: &Entry, user: &Entry) -> bool {
    let comments = |entry: &Entry| {
        let bare = Entry {
            lead: String::new(),
            ..entry.clone()
        };
        let text = bare.to_yaml();
        let found = text.lines().filter_map(|line| line.split_once("# "));
        Vec::from_iter(found.map(|(_, comment)| comment.to_owned()))
    };
    old.value == user.value && comments(old) == comments(user)
}

/// How many values only one of the two has.
pub fn distance(one: &Entry, other: &Entry) -> usize {
    if one.children.is_empty() && other.children.is_empty() {
        return usize::from(one.value != other.value);
    }
    let none = Entry::default();
    let ours = one.children.iter();
    let shared = ours.map(|child| distance(child, other.child(&child.key).unwrap_or(&none)));
    let theirs = other.children.iter();
    let rest = theirs.filter(|child| one.child(&child.key).is_none());
    shared.chain(rest.map(|child| distance(&none, child))).sum()
}
