//! A workflow as a tree whose entries keep their own text, so that a merge can keep comments and layout.

use std::ops::Range;

use crate::init::render::indented;
use crate::lint::yaml::{self, Broken, Node};

#[derive(Clone, Default)]
pub struct Entry {
    /// A key, or what tells an item of a list from the others.
    pub key: String,
    pub is_item: bool,
    /// Counted from one.
    pub line: usize,
    /// The comments and empty lines above it.
    pub lead: String,
    /// Up to the first child. Here and in the comments, the indentation is taken off.
    pub text: String,
    /// Equal for equal YAML, however it is written.
    pub value: String,
    pub children: Vec<Entry>,
    /// The comments below the last child.
    pub tail: String,
}

pub fn parse(source: &str) -> Result<Entry, Broken> {
    let root = yaml::parse(source)?;
    let mut lines = Lines(source.lines().map(String::from).collect());
    let all = 0..lines.0.len();
    Ok(lines.entry(String::new(), &root, all, 0, false))
}

struct Lines(Vec<String>);

impl Lines {
    fn entry(
        &mut self,
        key: String,
        node: &Node,
        span: Range<usize>,
        column: usize,
        is_item: bool,
    ) -> Entry {
        let mut entry = Entry {
            key,
            is_item,
            line: span.start + 1,
            value: value_of(node),
            ..Entry::default()
        };
        let parts = self.parts(node, &span);
        let Some((_, _, first)) = parts.first() else {
            entry.text = self.text(span, column);
            return entry;
        };
        let inner = indent_of(&self.0[*first]);
        let mut next = self.above(*first, span.start, inner);
        entry.text = self.text(span.start..next, column);
        for (index, (key, child, start)) in parts.iter().enumerate() {
            let limit = parts.get(index + 1).map_or(span.end, |(_, _, line)| *line);
            let end = self.above(limit, start + 1, inner);
            let is_item = !node.items().is_empty();
            if is_item {
                self.0[*start] = self.0[*start].replacen('-', " ", 1);
            }
            let column = indent_of(&self.0[*start]);
            entry.children.push(Entry {
                lead: self.text(next..*start, inner),
                ..self.entry(key.clone(), child, *start..end, column, is_item)
            });
            next = end;
        }
        entry.tail = self.text(next..span.end, inner);
        entry
    }

    /// Each child with its key and line. There are none unless each starts a line of its own.
    fn parts<'a>(&self, node: &'a Node, span: &Range<usize>) -> Vec<(String, &'a Node, usize)> {
        let pairs = node.pairs().iter();
        let pairs = pairs.map(|(key, value)| (key.text().to_owned(), &**value, key.line));
        let items = node.items().iter();
        let items = items.map(|item| (identity(item), &**item, item.line));
        let mut parts = Vec::new();
        let mut free = span.start;
        for (key, child, line) in pairs.chain(items) {
            let index = line.saturating_sub(1);
            let text = self.0.get(index).map_or("", |line| line.trim_start());
            let starts_it = match node.items() {
                [] => text.trim_start_matches(['"', '\'']).starts_with(&key),
                _ => text.starts_with("- "),
            };
            if !starts_it || !(free..span.end).contains(&index) {
                return Vec::new();
            }
            free = index + 1;
            parts.push((key, child, index));
        }
        parts
    }

    /// The first of the empty lines and comments right above `line`. A deeper one is not among them.
    fn above(&self, line: usize, floor: usize, column: usize) -> usize {
        let is_lead = |line: &&String| {
            line.trim().is_empty() || line.trim().starts_with('#') && indent_of(line) <= column
        };
        let lines = self.0.get(floor..line).unwrap_or_default();
        line - lines.iter().rev().take_while(is_lead).count()
    }

    fn text(&self, span: Range<usize>, column: usize) -> String {
        let lines = self.0.get(span).unwrap_or_default().iter();
        lines
            .map(|line| format!("{}\n", &line[indent_of(line).min(column)..]))
            .collect()
    }
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// A step is known by our command, or else by its name or action.
fn identity(item: &Node) -> String {
    let command = item.at(&["with", "command"]).map_or("", |one| one.text());
    let action = item.text_of("uses").split('@').next().unwrap_or_default();
    let names = [command, action, item.text_of("name")];
    let name = names.into_iter().find(|name| !name.is_empty());
    name.map_or_else(|| value_of(item), String::from)
}

fn value_of(node: &Node) -> String {
    let items = Vec::from_iter(node.items().iter().map(|item| value_of(item)));
    let pairs = node.pairs().iter();
    let pairs = pairs.map(|(key, value)| format!("{}={}", key.text(), value_of(value)));
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort();
    let words = Vec::from_iter(node.text().split_whitespace());
    format!("{words:?}[{}]{{{}}}", items.join(","), pairs.join(","))
}

impl Entry {
    pub fn child(&self, key: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.key == key)
    }

    pub fn to_yaml(&self) -> String {
        let mut inner = String::from_iter(self.children.iter().map(Self::to_yaml));
        inner += &self.tail;
        let is_keyed = !self.is_item && !self.key.is_empty();
        let body = self.text.clone() + &indented(&inner, if is_keyed { "  " } else { "" });
        if !self.is_item {
            return self.lead.clone() + &body;
        }
        let body = indented(&body, "  ");
        format!("{}- {}", self.lead, body.trim_start())
    }
}
