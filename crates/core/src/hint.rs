//! The next step after something went wrong, for a reader at a terminal or one with a workflow.

use std::fmt::{self, Display};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    /// A flag without its dashes, which is also the name of an input of the Action.
    Flag {
        name: &'static str,
        value: String,
    },
}

impl Hint {
    pub fn new(text: impl Into<String>) -> Self {
        Self(vec![Part::Text(text.into())])
    }

    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.0.push(Part::Text(text.into()));
        self
    }

    /// `value` is empty where only the flag is meant.
    pub fn flag(mut self, name: &'static str, value: impl Display) -> Self {
        let value = value.to_string();
        self.0.push(Part::Flag { name, value });
        self
    }

    /// Adds another sentence.
    pub fn then(mut self, next: Self) -> Self {
        self.0.push(Part::Text(" ".into()));
        self.0.extend(next.0);
        self
    }

    /// The reader of a comment has no command line.
    pub fn for_a_workflow(&self) -> String {
        self.render(|name, value| match value {
            "" => format!("the workflow input `{name}`"),
            _ => format!("the workflow input `{name}: {value}`"),
        })
    }

    fn render(&self, flag: impl Fn(&str, &str) -> String) -> String {
        let part = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Flag { name, value } => flag(name, value),
        };
        self.0.iter().map(part).collect()
    }
}

/// For a terminal.
impl Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(|name, value| match value {
            "" => format!("`--{name}`"),
            _ => format!("`--{name} {value}`"),
        }))
    }
}

impl From<Hint> for String {
    fn from(hint: Hint) -> Self {
        hint.to_string()
    }
}

impl<T: AsRef<str>> From<T> for Hint {
    fn from(text: T) -> Self {
        Self::new(text.as_ref())
    }
}
