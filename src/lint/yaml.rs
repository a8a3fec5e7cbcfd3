//! YAML with line numbers, and with anchors and merge keys resolved.

use std::collections::HashMap;
use std::rc::Rc;

use patchgate_core::text::line_of;
use saphyr_parser::{Event, Parser, ScalarStyle};

/// Aliases can make a small file stand for billions of nodes.
const MAX_NODES: usize = 1_000_000;
const MAX_DEPTH: usize = 64;

#[derive(Debug, Default)]
pub struct Node {
    pub line: usize,
    value: Value,
    /// How many nodes this is with its aliases written out, and how deep they go.
    size: (usize, usize),
}

#[derive(Debug)]
enum Value {
    /// The flag says that the text's lines are the file's.
    Text(String, bool),
    List(Vec<Rc<Node>>),
    Map(Vec<(Rc<Node>, Rc<Node>)>),
}

impl Default for Value {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

/// The line and the cause.
pub type Broken = (usize, String);

pub fn parse(source: &str) -> Result<Rc<Node>, Broken> {
    // Each open collection: its line, its anchor, whether it is a map, and its children so far.
    let mut open: Vec<(usize, usize, bool, Vec<Rc<Node>>)> = Vec::new();
    let mut anchors = HashMap::new();
    let mut root = None;
    for event in Parser::new_from_str(source) {
        let (event, span) =
            event.map_err(|error| (error.marker().line(), error.info().to_owned()))?;
        let line = span.start.line();
        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => (
                Rc::new(Node {
                    line,
                    size: (1 + text.len() / 64, 0),
                    value: Value::Text(text.into(), style == ScalarStyle::Literal),
                }),
                anchor,
            ),
            Event::Alias(anchor) => (
                anchors
                    .get(&anchor)
                    .cloned()
                    .ok_or((line, "an alias refers to itself".into()))?,
                0,
            ),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((
                    line,
                    anchor,
                    matches!(event, Event::MappingStart(..)),
                    Vec::new(),
                ));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (line, anchor, is_map, children) = open.pop().unwrap_or_default();
                (Rc::new(collection(line, is_map, children)?), anchor)
            }
            _ => continue,
        };
        anchors.insert(anchor, node.clone());
        match open.last_mut() {
            Some((.., children)) => children.push(node),
            None if root.is_some() => return Err((line, "a second YAML document".into())),
            None => root = Some(node),
        }
    }
    Ok(root.unwrap_or_default())
}

fn collection(line: usize, is_map: bool, children: Vec<Rc<Node>>) -> Result<Node, Broken> {
    let size = children.iter().fold((1, 1), |(nodes, depth), child| {
        (nodes + child.size.0, depth.max(child.size.1 + 1))
    });
    if size.0 > MAX_NODES || size.1 > MAX_DEPTH {
        return Err((
            line,
            "too large or too deep once its aliases are written out".into(),
        ));
    }
    if !is_map {
        return Ok(Node {
            line,
            size,
            value: Value::List(children),
        });
    }
    let (merges, mut pairs): (Vec<_>, Vec<_>) = children
        .chunks_exact(2)
        .map(|pair| (pair[0].clone(), pair[1].clone()))
        .partition(|(key, _)| key.text() == "<<");
    let mut seen = std::collections::HashSet::new();
    if let Some((key, _)) = pairs
        .iter()
        .find(|(key, _)| !seen.insert(key.text().to_lowercase()))
    {
        return Err((key.line, format!("the key `{}` is given twice", key.text())));
    }
    for merged in merges
        .iter()
        .flat_map(|(_, value)| value.items().iter().chain([value]))
    {
        pairs.extend(
            merged
                .pairs()
                .iter()
                .filter(|(key, _)| seen.insert(key.text().to_lowercase()))
                .cloned(),
        );
    }
    Ok(Node {
        line,
        size,
        value: Value::Map(pairs),
    })
}

impl Node {
    /// Empty for a collection.
    pub fn text(&self) -> &str {
        if let Value::Text(text, _) = &self.value {
            text
        } else {
            ""
        }
    }

    /// The file's line for a place in the text.
    pub fn line_at(&self, offset: usize) -> usize {
        self.line_below(line_of(self.text().as_bytes(), offset))
    }

    /// The file's line for a line of the text, counted from one.
    pub fn line_below(&self, lines: usize) -> usize {
        match self.value {
            Value::Text(_, true) => self.line + lines,
            _ => self.line,
        }
    }

    pub fn items(&self) -> &[Rc<Self>] {
        if let Value::List(items) = &self.value {
            items
        } else {
            &[]
        }
    }

    pub fn pairs(&self) -> &[(Rc<Self>, Rc<Self>)] {
        if let Value::Map(pairs) = &self.value {
            pairs
        } else {
            &[]
        }
    }

    /// Ignores case, as Actions does for inputs, secrets and job ids.
    pub fn pair(&self, key: &str) -> Option<&(Rc<Self>, Rc<Self>)> {
        self.pairs()
            .iter()
            .find(|(name, _)| name.text().eq_ignore_ascii_case(key))
    }

    pub fn get(&self, key: &str) -> Option<&Rc<Self>> {
        self.pair(key).map(|(_, value)| value)
    }

    /// The text under `key`. Empty if there is none.
    pub fn text_of(&self, key: &str) -> &str {
        self.get(key).map_or("", |node| node.text())
    }

    /// The map under `key`. Empty if there is none.
    pub fn pairs_of(&self, key: &str) -> &[(Rc<Self>, Rc<Self>)] {
        self.get(key).map_or(&[], |node| node.pairs())
    }

    pub fn at(&self, path: &[&str]) -> Option<&Rc<Self>> {
        let (first, rest) = path.split_first()?;
        rest.iter()
            .try_fold(self.get(first)?, |node, key| node.get(key))
    }

    /// One name, a list of names, or a map's keys.
    pub fn names(&self) -> Vec<&str> {
        let names = self
            .items()
            .iter()
            .chain(self.pairs().iter().map(|(key, _)| key))
            .map(|node| node.text());
        names
            .chain([self.text()])
            .filter(|name| !name.is_empty())
            .collect()
    }

    /// Every text below, each with whether it is an `if`, which is an expression without `${{ }}`.
    pub fn texts(&self) -> Vec<(&Self, bool)> {
        let mut found = Vec::new();
        let mut next = vec![(self, false)];
        while let Some((node, is_condition)) = next.pop() {
            if !node.text().is_empty() {
                found.push((node, is_condition));
            }
            next.extend(node.items().iter().map(|item| (&**item, false)));
            next.extend(
                node.pairs()
                    .iter()
                    .flat_map(|(key, value)| [(&**key, false), (&**value, key.text() == "if")]),
            );
        }
        found
    }
}
